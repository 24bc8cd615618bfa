// Clean-up is synchronous and tied to the exit event, because Miniflare calls
// process.exit from its own signal handlers and so cuts any promise short.

/** @type {Set<() => void>} */
const cleanups = new Set();

process.on("exit", () => {
  for (const cleanup of [...cleanups].reverse()) cleanup();
});

/**
 * Clean-ups run newest first. The returned function withdraws this one.
 * @param {() => void} cleanup
 */
export function onExit(cleanup) {
  cleanups.add(cleanup);
  return () => void cleanups.delete(cleanup);
}

/** Keeps the process alive until a signal ends it. */
export function untilInterrupted() {
  return new Promise(() => setInterval(() => {}, 60_000));
}
