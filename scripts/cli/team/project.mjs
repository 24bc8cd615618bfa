// The files of a team's project, which its script deploys as they are.
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parse, stringify } from "smol-toml";
import { forHyperdrive, PLACEHOLDER } from "../../deploy/resources.mjs";
import { FOLDER, keep, prepareTokens } from "../../deploy/secrets.mjs";
import { ROOT } from "../../lib/paths.mjs";
import { MANIFEST } from "../options.mjs";

const SCRIPT = "scripts/deploy/main.mjs";
const HISTORY_INTERVAL_S = "300";

/** @typedef {import("./answers.mjs").Team} Team */

const HEADING = `# Deploy with \`npm run deploy\`, which first has the Worker read this file, and fills in the ids.
# This file holds no secret. README.md says how to add or remove a person.

`;

/** @param {string} worker */
const readme = (worker) => `# ${worker}: ${MANIFEST.name} ${MANIFEST.version}, for a team

\`\`\`sh
npm run deploy
\`\`\`

That checks \`wrangler.toml\`, makes what is missing on Cloudflare, deploys, and tries the result. Run it
again after any change or failure. It needs Node 22.19. It is tested against a stand-in for wrangler,
and has never been run on Cloudflare itself.

\`${FOLDER}/\` holds the tokens, and git ignores it. After a deploy, \`${FOLDER}/clients/\` has each person's
client config. An approver's token is in \`${FOLDER}/admin/\`.

| To | Do |
|---|---|
| Add Ana | Add \`"token:ana"\` to \`who\` in \`wrangler.toml\`, and run \`npm run deploy -- --new-token ana\` |
| Replace her token | Run the same command |
| Remove her | Take her out of \`wrangler.toml\`, and run \`npm run deploy\` |
| Upgrade | Run a newer version's \`init\` with the same options in an empty folder. Copy its \`build/\`, \`scripts/\`, \`sql/\` and \`package.json\` over these, run \`npm install\`, and follow its \`docs/upgrading.md\` |

The manual is in the \`docs/\` of the package that wrote this project.
`;

/**
 * Turns the files of a plain project into a team's.
 * @param {Team} team
 * @param {string} worker
 * @param {{"wrangler.toml": string, "package.json": string, ".gitignore": string}} plain
 * @returns {Record<string, string>}
 */
export function teamFiles(team, worker, plain) {
  const project = JSON.parse(plain["package.json"]);
  project.scripts.deploy = `node ${SCRIPT}`;
  for (const name of ["smol-toml", "workerd"]) {
    project.devDependencies[name] = MANIFEST.dependencies[name];
  }
  return {
    "wrangler.toml": `${HEADING}${stringify(configuration(team, parse(plain["wrangler.toml"])))}`,
    "package.json": `${JSON.stringify(project, null, 2)}\n`,
    ".gitignore": `${plain[".gitignore"]}/${FOLDER}\n`,
    "README.md": readme(worker),
    ...withImports(SCRIPT),
  };
}

/**
 * @param {Team} team
 * @param {string} directory
 */
export function writeSecrets(team, directory) {
  /** @type {["" | "admin", string, Record<string, unknown>][]} */
  const workers = [["", team.url, readerVars(team)]];
  if (team.writerUrl) workers.push(["admin", team.writerUrl, adminVars(team)]);
  for (const [env, url, vars] of workers) {
    keep({ env }, "HYPERDRIVE", forHyperdrive(url), directory);
    prepareTokens({ env, vars }, directory);
  }
}

/**
 * @param {Team} team
 * @param {Record<string, any>} template The parsed wrangler.toml of a plain project.
 */
function configuration(team, { env, ...reader }) {
  /** @param {string} whose */
  const store = (whose) =>
    team.signIn && { kv_namespaces: [{ binding: "OAUTH_KV", id: `${PLACEHOLDER}${whose}_KV_ID` }] };
  const admin = { ...env.admin, vars: adminVars(team), ...store("ADMIN") };
  return {
    vars: readerVars(team),
    ...reader,
    ...store("READER"),
    ...(team.writerUrl && { env: { admin } }),
  };
}

/** @param {Team} team */
function readerVars({ people, history }) {
  return { TOOL_GROUPS: "auto", ...(history && { HISTORY_INTERVAL_S }), ...ruleFor(people) };
}

/** @param {Team} team */
function adminVars(team) {
  const { writers, approval, approvers } = team;
  return {
    ...readerVars(team),
    ALLOW_WRITES: "true",
    ...(approval && { REQUIRE_APPROVAL: "true" }),
    ...(approvers.length > 0 && { APPROVERS: approvers.join(", ") }),
    ...ruleFor(writers),
  };
}

/** @param {string[]} names */
function ruleFor(names) {
  return names.length > 0 && { ACCESS: [{ who: names.map((name) => `token:${name}`) }] };
}

/**
 * Gives the text of a module of ours and of all that it imports, by their paths.
 * @param {string} path
 * @param {Record<string, string>} files
 */
function withImports(path, files = {}) {
  if (path in files) return files;
  const text = readFileSync(join(ROOT, path), "utf8");
  files[path] = text;
  for (const [, imported = ""] of text.matchAll(/(?:from |await import\()"(\.[^"]+\.mjs)"/g)) {
    withImports(join(dirname(path), imported), files);
  }
  return files;
}
