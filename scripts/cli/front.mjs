// The port that `--http` serves on. workerd notices a reset but not a plain close, so without this a
// write whose client has gone would run on and commit.
import { connect, createServer } from "node:net";
import { LOOPBACK, listen } from "../lib/ports.mjs";

/**
 * Returns the URL that stands for `workerUrl`.
 * @param {string} workerUrl
 * @param {number} port
 */
export async function openFront(workerUrl, port) {
  const url = new URL(workerUrl);
  const inner = { host: LOOPBACK, port: Number(url.port), noDelay: true };
  const front = createServer({ noDelay: true }, (client) => {
    const worker = connect(inner).on("error", () => client.destroy());
    client.on("error", () => {}).on("close", () => worker.resetAndDestroy());
    client.pipe(worker, { end: false }).pipe(client);
  });
  return `http://${LOOPBACK}:${await listen(front, port)}${url.pathname}`;
}
