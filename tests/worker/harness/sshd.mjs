// An OpenSSH server on loopback, and an `ssh` that reads this test's configuration and nobody's ~/.ssh.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { delimiter, join } from "node:path";
import { findProgram, temporaryDirectory } from "../../../scripts/lib/paths.mjs";
import { listen, quietPort } from "../../../scripts/lib/ports.mjs";
import { eventually } from "./server.mjs";

export const SSHD = findProgram("sshd", ["/usr/sbin"]);

/**
 * The Host `bastion` leads to it through a relay, which `cut` breaks and `state` can keep "down" or
 * "silent". `hosts` is more of ssh's configuration, in which the first value of an option counts.
 */
export async function startSshd(t, { hosts = "", settings = "" } = {}) {
  const folder = temporaryDirectory("ssh");
  const path = (name) => join(folder, name);
  for (const [name, passphrase] of Object.entries({ host: "", user: "", locked: "passphrase" })) {
    execFileSync("ssh-keygen", ["-q", "-ted25519", "-a1", "-N", passphrase, "-f", path(name)]);
  }
  const publicKey = (name) => readFileSync(path(`${name}.pub`), "utf8");
  writeFileSync(path("authorized"), publicKey("user") + publicKey("locked"));
  writeFileSync(path("known"), `ours ${publicKey("host")}changed ${publicKey("user")}`);

  const port = await quietPort();
  writeFileSync(
    path("sshd_config"),
    `ListenAddress 127.0.0.1:${port}
     HostKey ${path("host")}
     AuthorizedKeysFile ${path("authorized")}
     PidFile none
     StrictModes no
     PasswordAuthentication no
     KbdInteractiveAuthentication no
     ${settings}`,
  );
  // Debian's service makes this folder, and an sshd that runs as root needs it.
  if (process.getuid() === 0) mkdirSync("/run/sshd", { recursive: true });
  const server = spawn(SSHD, ["-D", "-e", "-f", path("sshd_config")]);
  let log = "";
  server.stderr.on("data", (chunk) => {
    log += chunk;
  });
  await eventually(() => {
    if (!log.includes("Server listening")) throw Error(`sshd has not started: ${log}`);
  }, 60_000);

  const sockets = new Set();
  const relay = createServer((client) => {
    sockets.add(client.on("error", () => {}));
    if (sshd.state === "down") return client.destroy();
    if (sshd.state === "silent") return client.resume();
    const onward = connect(port, "127.0.0.1").on("error", () => client.destroy());
    client
      .on("close", () => onward.destroy())
      .pipe(onward)
      .pipe(client);
  });
  const relayPort = await listen(relay);
  writeFileSync(
    path("config"),
    `${hosts.replaceAll("FOLDER", folder)}
     Host * !keyless !locked
       IdentityFile ${path("user")}
     Host *
       HostName 127.0.0.1
       Port ${relayPort}
       HostKeyAlias ours
       IdentityFile ${path("none")}
       IdentityAgent none
       UserKnownHostsFile ${path("known")}
       GlobalKnownHostsFile /dev/null
       KexAlgorithms curve25519-sha256`,
  );
  const wrapper = `#!/bin/sh\nexec ${findProgram("ssh")} -F ${path("config")} "$@"\n`;
  writeFileSync(path("ssh"), wrapper, { mode: 0o755 });

  const sshd = {
    folder,
    port: relayPort,
    state: "up",
    env: { PATH: folder + delimiter + process.env.PATH },
    cut() {
      for (const socket of sockets) socket.destroy();
    },
    logins: () => log.match(/Accepted publickey/g)?.length ?? 0,
    clients: () => commandLines().filter((line) => line.includes(path("config"))),
  };
  t.after(async () => {
    sshd.cut();
    await Promise.all([relay.close(), server.kill() && once(server, "exit")]);
  });
  return sshd;
}

export function commandLines() {
  return execFileSync("ps", ["-Awwo", "args="], { encoding: "utf8" }).split("\n");
}
