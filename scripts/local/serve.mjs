import { Failure, readFlags } from "../lib/failure.mjs";
import { buildWorker } from "./build.mjs";
import { defaultMode, FLAGGED_MODES, withSignIn } from "./modes.mjs";
import { portToServeOn, requestedPort } from "./port.mjs";
import { startPreview } from "./preview.mjs";
import { exampleFailure, welcome } from "./welcome.mjs";
import { startWorker } from "./worker.mjs";

/**
 * Builds the Worker, serves it in the mode that `args` name, and says how to reach it.
 * @param {string[]} args
 * @param {"release" | "dev"} profile
 */
export async function serve(args, profile) {
  const flags = readFlags(args, [...Object.keys(FLAGGED_MODES), "oauth"]);
  const [flag = "", ...others] = flags.filter((name) => name !== "oauth");
  // A tenant's token is none to sign in with.
  if (flag === "scoped" && flags.includes("oauth")) others.push("oauth");
  if (others.length > 0) throw new Failure(`--${flag} and --${others[0]} exclude each other.`);
  // A bad PORT is reported before the build, and the port is chosen after it.
  await requestedPort();
  await buildWorker(profile);

  const mode = await (FLAGGED_MODES[flag] ?? defaultMode)();
  const deployment = flags.includes("oauth") ? withSignIn(mode) : mode;
  const port = await portToServeOn();
  const worker = await startWorker({
    ...deployment,
    port,
    keepsConnections: true,
    clock: true,
    onLog: console.error,
  });
  const failure = await exampleFailure(worker.url, deployment);
  console.log(welcome(worker.url, deployment));
  // A tenant has no views.
  if (flag !== "scoped") {
    const [token = ""] = Object.values(deployment.tokens);
    const isDemo = !process.env.DATABASE_URL?.trim() && !process.env.DATABASES?.trim();
    const preview = await startPreview(worker.url, token, isDemo);
    console.log(`Preview of the views: ${preview.url}\n`);
  }
  if (failure) console.log(`That call fails at present:\n${failure}\n`);
  if (failure && /certificate/i.test(failure)) {
    console.log("To trust a private CA on this machine, set NODE_EXTRA_CA_CERTS to its file.\n");
  }
  console.log("Ready. Ctrl-C stops it.");
  return worker;
}
