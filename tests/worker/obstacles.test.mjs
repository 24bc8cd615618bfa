// Locked and badly encoded objects, in the built Worker. tests/core has the siblings of each case.
import assert from "node:assert/strict";
import { test } from "node:test";
import { createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { connect } from "./harness/pooled.mjs";
import { startServer } from "./harness/server.mjs";

const TABLES = "CREATE TABLE menu (id int PRIMARY KEY, dish text); CREATE TABLE other (n int)";

/** The text of each call that shows `menu`. */
async function descriptions(server) {
  const texts = [];
  for (const [tool, args] of [
    ["list_tables"],
    ["describe_table", { table: "menu" }],
    ["get_definition", { name: "menu" }],
  ]) {
    const { isError, text } = await server.call(tool, args);
    assert.ok(!isError, text);
    assert.match(text, /dish/);
    texts.push(text);
  }
  assert.match((await server.call("get_advisors")).text, /public\.other/);
  return texts;
}

test("a lock spoils no listing, description or report", needs(POSTGRES), async (t) => {
  const database = await createDatabase(t, POSTGRES, { setup: TABLES });
  const server = await startServer(t, database.url);
  const application = await connect(t, database.url);
  for (const statement of ["REINDEX INDEX menu_pkey", "DROP TABLE menu"]) {
    await application.query(`BEGIN; ${statement}`);
    const [listing] = await descriptions(server);
    assert.match(listing, /lock/);
    await application.query("ROLLBACK");
  }
});

test("nor do bytes that are no text", needs(POSTGRES), async (t) => {
  const setup = String.raw`${TABLES};
    COMMENT ON TABLE menu IS E'caf\xe9'; INSERT INTO menu VALUES (1, E'caf\xe9')`;
  const database = await createDatabase(t, POSTGRES, { setup, encoding: "SQL_ASCII" });
  const server = await startServer(t, database.url);
  for (const text of await descriptions(server)) assert.match(text, /caf\uFFFD/);
  assert.match(await server.failure("TABLE menu"), /SQL_ASCII/);
});
