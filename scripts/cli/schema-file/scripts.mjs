// Finds and reads the SQL of a schema file, or of a folder of migrations.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join, sep } from "node:path";
import { Failure } from "../../lib/failure.mjs";

/** One call applies up to a million characters, and a piece's leading blank lines count too. */
const PIECE_CHARS = 600_000;
const MOST_BYTES = 20_000_000;
/** These are the files that undo or test a migration, and the folders that hold no migrations. */
const NOT_UP =
  /(^|[/._-])(down|rollback|undo)\.sql$|(^|\/)(U\d[^/]*__|revert\/|verify\/|node_modules\/|\.)/i;

/**
 * Lists the files in the order in which they run.
 * @param {string} path
 */
export function filesAt(path) {
  const found = statSync(path, { throwIfNoEntry: false });
  if (!found) throw new Failure(`There is no file or folder ${path}.`);
  if (!found.isDirectory()) return [path];
  const names = readdirSync(path, { recursive: true, encoding: "utf8" })
    .map((name) => name.replaceAll(sep, "/"))
    .filter((name) => /\.sql$/i.test(name) && !NOT_UP.test(name));
  if (names.length === 0) throw new Failure(`The folder ${path} holds no .sql file.`);
  const collator = new Intl.Collator("en", { numeric: true });
  names.sort((one, other) => collator.compare(sortingName(one), sortingName(other)));
  return names.map((name) => join(path, name));
}

/**
 * Flyway goes by its versions, whatever the folder, and runs the repeatable files last.
 * @param {string} name
 */
function sortingName(name) {
  const [, version] = basename(name).match(/^V([\d._]+?)__/) ?? [];
  if (version) return `0 ${version.replaceAll("_", ".")}`;
  if (basename(name).startsWith("R__")) return `2 ${basename(name)}`;
  // A date with no time of day sorts with the timestamps of that day.
  return `1 ${name.replace(/^20\d{6,11}(?!\d)/, (date) => date.padEnd(14, "0"))}`;
}

/**
 * Gives a text that changes whenever one of the files does.
 * @param {string} path
 */
export function fingerprint(path) {
  try {
    return JSON.stringify(filesAt(path).map((file) => [file, statSync(file).mtimeMs]));
  } catch {
    return "";
  }
}

/**
 * Gives the file's text, in pieces if it is long. Each piece keeps its lines' numbers.
 * @param {string} file
 */
export function piecesOf(file) {
  if (statSync(file).size > MOST_BYTES) {
    throw new Failure(`${file} is over 20 MB. Dump the schema alone, with --schema-only.`);
  }
  let text;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(file));
  } catch (error) {
    const isText = /** @type {NodeJS.ErrnoException} */ (error).syscall === undefined;
    throw new Failure(`${file} ${isText ? "is not in UTF-8. Save it so" : "cannot be read"}.`);
  }
  const pieces = [""];
  let [lines, isQuoted] = [0, false];
  // A dump has an empty line after each statement, and so may a function's body.
  for (const paragraph of text.split(/(?<=;\r?\n\r?\n)/)) {
    const last = pieces.pop() ?? "";
    const isFull = !isQuoted && last.length - lines > PIECE_CHARS;
    pieces.push(...(isFull ? [last, "\n".repeat(lines) + paragraph] : [last + paragraph]));
    lines += paragraph.split("\n").length - 1;
    isQuoted = isQuoted !== ((paragraph.match(/\$\w*\$/g)?.length ?? 0) % 2 === 1);
  }
  return pieces.filter((piece) => piece.trim());
}
