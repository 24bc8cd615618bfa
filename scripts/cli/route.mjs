// The options that lead to a private database. No message repeats a value, which may hold a secret.
import { Failure } from "../lib/failure.mjs";

export const ROUTE_OPTIONS = ["--ssh", "--password-command"];

const DESTINATION = /^(ssh:\/\/)?([\w.][^\s:/]*@)?(\w[\w.+%-]*|\[?[\da-f:]+\]?)(:\d+)?$/i;

/**
 * @typedef {object} Route
 * @property {string} [ssh] The destination through which the database is reached.
 * @property {string} [passwordCommand] A line for the shell, which prints a password.
 */

/**
 * Takes `--ssh` and `--password-command` out of the arguments.
 * @param {string[]} args
 * @returns {{route: Route, rest: string[]}}
 */
export function takeRoute(args) {
  /** @type {Record<string, string>} */
  const given = {};
  const rest = [];
  const words = [...args];
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    // In a client's config, an option and its value are often written as one argument.
    const [name = "", joined] = word.trim().split(/[=\s](.*)/s);
    if (!ROUTE_OPTIONS.includes(name)) {
      rest.push(word);
      continue;
    }
    if (name in given) throw new Failure(`Give ${name} only once.`, 2);
    given[name] = (joined ?? words.shift() ?? "").trim();
  }
  const { "--ssh": ssh, "--password-command": passwordCommand } = given;
  if (passwordCommand !== undefined && /^($|-|\S+:\/\/)/.test(passwordCommand)) {
    throw new Failure("--password-command needs a command that prints the password, in quotes.", 2);
  }
  return { route: { ssh: ssh === undefined ? ssh : destination(ssh), passwordCommand }, rest };
}

/**
 * A word that starts with `-` is refused, since ssh could take it for an option.
 * @param {string} typed
 */
function destination(typed) {
  const text = typed.replace(/^ssh\s+/, "");
  const [whole, scheme, , , port] = text.match(DESTINATION) ?? [];
  if (!whole) {
    throw new Failure(
      "--ssh needs a destination such as user@host or user@host:2222. For a key, a jump or another " +
        "of ssh's options, write a Host in ~/.ssh/config and give its name.",
      2,
    );
  }
  // ssh takes a port only in a URL.
  return port && !scheme ? `ssh://${text}` : text;
}
