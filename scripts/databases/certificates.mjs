// Certificate authorities and servers' certificates, made for one run of the tests or benchmarks.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { temporaryDirectory } from "../lib/paths.mjs";

const directory = temporaryDirectory("certificates");

/**
 * Returns its file.
 * @param {string} name
 * @param {string[]} extras More arguments for openssl.
 */
export function certificate(name, ...extras) {
  const args = [..."req -x509 -nodes -newkey rsa:2048 -days 2 -subj".split(" "), `/CN=${name}`];
  const outputs = ["-keyout", `${name}.key`, "-out", `${name}.crt`];
  execFileSync("openssl", [...args, ...outputs, ...extras], { cwd: directory, stdio: "pipe" });
  return join(directory, `${name}.crt`);
}

/**
 * The options that make Postgres present a certificate for `host` from `authority`.
 * @param {string} authority
 * @param {string} host
 * @param {string[]} extras
 */
export function certifiedBy(authority, host, ...extras) {
  certificate(
    "server",
    ...["-CA", `${authority}.crt`, "-CAkey", `${authority}.key`],
    ...["-addext", `subjectAltName=DNS:${host}`, "-addext", "basicConstraints=CA:FALSE"],
    ...extras,
  );
  const read = (/** @type {string} */ name) => readFileSync(join(directory, name), "utf8");
  return {
    settings: { ssl: "on", ssl_cert_file: "../server.crt", ssl_key_file: "../server.key" },
    files: { "server.crt": read("server.crt"), "server.key": read("server.key") },
  };
}
