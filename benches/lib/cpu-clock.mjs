// Processor time, as the Linux scheduler counts it.
import { existsSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Failure } from "../../scripts/lib/failure.mjs";
import { outputOf } from "../../scripts/lib/processes.mjs";

// Time to finish what follows a reply, and to fall asleep, which is when the count is updated.
const SETTLE_MS = 10;

/** The milliseconds that the newest workerd's main thread, which runs all requests, has used. */
export function cpuClock() {
  const pid = outputOf("pgrep", ["--newest", "--parent", String(process.pid), "workerd"]);
  const file = `/proc/${pid}/schedstat`;
  if (!existsSync(file)) throw new Failure("Measuring processor time needs Linux and pgrep.");
  return async () => {
    await sleep(SETTLE_MS);
    return Number.parseInt(readFileSync(file, "utf8"), 10) / 1e6;
  };
}

/** Of the processor time that this machine wants from now on, the share that its host withholds. */
export function stealMeter() {
  const before = machineTicks();
  return () => {
    const { used, stolen } = machineTicks();
    return (stolen - before.stolen) / (stolen - before.stolen + used - before.used);
  };
}

function machineTicks() {
  const totals = readFileSync("/proc/stat", "utf8").split(/\s+/, 9).slice(1).map(Number);
  const [user = 0, nice = 0, system = 0, , , irq = 0, softIrq = 0, stolen = 0] = totals;
  return { used: user + nice + system + irq + softIrq, stolen };
}
