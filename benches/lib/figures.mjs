// Taking samples, summing them up, and printing them.
import { setTimeout as sleep } from "node:timers/promises";

/** Outlasts what a server does after its reply, which must not be charged to the next one. */
const PAUSE_MS = 10;

/**
 * A contender for `interleave` that pauses after each call.
 * @param {(round: number) => Promise<number | {ms: number}>} call
 * @param {number} extraMs For a clean-up that crosses a slow link.
 */
export function settled(call, extraMs = 0) {
  return async (/** @type {number} */ round) => {
    const outcome = await call(round);
    await sleep(PAUSE_MS + extraMs);
    return typeof outcome === "number" ? outcome : outcome.ms;
  };
}

/** @param {number[]} samples */
export function median(samples) {
  const sorted = samples.toSorted((a, b) => a - b);
  const at = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(at)] ?? Number.NaN) + (sorted[Math.ceil(at)] ?? Number.NaN)) / 2;
}

/**
 * Runs the contenders in turn, so that a busy moment hits them alike, and returns each one's
 * samples. A call finds the caches as the one before left them, so every other round runs the other
 * way round: of three contenders, each then follows both others equally often.
 * @template {string} Name
 * @param {Record<Name, (round: number) => Promise<number>>} contenders Each returns its time.
 * @param {{warmUp: number, rounds: number}} counts
 */
export async function interleave(contenders, { warmUp, rounds }) {
  const names = /** @type {Name[]} */ (Object.keys(contenders));
  const samples = /** @type {Record<Name, number[]>} */ ({});
  for (const name of names) samples[name] = [];
  const otherWayRound = [...names.slice(0, 1), ...names.slice(1).reverse()];
  for (let round = 0; round < warmUp + rounds; round++) {
    for (const name of round % 2 === 0 ? names : otherWayRound) {
      const sample = await contenders[name](round);
      if (round >= warmUp) samples[name].push(sample);
    }
  }
  return samples;
}

/** @param {number} ms */
export const milliseconds = (ms) => `${ms.toFixed(ms < 10 ? 2 : 1)} ms`;

/** @param {number} bytes */
export const megabytes = (bytes) => `${(bytes / 1e6).toFixed(1)} MB`;

/** @param {number} number */
export const count = (number) => number.toLocaleString("en-US");

/**
 * @param {string[]} header
 * @param {(string | number)[][]} rows
 */
export function table(header, rows) {
  /** @param {(string | number)[]} cells */
  const line = (cells) => `| ${cells.join(" | ")} |`;
  return [line(header), `|${"---|".repeat(header.length)}`, ...rows.map(line)].join("\n");
}
