// A saved database's rows: through the tools, and through a client that is not ours.
import { sql } from "../../worker/harness/database.mjs";
import { without } from "./fields.mjs";

const WORDING = ["notes", "warnings"];
const BY_THE_CLOCK = ["decayed_weight", "idle_hours"];
const NODE_TOOLS = ["get_node_status", "get_learning_health", "list_synapses", "list_journal"];

/** `reader` is a read-only or an admin deployment. */
export async function observeRows(reader, scoped, tableNames) {
  const [tables, node, tenants] = [{}, {}, {}];
  for (const name of tableNames) tables[name] = await reader.rows(`TABLE ${name} ORDER BY 1`);
  for (const tool of NODE_TOOLS) node[tool] = await reader.json(tool);
  for (const tenant of ["1", "2", "3"]) {
    const query = "TABLE orders ORDER BY id";
    tenants[tenant] = await scoped.asTenant(tenant).json("query_data", { query });
  }
  const ledger = await reader.json("list_migrations");
  const views = await scoped.json("get_schema");
  return without([...WORDING, ...BY_THE_CLOCK], { tables, node, ledger, tenants, views });
}

/** The application's and openNTL's tables. Values are text, so that none is rounded. */
export async function storedRows(url) {
  const names = await sql(
    url,
    `SELECT format('%I.%I', schemaname, tablename) AS name FROM pg_tables
     WHERE schemaname IN ('public', 'ntl') ORDER BY 1`,
  );
  const tables = {};
  for (const { name } of names) {
    const query = `SELECT (SELECT json_object_agg(key, value) FROM json_each_text(to_json(t))) AS row
                   FROM ${name} t`;
    tables[name] = (await sql(url, query)).map(({ row }) => row);
  }
  return tables;
}
