// Links to files: the settings that govern them, and what their route answers.
import { fieldsOf } from "./fields.mjs";
import { linesOf } from "./logs.mjs";
import { lists, SIGNING_SECRET } from "./probes.mjs";

const linkTo = async (server, query, format) =>
  (await server.json("export_query", { query, format })).url;

async function download(url, options) {
  const response = await fetch(url, options);
  return {
    status: response.status,
    type: response.headers.get("content-type"),
    isAttachment: /^attachment/.test(response.headers.get("content-disposition")),
    text: Buffer.from(await response.arrayBuffer()).toString(),
  };
}

async function refusalOf(url, options) {
  const { status, text } = await download(url, options);
  return { status, error: JSON.parse(text).error };
}

export const EXPORTS = {
  async SIGNING_SECRET({ plain }) {
    const server = await plain({ SIGNING_SECRET });
    const query = "SELECT *, '=1+1' AS formula FROM orders ORDER BY id";
    const link = await linkTo(server, query);
    return {
      csv: await download(link),
      jsonl: await download(await linkTo(server, query, "jsonl")),
      log: fieldsOf(await linesOf(server, "export", 2)),
      head: (await download(link, { method: "HEAD" })).status,
      altered: await refusalOf(link.replace("link=", "link=A")),
      prefetched: await refusalOf(link, { headers: { "Sec-Purpose": "prefetch" } }),
      failing: await refusalOf(await linkTo(server, "SELECT id / 0 FROM orders")),
    };
  },

  async EXPORTS({ plain }) {
    const server = await plain({ SIGNING_SECRET, EXPORTS: "false" });
    const { status } = await download(new URL("/export", server.url));
    return { listed: await lists(server, "export_query"), status };
  },

  async "EXPORT_MAX_ROWS, EXPORT_TIMEOUT_MS"({ plain }) {
    const server = await plain({ SIGNING_SECRET, EXPORT_MAX_ROWS: "2", EXPORT_TIMEOUT_MS: "3000" });
    return {
      rows: await refusalOf(await linkTo(server, "SELECT generate_series(1, 3)")),
      time: await refusalOf(await linkTo(server, "SELECT pg_sleep(6)")),
    };
  },
};
