// Certificate authorities and servers' certificates, made for one test run.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { temporaryDirectory } from "../../../scripts/lib/paths.mjs";

const directory = temporaryDirectory("certificates");

/** Returns its file. */
export function certificate(name, ...extras) {
  const args = [..."req -x509 -nodes -newkey rsa:2048 -days 2 -subj".split(" "), `/CN=${name}`];
  const outputs = ["-keyout", `${name}.key`, "-out", `${name}.crt`];
  execFileSync("openssl", [...args, ...outputs, ...extras], { cwd: directory, stdio: "pipe" });
  return join(directory, `${name}.crt`);
}

/** The options that make Postgres present a certificate for `host` from `authority`. */
export function certifiedBy(authority, host, ...extras) {
  certificate(
    "server",
    ...["-CA", `${authority}.crt`, "-CAkey", `${authority}.key`],
    ...["-addext", `subjectAltName=DNS:${host}`, "-addext", "basicConstraints=CA:FALSE"],
    ...extras,
  );
  const read = (name) => readFileSync(join(directory, name), "utf8");
  return {
    settings: { ssl: "on", ssl_cert_file: "../server.crt", ssl_key_file: "../server.key" },
    files: { "server.crt": read("server.crt"), "server.key": read("server.key") },
  };
}
