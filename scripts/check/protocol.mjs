// The checks that need no database.
import { randomUUID } from "node:crypto";
import { LEGACY, MODERN, Problem, parse } from "./endpoint.mjs";
import { LEAST_CHARACTERS, LEAST_DIFFERENT_CHARACTERS } from "./strength.mjs";

const HOSTED_ORIGIN = "https://claude.ai";

/** @typedef {import("./endpoint.mjs").Endpoint} Endpoint */

/** @param {Endpoint} endpoint */
export async function strength(endpoint) {
  const rule = `at least ${LEAST_CHARACTERS} characters, ${LEAST_DIFFERENT_CHARACTERS} of them different`;
  if (!endpoint.hasWeakToken) return `It has ${rule}.`;
  throw new Problem(
    `It is easy to guess: each token needs ${rule}. Make one with \`openssl rand -hex 32\`, and ` +
      "give it to the Worker with `wrangler secret put MCP_AUTH_TOKEN`.",
  );
}

/** @param {Endpoint} endpoint */
export async function strangers(endpoint) {
  const attempts = {
    "no token": {},
    "a made-up token": { Authorization: `Bearer ${randomUUID()}` },
  };
  for (const [what, headers] of Object.entries(attempts)) {
    const { status } = await endpoint.post("tools/list", {}, headers);
    if (status !== 401 && status !== 403) {
      throw new Problem(
        `A request with ${what} got HTTP ${status}, not 401. ` +
          "Remove whatever adds a token or caches replies in front of the Worker.",
      );
    }
  }
  return "A missing or wrong token is refused.";
}

/**
 * A hosted client may send its Origin, and starts to sign in only when it gets a 401.
 * @param {Endpoint} endpoint
 * @returns {Promise<import("./database.mjs").Verdict>}
 */
export async function hostedClients(endpoint) {
  const without = await endpoint.post("tools/list", {}, {});
  const { status, body } = await endpoint.post("tools/list", {}, { Origin: HOSTED_ORIGIN });
  if (status === without.status)
    return `A request from ${HOSTED_ORIGIN} is treated like any other.`;
  if (parse(body)?.error === "forbidden_origin") {
    const text = `${HOSTED_ORIGIN} is refused. To let hosted clients in, add it to ALLOWED_ORIGINS, or unset that.`;
    return { status: "note", text };
  }
  throw new Problem(
    `A request from ${HOSTED_ORIGIN} got HTTP ${status}, and one without an Origin ${without.status}. ` +
      "Let it pass whatever stands in front of the Worker.",
  );
}

/** @param {Endpoint} endpoint */
export async function legacyEra(endpoint) {
  const { protocolVersion, serverInfo } = await endpoint.initialize();
  if (protocolVersion !== LEGACY) {
    throw new Problem(`The server answers with ${protocolVersion}. Deploy the current version.`);
  }
  return `${serverInfo?.name} ${serverInfo?.version} answers initialize.`;
}

/** @param {Endpoint} endpoint */
export async function modernEra(endpoint) {
  const { supportedVersions } = await endpoint.request("server/discover", {}, MODERN);
  const { tools } = await endpoint.request("tools/list", {}, MODERN);
  if (!supportedVersions?.includes(MODERN) || !tools) {
    throw new Problem("The server does not offer this revision. Deploy the current version.");
  }
  return `It answers server/discover, and lists ${tools.length} tools.`;
}
