// Whether a token is too easy to guess. The Worker warns by the same rule.

export const LEAST_CHARACTERS = 16;
export const LEAST_DIFFERENT_CHARACTERS = 5;

/** @param {string} token Commas separate several, and the Worker lets each in by itself. */
export function isWeak(token) {
  return token
    .split(",")
    .map((part) => part.trim())
    .filter(Boolean)
    .some(
      (part) => part.length < LEAST_CHARACTERS || new Set(part).size < LEAST_DIFFERENT_CHARACTERS,
    );
}
