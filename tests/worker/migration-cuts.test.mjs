// A migration outside a transaction loses its connection at each round trip, and is then retried.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startRelay } from "../../benches/lib/relay.mjs";
import { createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { startServer } from "./harness/server.mjs";

const setup = "CREATE TABLE runs (try int, statement text)";

const migration = (id) => ({
  name: `try_${id}`,
  transaction: false,
  sql: `INSERT INTO runs VALUES (${id}, 'first');
        DO $$BEGIN INSERT INTO runs VALUES (${id}, 'alone'); COMMIT; END$$;
        BEGIN; INSERT INTO runs VALUES (${id}, 'grouped'); INSERT INTO runs VALUES (${id}, 'last'); COMMIT`,
});

test("wherever it is cut, each statement runs once", needs(POSTGRES), async (t) => {
  const database = await createDatabase(t, POSTGRES, { setup });
  const relay = await startRelay(database.url);
  t.after(() => relay.stop());
  const vars = { ALLOW_WRITES: "true" };
  const [faulty, sound] = [
    await startServer(t, relay.url, { vars }),
    await startServer(t, database.url, { vars }),
  ];
  const ran = async (id) =>
    (await database.sql(`SELECT statement FROM runs WHERE try = ${id} ORDER BY 1`)).map(
      (row) => row.statement,
    );
  await sound.json("apply_migration", migration(0));

  let [id, wasCut, doubts] = [0, true, 0];
  while (wasCut) {
    id++;
    wasCut = false;
    let answers = 0;
    // The answer is cut, so Postgres has done what was asked and the server does not learn of it.
    const link = relay.next(({ from, type }) => {
      if (from !== "server" || type !== "Z" || ++answers !== id) return;
      wasCut = true;
      return "cut";
    });
    const first = await faulty.call("apply_migration", migration(id));
    await (await link).closed;
    if (/Nothing was|migration failed, and/.test(first.text)) assert.deepEqual(await ran(id), []);

    let retry = await sound.call("apply_migration", migration(id));
    if (/in doubt/.test(retry.text)) {
      doubts++;
      await database.sql(retry.text.split("\n").at((await ran(id)).includes("alone") ? -1 : -3));
      retry = await sound.call("apply_migration", migration(id));
    }
    assert.ok(!retry.isError, retry.text);
    assert.deepEqual(await ran(id), ["alone", "first", "grouped", "last"], first.text);
  }
  assert.ok(id > 30 && doubts > 0, `${id} cuts, ${doubts} in doubt`);
});
