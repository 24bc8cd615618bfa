// npm's `prepare`: builds the module that a package holds. npm also runs it after each install of a
// checkout's own dependencies, which needs no build.
import { realpathSync } from "node:fs";
import { join, sep } from "node:path";
import { ROOT } from "./lib/paths.mjs";
import { run } from "./lib/processes.mjs";

const {
  npm_command: command = "",
  INIT_CWD: startedIn = ROOT,
  npm_config_global: isGlobal,
} = process.env;
const isOwnInstall =
  !["pack", "publish", "link"].includes(command) &&
  isGlobal !== "true" &&
  `${realpathSync(startedIn)}${sep}`.startsWith(ROOT);

// The build may install its own packages, whatever the command that started us was told.
const env = { npm_config_global: "false", npm_config_dry_run: "false" };

// `npm pack` prints the archive's name, and `npm pack --json` more, so stdout is not ours.
if (!isOwnInstall) {
  await run(process.execPath, [join(ROOT, "scripts", "run.mjs"), "build"], {
    stdio: ["ignore", 2, 2],
    env,
  }).catch(() => process.exit(1));
}
