// What `npm start` can serve. A mode prepares a database and says how to configure the Worker.
import { randomBytes } from "node:crypto";
import { prepareDatabases } from "./databases.mjs";
import { scopedDemo } from "./scoped.mjs";
import { firstToken, settingsFromEnvironment } from "./settings.mjs";
import { EXAMPLE_CALL } from "./welcome.mjs";

/**
 * @typedef {object} Deployment
 * @property {Record<string, string>} vars
 * @property {string} [hyperdrive]
 * @property {Record<string, string>} tokens By label. The examples use the first.
 * @property {{name: string, arguments: object}} exampleCall
 * @property {boolean} [signIn]
 * @property {string[]} notes
 */

/** @type {Record<string, () => Promise<Deployment>>} Each key is a flag of `npm start`. */
export const FLAGGED_MODES = {
  admin: () => singleTenant({ ALLOW_WRITES: "true" }),
  scoped: () => scopedDemo(settingsFromEnvironment()),
};

export const defaultMode = () => singleTenant({});

/**
 * @param {Record<string, string>} overrides
 * @returns {Promise<Deployment>}
 */
async function singleTenant(overrides) {
  const secret = process.env.MCP_AUTH_TOKEN?.trim() || randomBytes(24).toString("hex");
  const settings = { ...settingsFromEnvironment(), ...overrides };
  const { vars, hyperdrive, notes } = await prepareDatabases(settings);
  const writes =
    settings.ALLOW_WRITES === "true"
      ? "Writes are ON."
      : "Writes are off. `npm start -- --admin` turns them on.";
  return {
    vars: { ...vars, ...settings, MCP_AUTH_TOKEN: secret },
    hyperdrive,
    tokens: { Token: firstToken(secret) },
    exampleCall: EXAMPLE_CALL,
    notes: [...notes, writes],
  };
}

/**
 * @param {Deployment} deployment
 * @returns {Deployment}
 */
export function withSignIn(deployment) {
  const note = "Sign-in is on: give a client the URL alone, and type the token on its page.";
  return { ...deployment, signIn: true, notes: [...deployment.notes, note] };
}
