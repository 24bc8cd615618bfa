// All that a client or an operator can see of the Worker in build/.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../../scripts/lib/paths.mjs";
import { DEPLOYMENTS, deploy, deployWithEverything } from "../deployments.mjs";
import { fixturePath } from "../releases.mjs";
import { COMMAND } from "./command.mjs";
import { EXPORTS } from "./exports.mjs";
import { observeCallLog, observeEvents } from "./logs.mjs";
import { runProbes } from "./probes.mjs";
import { observeResources, observeRevisions, observeRoutes } from "./routes.mjs";
import { SETTINGS } from "./settings.mjs";
import { TEAM } from "./team.mjs";
import { observeTools } from "./tools.mjs";
import { WRITES } from "./writes.mjs";

/** `cluster` holds a saved database, and has hypopg. This writes to it. */
export async function observeSurface(t, cluster) {
  cluster.runFile(cluster.urls.superuser, fixturePath("showcase.sql"));
  const deployments = {};
  for (const [kind, { login }] of Object.entries(DEPLOYMENTS)) {
    const server = await deploy(t, cluster, kind);
    deployments[kind] = {
      ...(await observeCallLog(server, kind)),
      tools: await observeTools(server, kind, cluster.urls[login]),
      resources: await observeResources(server),
      revisions: await observeRevisions(server),
      routes: await observeRoutes(server),
    };
  }
  cluster.runFile(cluster.urls.superuser, fixturePath("extras.sql"));
  const everything = await deployWithEverything(t, cluster);
  deployments.everything = {
    tools: await observeTools(everything, "everything", cluster.urls.owner),
  };
  return {
    deployments,
    settings: await runProbes({ ...SETTINGS, ...TEAM, ...WRITES, ...EXPORTS }, cluster),
    command: await runProbes(COMMAND, cluster),
    events: await observeEvents(t, cluster),
    scripts: Object.keys(JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")).scripts),
  };
}
