// A wrangler project around the built module, which deploys without Rust.
import { randomBytes, randomInt } from "node:crypto";
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { FOLDER as SECRETS } from "../deploy/secrets.mjs";
import { Failure } from "../lib/failure.mjs";
import { ROOT } from "../lib/paths.mjs";
import { readToml } from "../lib/toml.mjs";
import { MANIFEST } from "./options.mjs";
import { askAboutTeam, readArguments } from "./team/answers.mjs";
import { tryLogins } from "./team/logins.mjs";
import { teamFiles, writeSecrets } from "./team/project.mjs";
import { assertBuilt, MODULES } from "./workerd.mjs";

const { name, version, devDependencies } = MANIFEST;

// With `-scoped` and our ending, well within the 63 characters of a Worker's name.
const MOST_NAME_CHARS = 30;
/** The module, and the SQL that the manual has an operator run. */
const COPIED = [...MODULES.map((file) => join("build", file)), join("sql", "scope.sql")];

/** @param {string} worker */
const steps = (worker) => `npm install
npx wrangler hyperdrive create ${worker}-reader --caching-disabled --connection-string "postgres://READER:PASSWORD@HOST:5432/DATABASE"
# Put the id that it prints under [[hyperdrive]] in wrangler.toml.
npx wrangler deploy
npx wrangler secret put MCP_AUTH_TOKEN   # a long random one: openssl rand -hex 32`;

/** @param {string} worker */
const readme = (worker) => `# ${worker}: ${name} ${version}, ready to deploy

\`\`\`sh
${steps(worker)}
\`\`\`

Give it a login that can only read. Then try the deployment: \`${name} check URL\`.

To upgrade, run a newer version's \`init\` in an empty folder, copy its \`build/\` and \`sql/\` over
these, and follow its \`docs/upgrading.md\`. Keep this \`wrangler.toml\`, since the secrets belong to the
Worker's name. The manual is in the \`docs/\` of the package that wrote this project.
`;

/**
 * A deploy replaces the account's Worker of the same name and keeps its secrets. Two folders can
 * have one name, so it ends at random.
 * @param {string} directory
 */
function workerName(directory) {
  const plain = basename(resolve(directory)).normalize("NFKD").replace(/\p{M}/gu, "");
  const words = plain
    .toLowerCase()
    .slice(0, MOST_NAME_CHARS)
    .match(/[a-z\d]+/g) ?? ["mcp"];
  return [...words, randomBytes(3).toString("hex")].join("-");
}

/**
 * The repository's own, without the build step, and with names and ids for this project alone.
 * @param {string} worker
 */
function wranglerConfiguration(worker) {
  let lastId = randomInt(10 ** 6, 10 ** 9);
  return readFileSync(join(ROOT, "wrangler.toml"), "utf8")
    .replace(/^\[build\]\r?\n(.+\r?\n)*\s*/m, "")
    .replaceAll(`name = "${readToml("wrangler.toml").name}`, `name = "${worker}`)
    .replace(/^namespace_id = "\d+"/gm, () => `namespace_id = "${++lastId}"`);
}

/** @param {string[]} args */
export async function init(args) {
  const { directory, team: given } = readArguments(args);
  assertBuilt();
  const worker = workerName(directory);
  const plain = plainFiles(worker);
  // This comes before the questions, so that nobody answers them in vain.
  assertFree(directory, plain);
  const mayAsk = process.stdin.isTTY && process.stdout.isTTY;
  const team = given ?? (mayAsk ? await askAboutTeam() : undefined);
  if (!team) {
    write(directory, plain);
    return console.log(`The project is written. In its folder, run:\n\n${steps(worker)}`);
  }
  await tryLogins(team);
  write(directory, teamFiles(team, worker, plain));
  writeSecrets(team, directory);
  console.log("The project is written. In its folder, run:\n\nnpm run deploy");
}

/** @param {string} worker */
function plainFiles(worker) {
  const project = {
    private: true,
    scripts: {
      deploy: "wrangler deploy",
      wrangler: "wrangler",
      check: `${name} check`,
      token: `${name} token`,
    },
    devDependencies: { wrangler: devDependencies.wrangler },
  };
  return {
    "wrangler.toml": wranglerConfiguration(worker),
    "package.json": `${JSON.stringify(project, null, 2)}\n`,
    ".gitignore": "/node_modules\n/.wrangler\n.dev.vars*\n",
    "README.md": readme(worker),
  };
}

/**
 * @param {string} directory
 * @param {Record<string, string>} files
 */
function assertFree(directory, files) {
  const names = ["build", SECRETS, ...COPIED, ...Object.keys(files)];
  const taken = names.find((file) => existsSync(join(directory, file)));
  if (!taken) return;
  throw new Failure(`That folder already has ${taken}, so nothing was written. Name a new one.`);
}

/**
 * @param {string} directory
 * @param {Record<string, string>} files By their paths in the project.
 */
function write(directory, files) {
  assertFree(directory, files);
  try {
    for (const [file, text] of Object.entries(files)) {
      mkdirSync(dirname(join(directory, file)), { recursive: true });
      writeFileSync(join(directory, file), text);
    }
    for (const file of COPIED) cpSync(join(ROOT, file), join(directory, file));
  } catch (error) {
    const { code } = /** @type {NodeJS.ErrnoException} */ (error);
    throw new Failure(`That folder cannot be written (${code}).`);
  }
}
