// A Worker whose clock can be put forward, so that tests and benchmarks get days of history in seconds.
import { CLOCK } from "./entry.mjs";

const HEADER = "skip-ms";

/** Its clock starts a day ahead. Alarms go by the real one, so none rings, and only calls take samples. */
export const SKIPPING_ENTRY = `
  import Server from "./index.js";
  export { ${CLOCK.className} } from "./index.js";

  const realNow = Date.now;
  let skipped = 86_400_000;
  Date.now = () => realNow() + skipped;

  export default {
    fetch(request, env, context) {
      if (!request.headers.has("${HEADER}")) return new Server(context, env).fetch(request);
      skipped += Number(request.headers.get("${HEADER}"));
      return Response.json(Date.now());
    },
  };`;

/**
 * Gives the Worker's time afterwards.
 * @param {string} url
 * @param {number} ms
 */
export async function skip(url, ms) {
  const response = await fetch(url, { headers: { [HEADER]: String(ms) } });
  return new Date(Number(await response.text()));
}
