// Postgres MCP Pro, the peer for index advice. It is installed in the cache, and is no dependency.
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { CACHE } from "../../scripts/lib/paths.mjs";
import { run } from "../../scripts/lib/processes.mjs";
import { fromCondaForge, installOnce } from "../../scripts/toolchain/cache.mjs";

export const PEER_VERSION = "0.3.0";

// These are the peer's own requirements, but with any 7.x of pglast: not every mirror has 7.2.0.
const DEPENDENCIES = [
  ...["attrs", "humanize", "instructor", "mcp[cli]>=1.5,<2", "pglast>=7.2,<8"],
  ...["psycopg-pool", "psycopg[binary]"],
];

/**
 * Gives undefined on a machine without micromamba, which provides the Python that it needs.
 * @param {string} databaseUrl
 */
export async function startPostgresMcp(databaseUrl) {
  const bin = await fromCondaForge(join(CACHE, "python"), ["python=3.12", "pip"]);
  if (!bin) return undefined;
  const home = join(CACHE, "postgres-mcp");
  const release = `postgres-mcp==${PEER_VERSION}`;
  await installOnce(home, release, async () => {
    await run(join(bin, "python"), ["-m", "venv", home]);
    const install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"];
    await run(join(home, "bin", "python"), [...install, ...DEPENDENCIES]);
    await run(join(home, "bin", "python"), [...install, "--no-deps", release]);
  });

  const client = new Client({ name: "bench", version: "1" });
  await client.connect(
    new StdioClientTransport({
      command: join(home, "bin", "postgres-mcp"),
      env: { DATABASE_URI: databaseUrl, POSTGRES_MCP_INCLUDE_LANGFUSE_TRACE: "false" },
      stderr: "ignore",
    }),
  );
  return {
    /**
     * Its CREATE INDEX statements by its default method, or undefined if it fails on the query.
     * @param {string} query
     */
    async suggest(query) {
      const call = { name: "analyze_query_indexes", arguments: { queries: [query] } };
      const { content, isError } = await client.callTool(call);
      // The reply is a Python dictionary, as text.
      const text = /** @type {{text: string}[]} */ (content)[0]?.text ?? "";
      if (isError || /^Error|^\{'error'/.test(text)) return undefined;
      const found = text.matchAll(/'index_definition': (['"])((?:\\.|.)*?)\1/g);
      return Array.from(found, ([, , sql = ""]) => sql.replaceAll("\\'", "'"));
    },
    stop: () => client.close(),
  };
}
