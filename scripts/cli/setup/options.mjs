// The arguments of `setup`. No message repeats one, since it may hold a password.
import { parseArgs } from "node:util";
import { Failure } from "../../lib/failure.mjs";
import { readConnectionString } from "../connection-string.mjs";
import { ROUTE_OPTIONS, takeRoute } from "../route.mjs";

/** Postgres would cut a longer name without a word. */
const MOST_NAME_BYTES = 63;

const OPTIONS = /** @type {const} */ ({
  role: { type: "string" },
  yes: { type: "boolean", short: "y" },
  print: { type: "boolean" },
  "new-password": { type: "boolean" },
  "hide-personal": { type: "boolean" },
  hide: { type: "string", multiple: true },
  keep: { type: "string", multiple: true },
  remove: { type: "boolean" },
});

/** @typedef {ReturnType<typeof readSetupOptions>} SetupOptions */

/** @param {string[]} args */
export function readSetupOptions(args) {
  const { route, rest } = takeRoute(args);
  const { values, positionals } = parse(rest);
  const { yes = false, print = false, remove = false } = values;
  const [newPassword = false, hidePersonal = false] = [
    values["new-password"],
    values["hide-personal"],
  ];
  const [hide, keep] = [entries(values.hide), entries(values.keep)];
  const role = (values.role ?? "mcp_reader").trim();
  if (!role || Buffer.byteLength(role) > MOST_NAME_BYTES || role.includes("://")) {
    throw new Failure(`--role needs a name of at most ${MOST_NAME_BYTES} bytes.`, 2);
  }
  if (remove && (newPassword || hidePersonal || hide.length + keep.length > 0)) {
    throw new Failure(
      "--remove cannot go with --new-password, --hide-personal, --hide or --keep.",
      2,
    );
  }
  if (hide.some((entry) => keep.includes(entry))) {
    throw new Failure("The same name is in both --hide and --keep.", 2);
  }
  const [text = process.env.DATABASE_URL?.trim(), ...more] = positionals;
  if (!text || more.length > 0) {
    throw new Failure("setup needs one URL, in quotes: that of a login that can create roles.", 2);
  }
  const connection = readConnectionString(text, route);
  return { connection, role, yes, print, remove, newPassword, hidePersonal, hide, keep };
}

/** @param {string[]} args */
function parse(args) {
  try {
    return parseArgs({ args, options: OPTIONS, allowPositionals: true });
  } catch {
    const known = [...Object.keys(OPTIONS).map((name) => `--${name}`), ...ROUTE_OPTIONS];
    throw new Failure(
      `An option is unknown, or lacks its value. Those of setup are ${known.join(", ")}.`,
      2,
    );
  }
}

/**
 * Splits at commas, but not at those in a quoted name or among a function's arguments.
 * @param {string[]} lists
 */
function entries(lists = []) {
  if (lists.some((list) => list.includes("://")))
    throw new Failure("--hide and --keep each need a name.", 2);
  const all = lists.flatMap((list) => list.match(/(?:"[^"]*"|\([^)]*\)|[^,])+/g) ?? []);
  return all.map((entry) => entry.trim()).filter(Boolean);
}
