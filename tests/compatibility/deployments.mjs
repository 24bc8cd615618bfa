// The three kinds of deployment, served from build/.
import { tenantToken } from "../../scripts/lib/tenant-token.mjs";
import { changeUrl } from "../worker/harness/database.mjs";
import { clientOf, startServer } from "../worker/harness/server.mjs";
import { SIGNING_KEY } from "./cluster.mjs";

const TOKEN_SECRET = "a secret that signs the tokens of these tests";

export const DEPLOYMENTS = {
  "read-only": { login: "reader", vars: {} },
  admin: { login: "owner", vars: { ALLOW_WRITES: "true" } },
  scoped: {
    login: "scoped",
    vars: {
      SCOPE_SCHEMA: "agent_api",
      SCOPE_TOKEN_SECRET: TOKEN_SECRET,
      SCOPE_SIGNING_KEY: SIGNING_KEY,
    },
  },
};

/** An admin deployment with three databases, saved tools and exports. */
export function deployWithEverything(t, cluster) {
  const vars = {
    DATABASES: [
      { name: "shop", connection: "HYPERDRIVE" },
      { name: "empty", connection: "EMPTY" },
      { name: "as_reader", connection: "AS_READER" },
    ],
    EMPTY: changeUrl(cluster.urls.reader, { pathname: "postgres" }),
    AS_READER: cluster.urls.reader,
    SAVED_TOOLS_SCHEMA: "saved",
    SIGNING_SECRET: TOKEN_SECRET,
  };
  return deploy(t, cluster, "admin", { vars });
}

/** A scoped deployment is called as tenant 1, or as another through `asTenant`. */
export async function deploy(t, cluster, kind, { databaseUrl, vars, ...options } = {}) {
  const usual = DEPLOYMENTS[kind];
  const url = databaseUrl ?? cluster.urls[usual.login];
  const server = await startServer(t, url, { vars: { ...usual.vars, ...vars }, ...options });
  if (kind !== "scoped") return server;
  const asTenant = (tenant, secret = TOKEN_SECRET) =>
    clientOf(server.url, tenantToken(secret, { subject: "ana", tenant, hours: 1 }));
  return { ...server, ...asTenant("1"), asTenant };
}
