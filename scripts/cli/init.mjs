// A wrangler project around the built module, which deploys without Rust.
import { copyFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../lib/failure.mjs";
import { BUILD, ROOT } from "../lib/paths.mjs";
import { MANIFEST } from "./options.mjs";
import { assertBuilt, MODULES } from "./workerd.mjs";

const { name, version, devDependencies } = MANIFEST;

const STEPS = `npm install
npx wrangler hyperdrive create mcp-reader --caching-disabled --connection-string "postgres://READER:PASSWORD@HOST:5432/DATABASE"
# Put the id that it prints under [[hyperdrive]] in wrangler.toml.
npx wrangler deploy
npx wrangler secret put MCP_AUTH_TOKEN   # a long random one: openssl rand -hex 32`;

const README = `# ${name} ${version}, ready to deploy

\`\`\`sh
${STEPS}
\`\`\`

Give it a login that can only read. Then try the deployment: \`${name} check URL\`.

To upgrade, run a newer version's \`init\` in an empty folder, and copy its \`build/\` over this one.
The manual is in the \`docs/\` of the package that wrote this project.
`;

/** @param {string[]} args */
export function init([directory, ...others]) {
  if (!directory || directory.startsWith("-") || others.length > 0) {
    throw new Failure(`Usage: ${name} init DIR`, 2);
  }
  assertBuilt();
  const project = {
    private: true,
    scripts: { deploy: "wrangler deploy" },
    devDependencies: { wrangler: devDependencies.wrangler },
  };
  const files = {
    "wrangler.toml": readFileSync(join(ROOT, "wrangler.toml"), "utf8").replace(
      /^\[build\]\r?\n(.+\r?\n)*\s*/m,
      "",
    ),
    "package.json": `${JSON.stringify(project, null, 2)}\n`,
    ".gitignore": "/node_modules\n/.wrangler\n.dev.vars*\n",
    "README.md": README,
  };
  try {
    mkdirSync(directory, { recursive: true });
    const taken = readdirSync(directory).find(
      (file) => file === "build" || Object.hasOwn(files, file),
    );
    if (taken)
      throw new Failure(
        `That folder already has ${taken}, so nothing was written. Name a new one.`,
      );
    mkdirSync(join(directory, "build"));
    for (const file of MODULES) copyFileSync(join(BUILD, file), join(directory, "build", file));
    for (const [file, text] of Object.entries(files)) writeFileSync(join(directory, file), text);
  } catch (error) {
    if (error instanceof Failure) throw error;
    throw new Failure(
      `That folder cannot be written (${/** @type {NodeJS.ErrnoException} */ (error).code}).`,
    );
  }
  console.log(`The project is written. In its folder, run:\n\n${STEPS}`);
}
