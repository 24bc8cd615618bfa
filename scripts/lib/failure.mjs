import { parseArgs } from "node:util";

/** A problem the user can act on. It is printed without a stack trace. */
export class Failure extends Error {
  /** @param {string} message */
  constructor(message, exitCode = 1) {
    super(message);
    this.exitCode = exitCode;
  }
}

/**
 * Returns the flags that were given, and refuses anything else.
 * @param {string[]} args
 * @param {string[]} known
 */
export function readFlags(args, known) {
  /** @type {Record<string, {type: "boolean"}>} */
  const options = Object.fromEntries(known.map((name) => [name, { type: "boolean" }]));
  try {
    return Object.keys(parseArgs({ args, options }).values);
  } catch {
    // The arguments are not repeated, since a database URL is a likely one.
    throw new Failure(`The only options are: ${known.map((name) => `--${name}`).join(", ")}.`);
  }
}
