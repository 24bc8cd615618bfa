/**
 * Whether the first version number in `text` is `minimum` or later.
 * @param {string | undefined} text
 * @param {string} minimum
 */
export function isAtLeast(text, minimum) {
  const version = text?.match(/\d+(\.\d+)+/)?.[0];
  return version !== undefined && version.localeCompare(minimum, "en", { numeric: true }) >= 0;
}
