#!/usr/bin/env node
// wasm-bindgen, as worker-build is to call it. It copies our package.json's `dependencies` into a
// file that worker-build then fails to read, and they are the command's and not the module's.
import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";

const args = process.argv.slice(2);
const { status } = spawnSync(String(process.env.REAL_WASM_BINDGEN), args, { stdio: "inherit" });
const output = args.includes("--out-dir") && args[args.indexOf("--out-dir") + 1];
if (output) rmSync(join(output, "package.json"), { force: true });
process.exit(status ?? 1);
