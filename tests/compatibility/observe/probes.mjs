// Probes: small uses of the build, whose outcomes are recorded under their names.
import { toolName } from "../../worker/harness/server.mjs";
import { deploy } from "../deployments.mjs";
import { send } from "./routes.mjs";

export const ONE = { query: "SELECT 1" };
export const SIGNING_SECRET = "a secret that signs the links and forms of these tests";

export const statusOf = async (server, request) => (await send(server, request)).status;
export const works = async (server, tool, args) => !(await server.call(tool, args)).isError;

export async function lists(server, tool, path) {
  const request = { path, body: { jsonrpc: "2.0", id: 1, method: "tools/list" } };
  const { body } = await send(server, request);
  return body.result.tools.some(({ name }) => name === toolName(tool));
}

/** A probe is given `plain`, `admin` and `scoped`, which each start a deployment of that kind. */
export async function runProbes(probes, cluster) {
  const outcomes = {};
  for (const [name, probe] of Object.entries(probes)) {
    // Each probe's Workers stop with it, or dozens would be running by the end.
    const cleanups = [];
    const t = { after: (cleanup) => cleanups.unshift(cleanup) };
    const starter = (kind) => (vars, options) => deploy(t, cluster, kind, { vars, ...options });
    const [plain, admin, scoped] = ["read-only", "admin", "scoped"].map(starter);
    try {
      outcomes[name] = await probe({ t, plain, admin, scoped, ...cluster });
    } catch (cause) {
      throw new Error(`The probe "${name}" could not be run.`, { cause });
    } finally {
      for (const cleanup of cleanups) await cleanup();
    }
  }
  return outcomes;
}
