// The settings that say who gets in and with which rights, and the routes for signing in.
import { AUDIENCE, startIssuer } from "../../worker/harness/issuer.mjs";
import { beginSignIn, newToken, openForm, signIn } from "../../worker/harness/oauth.mjs";
import { clientOf } from "../../worker/harness/server.mjs";
import { fieldsOf } from "./fields.mjs";
import { linesOf } from "./logs.mjs";
import { lists, ONE, statusOf, works } from "./probes.mjs";
import { send, summarise } from "./routes.mjs";

const [ANA, BEN] = [newToken(), newToken()];
const NAMED = { MCP_TOKEN_ANA: ANA, MCP_TOKEN_BEN: BEN };
const WHO = "SELECT current_user AS login, current_setting('application_name') AS name";
const STAFF = [{ who: ["*@example.com", "group:support", "sub:robot"] }];
const REDIRECTS = [
  "http://localhost:1/back",
  "https://claude.ai/api/mcp/auth_callback",
  "https://chatgpt.com/connector_platform_oauth_redirect",
  "https://chatgpt.com/connector/oauth/a1",
  "https://vscode.dev/redirect",
  "https://www.cursor.com/agents/mcp/oauth/callback",
  "https://app.example/back",
];

const get = (server, path) => send(server, { method: "GET", path, headers: { Authorization: "" } });
const register = (server, redirect) =>
  send(server, { path: "/oauth/register", body: { redirect_uris: [redirect] } });

/** Starts a deployment that trusts a new issuer. `as` is a client whose token has those claims. */
async function withIssuer({ t }, start, vars) {
  const issuer = await startIssuer(t);
  const server = await start({ ...issuer.vars, ACCESS: STAFF, ...vars?.(issuer) });
  const as = async (claims) => clientOf(server.url, await issuer.sign(claims));
  return { issuer, server, as, statusAs: async (claims) => statusOf(await as(claims)) };
}

export const TEAM = {
  async "MCP_TOKEN_*"({ plain }) {
    const server = await plain({ ...NAMED, MCP_AUTH_TOKEN: "" });
    const rows = await clientOf(server.url, ANA).rows(WHO);
    const [{ caller }] = await linesOf(server, "tool_call");
    const stranger = await statusOf(server);
    return { rows, caller, stranger, refused: fieldsOf(await linesOf(server, "refused")) };
  },

  async ACCESS({ admin, urls }) {
    const rule = {
      who: ["token:ana"],
      databases: ["default"],
      connections: { default: "READER" },
      tool_groups: ["sql"],
      read_only: true,
    };
    const server = await admin({ ...NAMED, READER: urls.reader, ACCESS: [rule] });
    const ana = clientOf(server.url, ANA);
    return {
      rows: await ana.rows(WHO),
      listsWrites: await lists(ana, "apply_migration"),
      listsOtherGroups: await lists(ana, "list_tables"),
      withoutRule: summarise(await send(clientOf(server.url, BEN))),
      operatorWrites: await lists(server, "apply_migration"),
    };
  },

  async "ACCESS, read_only on the writer's login"({ admin }) {
    const server = await admin({ ...NAMED, ACCESS: [{ who: ["token:ana"], read_only: true }] });
    const ana = clientOf(server.url, ANA);
    return {
      listsTables: await works(ana, "list_tables"),
      runsSql: await works(ana, "execute_sql", ONE),
    };
  },

  async AUDIT_SQL({ plain }) {
    const server = await plain({ AUDIT_SQL: "true" });
    await server.rows("SELECT 1");
    return { logged: (await linesOf(server, "tool_call"))[0].sql };
  },

  async OAUTH_ISSUER(probe) {
    const { server, statusAs } = await withIssuer(probe, probe.plain);
    const metadata = "/.well-known/oauth-protected-resource";
    return {
      address: await statusAs({ email: "ana@example.com" }),
      unverifiedAddress: await statusAs({ email: "ana@example.com", email_verified: false }),
      group: await statusAs({ groups: ["support"] }),
      subject: await statusAs({ sub: "robot" }),
      withoutRule: await statusAs({ email: "eve@elsewhere.example" }),
      groupsLeftOut: await statusAs({ email: "ana@example.com", _claim_names: { groups: "src1" } }),
      anotherAudience: await statusAs({ sub: "robot", aud: `not-${AUDIENCE}` }),
      anotherIssuer: await statusAs({ sub: "robot", iss: "https://issuer.example" }),
      metadata: summarise(await get(server, metadata)),
      metadataOfMcp: summarise(await get(server, `${metadata}/mcp`)),
    };
  },

  async "OAUTH_ISSUER, a rule for a group that the token leaves out"(probe) {
    const ACCESS = [{ who: ["group:guests"], tool_groups: ["schema"] }, { who: ["*@example.com"] }];
    const { statusAs } = await withIssuer(probe, probe.plain, () => ({ ACCESS }));
    return { status: await statusAs({ email: "a@example.com", _claim_names: { groups: "src1" } }) };
  },

  async "OAUTH_JWKS_URL, OAUTH_GROUPS_CLAIM, OAUTH_SCOPE, OAUTH_TOKEN_HEADER"(probe) {
    const { issuer, server } = await withIssuer(probe, probe.plain, ({ url }) => ({
      // No metadata is served there, so the keys are found by the setting alone.
      OAUTH_ISSUER: `${url}/bare`,
      OAUTH_JWKS_URL: `${url}/jwks`,
      OAUTH_GROUPS_CLAIM: "realm.roles",
      OAUTH_SCOPE: "data.read",
      OAUTH_TOKEN_HEADER: "X-Assertion",
    }));
    const token = await issuer.sign({ iss: `${issuer.url}/bare`, realm: { roles: ["support"] } });
    const { body } = await get(server, "/.well-known/oauth-protected-resource");
    return {
      status: await statusOf(server, { headers: { Authorization: "", "X-Assertion": token } }),
      scopes: body.scopes_supported,
    };
  },

  async OAUTH_TENANT_CLAIM(probe) {
    const vars = () => ({ OAUTH_TENANT_CLAIM: "org", ACCESS: "" });
    const { as } = await withIssuer(probe, probe.scoped, vars);
    const tenant = await as({ org: "2" });
    const result = await tenant.json("query_data", { query: "SELECT id FROM orders" });
    return { rows: result.preview_rows };
  },

  async OAUTH_KV({ t, plain }) {
    const server = await plain(NAMED, { signIn: true });
    const { rows, kept } = await signIn(t, server.url, ANA);
    const { page } = await beginSignIn(t, server.url, { redirect: REDIRECTS[0] });
    const redirects = {};
    for (const each of REDIRECTS) redirects[each] = (await register(server, each)).status;
    return {
      rows: await rows(WHO),
      tokens: fieldsOf([kept.tokens]),
      signed_in: fieldsOf(await linesOf(server, "signed_in")),
      wrongToken: (await (await openForm(page)).send({ token: newToken() })).status,
      metadata: summarise(await get(server, "/.well-known/oauth-authorization-server")),
      registration: summarise(await register(server, REDIRECTS[0])),
      redirects,
    };
  },

  async OAUTH_REDIRECTS({ plain }) {
    const server = await plain({ OAUTH_REDIRECTS: "https://app.example" }, { signIn: true });
    const statusFor = async (redirect) => (await register(server, redirect)).status;
    return { listed: await statusFor(REDIRECTS.at(-1)), usual: await statusFor(REDIRECTS[1]) };
  },

  async "ALLOWED_ORIGINS, unset"({ plain }) {
    const headers = { Origin: "https://claude.ai" };
    return { hostedClient: await statusOf(await plain(), { headers }) };
  },
};
