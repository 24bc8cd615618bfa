// The names in --hide and --keep, over several runs. Only the tool knows for sure what a name means.

/** @typedef {{hide: string[], keep: string[]}} Corrections */

/**
 * A name that is given now takes the place of an earlier one for the same thing, however each is spelt.
 * @param {Corrections} given
 * @param {Corrections} earlier
 * @returns {Corrections}
 */
export function merged(given, earlier = { hide: [], keep: [] }) {
  const isReplaced = (/** @type {string} */ old) =>
    [...given.hide, ...given.keep].some((name) => means(name, old) || means(old, name));
  const { hide, keep } = without(earlier, isReplaced);
  return { hide: [...hide, ...given.hide], keep: [...keep, ...given.keep] };
}

/**
 * @param {Corrections} corrections
 * @param {(name: string) => boolean} isUnwanted
 * @returns {Corrections}
 */
export function without({ hide, keep }, isUnwanted) {
  const isWanted = (/** @type {string} */ name) => !isUnwanted(name);
  return { hide: hide.filter(isWanted), keep: keep.filter(isWanted) };
}

/**
 * Whether a name, as someone may type it, can be a shorter spelling of another.
 * @param {string} short
 * @param {string} long
 */
export function means(short, long) {
  return plain(long).endsWith(plain(short));
}

/** @param {string} name */
function plain(name) {
  return `.${name.replace(/\.\*$/, "").replaceAll('"', "").toLowerCase()}`;
}
