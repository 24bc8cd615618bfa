// What the built-in sign-in keeps in KV, saved so that a later build can be started on it.
import { signIn } from "../../worker/harness/oauth.mjs";
import { deploy } from "../deployments.mjs";

const MCP_TOKEN_ANA = "the named token behind the saved sign-in".replaceAll(" ", "-");
const nowInSeconds = () => Math.floor(Date.now() / 1000);

const start = (t, cluster) =>
  deploy(t, cluster, "read-only", { vars: { MCP_TOKEN_ANA }, signIn: true });

export async function saveSignIn(t, cluster) {
  const server = await start(t, cluster);
  const { client, tokens } = (await signIn(t, server.url, MCP_TOKEN_ANA)).kept;
  const store = await server.worker.signInStore();
  const entries = [];
  for (const { name, metadata } of (await store.list()).keys) {
    entries.push({ name, metadata, value: await store.get(name) });
  }
  return { origin: new URL(server.url).origin, savedAt: nowInSeconds(), client, tokens, entries };
}

/** A deployment whose KV holds a saved sign-in, as if that had been made there a moment ago. */
export async function restoreSignIn(t, cluster, { origin, savedAt, entries }) {
  const server = await start(t, cluster);
  const store = await server.worker.signInStore();
  const elapsed = nowInSeconds() - savedAt;
  for (const { name, metadata, value } of entries) {
    const moved = value
      .replaceAll(origin, new URL(server.url).origin)
      .replace(/(?<="\w+At":)\d+/g, (seconds) => Number(seconds) + elapsed);
    await store.put(name, moved, { metadata });
  }
  return server;
}
