// A stand-in for wrangler and the account behind it. It takes the commands that the pinned wrangler
// takes, prints what that one's source prints, and serves each deployed Worker in workerd.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { appendFileSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { parseArgs } from "node:util";
import { unstable_readConfig } from "wrangler";
import { PACKAGE_BIN, ROOT } from "../../../scripts/lib/paths.mjs";
import { listen, quietPort } from "../../../scripts/lib/ports.mjs";
import { startWorker } from "../../../scripts/local/worker.mjs";

const TEXT = { type: "string" };
const FLAG = { type: "boolean" };
const OPTIONS = {
  env: TEXT,
  format: TEXT,
  "secrets-file": TEXT,
  "connection-string": TEXT,
  "caching-disabled": FLAG,
  "dry-run": FLAG,
};

/** This is the `wrangler` of a project. It only passes its call on. */
const program = (port) => `#!${process.execPath}
const call = { args: process.argv.slice(2), cwd: process.cwd(), report: process.env.WRANGLER_OUTPUT_FILE_PATH };
fetch("http://127.0.0.1:${port}", { method: "POST", body: JSON.stringify(call) })
  .then((response) => response.json())
  .then(({ output, error }) => { console.log(output ?? ""); console.error(error ?? ""); process.exitCode = output === undefined ? 1 : 0; });
`;

export async function openAccount(t) {
  const account = {
    hyperdrives: [],
    namespaces: [],
    workers: new Map(),
    /** The commands that changed something. */
    changes: [],
    /** This command fails once, after it has taken effect. */
    breaks: undefined,
    /** A dry run needs no account, so the real wrangler can make it. That takes seconds. */
    hasRealDryRuns: false,
    installIn,
  };
  const newId = () => randomBytes(16).toString("hex");

  const commands = {
    "secret list"({ config }) {
      const worker = account.workers.get(config.name);
      if (!worker) throw Error(`Worker "${config.name}" not found.`);
      const list = Object.keys(worker.secrets).map((name) => ({ name, type: "secret_text" }));
      return JSON.stringify(list, null, 2);
    },
    async "secret delete"({ config, name }) {
      const worker = account.workers.get(config.name);
      delete worker.secrets[name];
      await serve(worker);
      return `✨ Success! Deleted secret ${name}`;
    },
    "hyperdrive list": () =>
      account.hyperdrives.map(({ id, name }) => `│ ${id} │ ${name} │ PostgreSQL │`).join("\n"),
    "hyperdrive create"({ name, values }) {
      assert.ok(
        values["caching-disabled"] && account.hyperdrives.every((one) => one.name !== name),
      );
      const id = newId();
      account.hyperdrives.push({ id, name, url: values["connection-string"] });
      return `✅ Created new Hyperdrive PostgreSQL config: ${id}\n[[hyperdrive]]\nid = "${id}"`;
    },
    "hyperdrive update"({ name, values }) {
      account.hyperdrives.find(({ id }) => id === name).url = values["connection-string"];
      return `✅ Updated ${name} Hyperdrive config`;
    },
    "kv namespace list": () => JSON.stringify(account.namespaces, null, 2),
    "kv namespace create"({ name: title }) {
      assert.ok(account.namespaces.every((one) => one.title !== title));
      const id = newId();
      account.namespaces.push({ id, title });
      return `✨ Success!\n[[kv_namespaces]]\nid = "${id}"`;
    },
    async deploy({ config, values, report }) {
      const worker = account.workers.get(config.name) ?? { secrets: {}, port: await quietPort() };
      const file = values["secrets-file"];
      Object.assign(worker.secrets, file && JSON.parse(readFileSync(file, "utf8")));
      account.workers.set(config.name, Object.assign(worker, { config }));
      await serve(worker);
      const targets = [`http://127.0.0.1:${worker.port}`];
      appendFileSync(report, `${JSON.stringify({ type: "deploy", targets })}\n`);
      return `Deployed ${config.name} triggers\n  ${targets}`;
    },
  };

  async function serve(worker) {
    const { vars, hyperdrive, kv_namespaces } = worker.config;
    const urlOf = (id) => account.hyperdrives.find((one) => one.id === id).url;
    for (const { id } of kv_namespaces) assert.ok(account.namespaces.some((one) => one.id === id));
    await worker.running?.stop();
    worker.log ??= [];
    worker.running = await startWorker({
      vars: { ...vars, ...worker.secrets },
      hyperdrives: Object.fromEntries(hyperdrive.map(({ binding, id }) => [binding, urlOf(id)])),
      signIn: kv_namespaces.length > 0,
      clock: true,
      port: worker.port,
      onLog: (line) => worker.log.push(line),
    });
  }

  async function answer({ args, cwd, report }) {
    const { values, positionals } = parseArgs({ args, options: OPTIONS, allowPositionals: true });
    if (values["dry-run"]) return account.hasRealDryRuns ? dryRun(args, cwd) : { output: "" };
    const command = Object.keys(commands).find((one) => positionals.join(" ").startsWith(one));
    const config = unstable_readConfig({ config: join(cwd, "wrangler.toml"), env: values.env });
    const output = await commands[command]({ config, name: positionals.at(-1), values, report });
    if (!command.endsWith("list")) account.changes.push(command);
    if (account.breaks !== command) return { output };
    account.breaks = undefined;
    return { error: `The connection was lost during: ${args.join(" ")}` };
  }

  const server = createServer(async (request, response) => {
    const reply = await answer(await json(request)).catch(({ message }) => ({ error: message }));
    response.end(JSON.stringify(reply));
  });
  const port = await listen(server);
  t.after(async () => {
    server.close();
    for (const { running } of account.workers.values()) await running?.stop();
  });

  /** Does for a project what `npm install` would. */
  function installIn(project) {
    const packages = join(project, "node_modules");
    mkdirSync(join(packages, ".bin"), { recursive: true });
    writeFileSync(join(packages, ".bin", "wrangler"), program(port), { mode: 0o755 });
    const { devDependencies } = JSON.parse(readFileSync(join(project, "package.json"), "utf8"));
    for (const name of Object.keys(devDependencies)) {
      symlinkSync(join(ROOT, "node_modules", name), join(packages, name));
    }
  }
  return account;
}

function dryRun(args, cwd) {
  // The banner would look for a newer version.
  const env = { ...process.env, WRANGLER_SEND_METRICS: "false", WRANGLER_HIDE_BANNER: "true" };
  const run = spawnSync(join(PACKAGE_BIN, "wrangler"), args, { cwd, env, encoding: "utf8" });
  return { output: run.status === 0 ? run.stdout : undefined, error: run.stderr };
}
