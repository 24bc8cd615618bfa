// The Workers that a project's wrangler.toml describes.
import { Failure } from "../lib/failure.mjs";
import { readToml } from "../lib/toml.mjs";

/**
 * @typedef {object} Worker
 * @property {"" | "admin"} env Its environment. The reader has none.
 * @property {string} name
 * @property {Record<string, unknown>} vars
 * @property {Record<string, any>} table Its part of wrangler.toml.
 */

/**
 * Gives the reader, and the admin if there is one. A scoped Worker is deployed by hand.
 * @returns {Worker[]}
 */
export function readWorkers() {
  const { env: { admin, scoped: _, ...others } = {}, ...reader } = readConfiguration();
  // A misspelt [env.admin.vars] would leave the admin without those settings.
  const [stranger] = Object.keys(others);
  if (stranger) {
    throw new Failure(`wrangler.toml has [env.${stranger}], where admin or scoped is expected.`);
  }
  /** @type {(env: Worker["env"], table: Worker["table"]) => Worker} */
  const worker = (env, table) => {
    const { name = `${reader.name}-${env}`, vars = {} } = table;
    return { env, name, vars, table };
  };
  return [worker("", reader), ...(admin ? [worker("admin", admin)] : [])];
}

/**
 * Gives the named tokens that rules and APPROVERS speak of, in lower case.
 * @param {Worker["vars"]} vars
 */
export function tokenNames(vars) {
  const approvers = String(vars.APPROVERS ?? "")
    .toLowerCase()
    .replace(/token:|mcp_token_/g, "");
  return [...new Set([...namesInRules(vars), ...(approvers.match(/\w+/g) ?? [])])];
}

/** @param {Worker["vars"]} vars */
export function namesInRules(vars) {
  const rules = Object.entries(vars).filter(([name]) => /^ACCESS(_\d+)?$/.test(name));
  const found = JSON.stringify(rules).matchAll(/"\s*token:\s*([^"\\]*?)\s*\\?"/gi);
  return [...found].map(([, name = ""]) => name.toLowerCase());
}

function readConfiguration() {
  try {
    return readToml("wrangler.toml");
  } catch (error) {
    throw new Failure(`wrangler.toml cannot be read. ${/** @type {Error} */ (error).message}`);
  }
}
