// A stream to a database through the system's ssh. Each connection is one `ssh -W`, so no port is
// opened for others to use, and after a drop the next connection simply logs in again.
import { once } from "node:events";
import { Duplex } from "node:stream";
import { Failure } from "../lib/failure.mjs";
import { startUnattended } from "./unattended.mjs";

const OPTIONS = [
  "BatchMode=yes",
  // A master that the user has open is used. One of ours would outlive its connection.
  "ControlMaster=no",
  "ServerAliveInterval=15",
  // The reason for a failure to reach the database is logged at this level.
  "LogLevel=INFO",
].flatMap((option) => ["-o", option]);

// By default, sshd starts to drop clients once 10 are logging in.
const MOST_LOGINS_AT_ONCE = 8;
// Once its input has ended, ssh has this long to pass that on.
const GRACE_MS = 2_000;
const MOST_LOG_CHARS = 4_000;

/** @type {Set<Promise<unknown>>} */
const logins = new Set();

/**
 * If ssh fails, the stream has an error that says why.
 * @param {string} destination
 * @param {{host: string, port: number}} database As the destination sees it.
 * @param {{signal: AbortSignal}} patience
 */
export async function dialThroughSsh(destination, { host, port }, { signal }) {
  while (logins.size >= MOST_LOGINS_AT_ONCE) await Promise.race(logins);
  signal.throwIfAborted();
  const args = [...OPTIONS, "-W", `[${host}]:${port}`, "--", destination];
  // The ssh of a jump gets none of our options, and would open a window to ask.
  const { child: started, stop } = startUnattended("ssh", args, {
    env: { SSH_ASKPASS_REQUIRE: "never" },
  });
  const child = /** @type {import("node:child_process").ChildProcessWithoutNullStreams} */ (
    started
  );
  child.stdin.on("error", () => {});

  const stream = new Duplex({
    allowHalfOpen: false,
    read: () => void child.stdout.resume(),
    write: (chunk, _, done) => void child.stdin.write(chunk, () => done()),
    destroy(error, done) {
      child.stdin.end();
      child.stdout.destroy();
      setTimeout(stop, GRACE_MS).unref();
      done(error);
    },
  }).on("error", () => {});
  child.stdout.on("data", (chunk) => stream.push(chunk) || child.stdout.pause());

  let log = "";
  child.stderr.on("data", (chunk) => {
    log = (log + chunk).slice(-MOST_LOG_CHARS);
  });
  child.on("close", (code) => {
    if (code === 0 || stream.readableDidRead) stream.push(null);
    else stream.destroy(new Failure(explain(log, destination, `${host}:${port}`)));
  });

  /** @type {Promise<unknown>} */
  const login = new Promise((resolve) => {
    child.stdout.once("data", resolve);
    stream.once("close", resolve);
  }).then(() => logins.delete(login));
  logins.add(login);
  await once(child, "spawn").catch(() => {
    throw new Failure("--ssh needs the program ssh on the PATH.");
  });
  return stream;
}

/**
 * @param {string} log What ssh printed.
 * @param {string} destination
 * @param {string} database
 */
function explain(log, destination, database) {
  const byHand = `\`ssh ${destination}\` in a terminal`;
  const [, refusal] = log.match(/open failed: (?:connect failed: )?([\w ]+)/) ?? [];
  /** @type {[RegExp, string][]} */
  const causes = [
    [/IDENTIFICATION HAS CHANGED/, `a host key has changed. Run ${byHand}, and find out why`],
    [/Host key verification failed/, `a host key is not known. Run ${byHand} once, to accept it`],
    [
      /Permission denied|Too many authentication failures/,
      "the login was refused. Check the user and the key. Nothing can be typed here, so add a key with a passphrase to ssh-agent",
    ],
    [/administratively prohibited/, `that server does not allow forwarding to ${database}`],
    [
      /open failed|open refused/,
      `a connection onwards failed (${refusal ?? "refused"}). Check that it can reach ${database}`,
    ],
  ];
  const lines = log.split(/[\r\n]+/).filter((line) => line.trim());
  // A jump's own reason comes before the line which says that the connection closed.
  const own = lines.find((line) => line.startsWith("ssh: ")) ?? lines.at(-1) ?? "it stopped";
  const said = own.replace(/^ssh: |\p{C}|\.$/gu, "").slice(0, 200);
  const cause = causes.find(([pattern]) => pattern.test(log))?.[1] ?? `${said}. Try ${byHand}`;
  return `ssh to ${destination}: ${cause}.`;
}
