// Serves the built module, over stdio or on a loopback port.
import { randomBytes } from "node:crypto";
import { portToServeOn } from "../local/port.mjs";
import { firstToken, settingsFromEnvironment } from "../local/settings.mjs";
import { EXAMPLE_CALL, welcome } from "../local/welcome.mjs";
import { databaseSettings } from "./databases.mjs";
import { keepsHistory, Log, makeFirstCalls } from "./first-call.mjs";
import { openFront } from "./front.mjs";
import { stateFolder } from "./state.mjs";
import { bridge } from "./stdio.mjs";
import { assertBuilt, startWorkerd } from "./workerd.mjs";

/** Over stdio there is one caller, and these would let others in by the port. */
const WAYS_IN = /^(ACCESS$|MCP_TOKEN_|OAUTH_)/;

/** @param {import("./options.mjs").Options} options */
export async function serve(options) {
  assertBuilt();
  const all = Object.entries({ ...settingsFromEnvironment(), ...options.settings });
  const approvers = process.env.APPROVERS?.toUpperCase().match(/\w+/g) ?? [];
  const isApprover = (/** @type {string} */ name) =>
    approvers.some((approver) => [approver, `MCP_TOKEN_${approver}`].includes(name.toUpperCase()));
  const chosen = Object.fromEntries(
    all.filter(([name]) => options.http || !WAYS_IN.test(name) || isApprover(name)),
  );
  const asks = approvers.length > 0 || chosen.REQUIRE_APPROVAL?.trim().toLowerCase() === "true";
  const databases = await databaseSettings(options, chosen);
  const secret =
    (options.http && process.env.MCP_AUTH_TOKEN?.trim()) || randomBytes(24).toString("hex");
  const settings = {
    // No hosted client can reach this machine, so only a page on their sites could send their Origin.
    ALLOWED_ORIGINS: "loopback",
    TOOL_GROUPS: "auto",
    // An approval then ends with this run.
    ...(asks && { SIGNING_SECRET: randomBytes(32).toString("hex") }),
    ...chosen,
    ...databases.settings,
    MCP_AUTH_TOKEN: secret,
  };

  const log = new Log();
  const port = options.http ? await portToServeOn() : 0;
  const mayWrite = chosen.ALLOW_WRITES === "true";
  const state =
    mayWrite || keepsHistory(settings) ? stateFolder(databases.places, mayWrite) : undefined;
  const { url, ended } = await startWorkerd(settings, state, log.write).catch((error) => {
    log.release();
    throw error;
  });
  const target = { url, token: firstToken(secret) };
  const writes = mayWrite ? "Writes are ON." : "Writes are off. --admin turns them on.";

  async function run() {
    await makeFirstCalls(target, settings, log);
    if (!options.http) {
      console.error(`Serving MCP over stdio. ${writes}`);
      if (mayWrite && asks && approvers.length === 0) {
        console.error(`If a write gives a link, its page asks for this token: ${target.token}`);
      }
      return bridge(target);
    }
    const front = await openFront(url, port);
    console.log(
      welcome(front, {
        notes: [writes],
        tokens: { Token: target.token },
        exampleCall: EXAMPLE_CALL,
      }),
    );
    console.log("Ready. Ctrl-C stops it.");
    return ended;
  }
  await Promise.race([run(), ended]).finally(() => log.release());
}
