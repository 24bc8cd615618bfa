// A PostgreSQL that one test has to itself, and may stop or configure.
import {
  findOrInstallPostgres,
  findPostgres,
  quickScramSecret,
  startPostgres,
} from "../../../scripts/databases/postgres.mjs";
import { changeUrl, createLastingDatabase, randomHex, sql } from "./database.mjs";

/** The folder of Postgres's programs, for tests where the version does not matter. */
export const PROGRAMS = findPostgres(15) ?? (await findOrInstallPostgres(18));

/** Stops when the test ends. `url` is a superuser's. The options are those of startPostgres. */
export async function startOwnPostgres(t, { programs = PROGRAMS, ...options } = {}) {
  const server = await startPostgres(programs, options);
  t.after(() => server.stop());
  return server;
}

/** Here `url` is that of `reader`, a login with no rights. */
export async function startPostgresWithReader(t, options) {
  const server = await startOwnPostgres(t, options);
  const password = randomHex();
  await sql(server.url, `CREATE ROLE reader LOGIN PASSWORD '${quickScramSecret(password)}'`);
  const url = changeUrl(server.url, { username: "reader", password });
  return { ...server, password, url, superuserUrl: server.url };
}

/** Here `url` is that of `app`, an ordinary login that owns `postgres` and may create databases. */
export async function startPostgresWithOwner(t, settings) {
  const server = await startOwnPostgres(t, { settings });
  const secret = quickScramSecret(new URL(server.url).password);
  await sql(server.url, `CREATE ROLE app LOGIN CREATEDB PASSWORD '${secret}'`);
  await sql(server.url, "ALTER DATABASE postgres OWNER TO app");
  return { ...server, url: changeUrl(server.url, { username: "app" }) };
}

/** Like createDatabase, on a new server that runs `programs`. */
export async function createDatabaseOn(t, programs, options) {
  const { url } = await startOwnPostgres(t, { programs });
  return createLastingDatabase(url, options);
}
