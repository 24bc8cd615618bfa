// Names from the database, as a terminal and a script can safely hold them.

const UNSEEN = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;
const MOST_LISTED = 50;
const WIDTH = 100;

/**
 * Respells each quoted name that holds a line break or a terminal's escape, in a way that SQL reads the same.
 * @param {string} name One name, or several with dots or commas between them.
 */
export function visible(name) {
  return name.replace(/(?<!U&)"(?:[^"]|"")*"/g, (quoted) => {
    if (quoted.search(UNSEEN) < 0) return quoted;
    const spell = (/** @type {string} */ character) =>
      `\\+${character.codePointAt(0)?.toString(16).padStart(6, "0")}`;
    return `U&${quoted.replaceAll("\\", "\\\\").replace(UNSEEN, spell)}`;
  });
}

/**
 * For a message, which need not be whole.
 * @param {string[]} names
 */
export function listed(names) {
  const rest = names.length - MOST_LISTED;
  return visible(names.slice(0, MOST_LISTED).join(", ")) + (rest > 0 ? ` and ${rest} more` : "");
}

/**
 * For a statement. A long list gets lines of its own.
 * @param {string[]} names
 */
export function sqlList(names) {
  const lines = [];
  for (const name of names.map(visible)) {
    if ((lines.at(-1)?.length ?? WIDTH) + name.length < WIDTH)
      lines[lines.length - 1] += `, ${name}`;
    else lines.push(name);
  }
  return lines.join(",\n    ");
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * `Map.groupBy` needs Node 21.
 * @template T, K
 * @param {T[]} items
 * @param {(item: T) => K} keyOf
 */
export function groupBy(items, keyOf) {
  /** @type {Map<K, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
