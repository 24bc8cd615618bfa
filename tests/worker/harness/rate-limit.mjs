// A low rate limit, and the check that it counts one caller alone.
import assert from "node:assert/strict";

export const RATE_LIMIT = { rateLimit: { limit: 2, period: 60 } };

/** Five calls, so that one window holds three even if a minute ends among them. */
export async function assertThrottled(clientFor, other, call) {
  const responses = [];
  for (let n = 0; n < 5; n++) responses.push(await clientFor(n).post(call));
  assert.equal(responses[0].status, 200);
  assert.equal(responses.find(({ status }) => status === 429)?.headers.get("Retry-After"), "60");
  assert.equal((await other.post(call)).status, 200);
}
