const REMINDER_MS = 20_000;

/**
 * Announces a step on stderr, and keeps saying so while it lasts.
 * @template T
 * @param {string} title
 * @param {() => Promise<T>} work
 */
export async function step(title, work) {
  const started = Date.now();
  const elapsed = () => `${Math.round((Date.now() - started) / 1000)} s`;
  console.error(`==> ${title}`);
  const reminder = setInterval(() => console.error(`... ${title} (${elapsed()})`), REMINDER_MS);
  try {
    return await work();
  } finally {
    clearInterval(reminder);
  }
}
