// Several databases behind one Worker.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { test } from "node:test";
import { LOOPBACK, listen, quietPort } from "../../scripts/lib/ports.mjs";
import { changeUrl, createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { assertNoTrap } from "./harness/pooled.mjs";
import { eventually, startServer, toolName } from "./harness/server.mjs";

const PLACE = "TABLE place";
const entry = (name) => ({ name, connection: name.toUpperCase() });

/** Its table `place` holds its name. */
const createPlace = (t, name) =>
  createDatabase(t, POSTGRES, {
    setup: `CREATE TABLE place AS SELECT '${name}' AS name;
            CREATE TABLE parent (id int PRIMARY KEY);
            CREATE TABLE child (parent int REFERENCES parent)`,
  });

async function placeOf(server, database) {
  const result = await server.json("execute_sql", { query: PLACE, database });
  assert.equal(result.database, result.rows[0].name);
  return result.database;
}

test("several databases", needs(POSTGRES), async (t) => {
  const names = ["north", "south", "east", "west"];
  const [north, south, east, west] = await Promise.all(names.map((name) => createPlace(t, name)));
  const serve = (t, DATABASES, vars) =>
    startServer(t, undefined, {
      hyperdrives: { NORTH: north.url, SOUTH: south.url },
      vars: { DATABASES, EAST: east.url, WEST: west.url, ...vars },
    });
  const list = names.map(entry);
  list[1].description = 'Amounts are in "cents" [sic].';

  for (const [form, DATABASES] of [
    ["a list", list],
    ["JSON text", JSON.stringify(list)],
  ]) {
    await t.test(`given as ${form}, each is reached by its binding or URL`, async (t) => {
      const server = await serve(t, DATABASES);
      for (const name of names) assert.equal(await placeOf(server, name), name);
      assert.equal(await placeOf(server, undefined), "north");
      const { instructions } = await server.rpc("initialize", {});
      assert.ok(instructions.includes(`south: ${list[1].description}`), instructions);
      const unknown = await server.call("list_tables", { database: "up" });
      assert.ok(unknown.isError && unknown.text.includes(names.join(", ")), unknown.text);
    });
  }

  await t.test("a bad list is a 500 whose log line names the entry and key", async (t) => {
    const server = await serve(t, [entry("north"), { name: "south", conection: "SOUTH" }]);
    assert.equal((await server.post({ jsonrpc: "2.0", id: 1, method: "ping" })).status, 500);
    await eventually(() => assert.match(server.logs.join(), /entry 2, key `conection`/));
  });

  await t.test("a write must name its database, and changes no other", async (t) => {
    const server = await serve(t, list, { ALLOW_WRITES: "true" });
    const query = "INSERT INTO parent VALUES (1)";
    assert.match(await server.failure(query), /name the database/);
    await server.json("execute_sql", { query, database: "south" });
    const counts = [north, south, east, west].map(
      async ({ sql }) => (await sql("TABLE parent")).length,
    );
    assert.deepEqual(await Promise.all(counts), [0, 1, 0, 0]);
  });

  await t.test("hundreds of concurrent calls never cross", async (t) => {
    const server = await serve(t, list);
    const caller = async (_, first) => {
      for (let n = first; n < 600; n += 30) {
        const database = names[(n + (n >> 3)) % names.length];
        const query = "SELECT name, $1::int AS n FROM place, pg_sleep(random() / 50)";
        const result = await server.json("execute_sql", { query, params: [n], database });
        assert.deepEqual([result.database, result.rows], [database, [{ name: database, n }]]);
      }
    };
    await Promise.all(Array.from({ length: 30 }, caller));
    assertNoTrap(server.logs);
  });
});

test("every tool reaches the database that it names", needs(POSTGRES), async (t) => {
  const named = await createPlace(t, "named");
  let strays = 0;
  const first = createServer((socket) => {
    strays++;
    socket.destroy();
  });
  t.after(() => first.close());
  const hyperdrives = {
    FIRST: changeUrl(named.url, { hostname: LOOPBACK, port: await listen(first) }),
    NAMED: named.url,
  };
  const vars = { DATABASES: ["first", "named"].map(entry), ALLOW_WRITES: "true" };
  const server = await startServer(t, undefined, { hyperdrives, vars });
  const examples = {
    query: PLACE,
    table: "place",
    from: "child",
    to: "parent",
    text: "named",
    name: "example",
    sql: "CREATE TABLE example ()",
    confirm: true,
  };

  const { tools } = await server.rpc("tools/list");
  const usesOne = ({ inputSchema }) => inputSchema.properties.database;
  const writes = ({ annotations }) => Number(!annotations.readOnlyHint);
  assert.ok(tools.filter(usesOne).length >= tools.length - 2, "all but the docs and a comparison");
  // Those that write go first, since they make what some of the others read.
  for (const { name, inputSchema } of tools.filter(usesOne).sort((a, b) => writes(b) - writes(a))) {
    const wanted = (inputSchema.required ?? []).map((argument) => [argument, examples[argument]]);
    const args = { ...Object.fromEntries(wanted), database: "named" };
    if (name === toolName("suggest_indexes")) args.queries = [PLACE];
    if (name === toolName("explain_query")) args.query = PLACE;
    if (name === toolName("chart_query")) args.query = "SELECT name, 1 FROM place";
    const result = await server.json(name.slice(toolName("").length), args);
    assert.equal(result.database, "named", name);
  }
  assert.equal(strays, 0);
  assert.deepEqual(await named.sql("TABLE example"), []);
});

for (const via of ["hyperdrives", "vars"]) {
  const route = via === "vars" ? "URL" : "binding";
  test(`a database that is down holds up no other, by ${route}`, needs(POSTGRES), async (t) => {
    const up = await createPlace(t, "up");
    const silent = createServer((socket) => socket.on("error", () => {}).resume());
    t.after(() => silent.close());
    const at = (port) => changeUrl(up.url, { hostname: LOOPBACK, port });
    const urls = { SILENT: at(await listen(silent)), REFUSING: at(await quietPort()), UP: up.url };
    const options = { vars: { DATABASES: ["silent", "refusing", "up"].map(entry) } };
    options[via] = { ...options[via], ...urls };
    const server = await startServer(t, undefined, options);
    const call = (database) => server.call("execute_sql", { query: PLACE, database });

    let isWaiting = true;
    const waiting = call("silent").finally(() => {
      isWaiting = false;
    });
    const [connection] = await once(silent, "connection");
    assert.ok((await server.rpc("tools/list")).tools.length > 0);
    assert.match((await call("refusing")).text, /Database: refusing.*Could not connect/s);
    assert.equal(await placeOf(server, "up"), "up");
    assert.ok(isWaiting);

    connection.end();
    assert.match((await waiting).text, /Database: silent.*Could not connect/s);
    assert.equal(await placeOf(server, "up"), "up");
  });
}
