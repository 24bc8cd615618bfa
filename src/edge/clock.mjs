// One request to the deployment's only Clock.

/**
 * @param {{getByName(name: string): {fetch(url: string, init: RequestInit): Promise<Response>}}} binding
 * @param {string} path
 * @param {string} body
 * @param {AbortSignal} [signal]
 */
export async function askClock(binding, path, body, signal) {
  const init = { method: "POST", body, signal };
  const response = await binding.getByName("clock").fetch(`https://clock${path}`, init);
  if (!response.ok) throw new Error(`the object answered ${response.status}`);
  return response.text();
}
