// The port that a local server takes.
import { Failure } from "../lib/failure.mjs";
import { freePort } from "../lib/ports.mjs";

const DEFAULT_PORT = 8787;

export async function portToServeOn() {
  return (await requestedPort()) ?? (await defaultPort());
}

export async function requestedPort() {
  const text = process.env.PORT?.trim();
  if (!text) return undefined;
  if (!/^\d+$/.test(text) || Number(text) > 65535) {
    throw new Failure("PORT must be a number from 0 to 65535.");
  }
  return freePort(Number(text)).catch((error) => {
    const problem = error.code === "EADDRINUSE" ? "is in use" : `cannot be opened (${error.code})`;
    throw new Failure(`Port ${text} ${problem}. Set PORT to another, or unset it.`);
  });
}

function defaultPort() {
  return freePort(DEFAULT_PORT).catch(() => {
    console.error(`Port ${DEFAULT_PORT} is in use, so another is taken.`);
    return freePort();
  });
}
