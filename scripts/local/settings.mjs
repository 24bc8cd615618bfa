// The settings that a local run hands from its environment to the Worker, untouched.
import { Failure } from "../lib/failure.mjs";

const PASSED_THROUGH = [
  "ALLOW_PRIVILEGED_LOGIN",
  "ALLOW_WRITES",
  "ALLOWED_ORIGINS",
  "APPROVERS",
  "AUDIT_SQL",
  "EXPORT_MAX_ROWS",
  "EXPORT_TIMEOUT_MS",
  "EXPORTS",
  "HISTORY_INTERVAL_S",
  "IDLE_CONNECTION_S",
  "MAX_OUTPUT_CHARS",
  "NTL_SCHEMA",
  "OAUTH_AUDIENCE",
  "OAUTH_EMAIL_CLAIM",
  "OAUTH_GROUPS_CLAIM",
  "OAUTH_ISSUER",
  "OAUTH_JWKS_URL",
  "OAUTH_REDIRECTS",
  "OAUTH_SCOPE",
  "OAUTH_SUBJECT_CLAIM",
  "OAUTH_TENANT_CLAIM",
  "OAUTH_TOKEN_HEADER",
  "PG_PIPELINE",
  "REQUIRE_APPROVAL",
  "SAVED_TOOLS_SCHEMA",
  "SIGNING_SECRET",
  "STATEMENT_TIMEOUT_MS",
  "STRUCTURED_CONTENT",
  "TIME_ZONE",
  "TOOL_GROUPS",
  "UNDO_HOURS",
];

export function settingsFromEnvironment() {
  const ACCESS = listFromEnvironment("ACCESS");
  const logins = loginsInRules(ACCESS);
  /** @type {Record<string, string>} */
  const settings = ACCESS ? { ACCESS } : {};
  for (const [name, value] of Object.entries(process.env)) {
    const isMeant =
      PASSED_THROUGH.includes(name) || name.startsWith("MCP_TOKEN_") || logins.includes(name);
    if (isMeant && value) settings[name] = value;
  }
  return settings;
}

/**
 * A list with the parts that go on in `NAME_2` and so on. A part that is no list is given alone,
 * for the Worker to explain.
 * @param {string} name
 */
export function listFromEnvironment(name) {
  // A variable that holds a database's URL may happen to have such a name.
  const later = Object.entries(process.env).filter(
    ([other, text = ""]) =>
      RegExp(`^${name}_\\d+$`).test(other) && /^(?!["'\s]*(jdbc:)?postgres)\s*\S/.test(text),
  );
  const names = [name, ...later.map((_, index) => `${name}_${index + 2}`)];
  const gap = later.length > 0 && names.find((part) => !process.env[part]?.trim());
  if (gap) {
    throw new Failure(
      `${name} goes on in variables that are numbered from 2, and ${gap} is not set.`,
      2,
    );
  }
  const parts = names.map((part) => process.env[part] ?? "");
  const alone = parts.find((part) => parts.length === 1 || entriesOf(part).length === 0);
  return alone ?? JSON.stringify(parts.flatMap(entriesOf));
}

/** The variables that the `connections` of ACCESS name. */
export function loginsInRules(rules = "") {
  return entriesOf(rules).flatMap((rule) =>
    Object.values(rule?.connections ?? {}).map((name) => String(name).trim()),
  );
}

/** @param {string} tokens As in MCP_AUTH_TOKEN. */
export function firstToken(tokens) {
  return (
    tokens
      .split(",")
      .find((token) => token.trim())
      ?.trim() ?? ""
  );
}

/**
 * Of a list, in the forms that the Worker takes. It explains any other itself.
 * @param {string} text
 * @returns {any[]}
 */
export function entriesOf(text) {
  try {
    return [JSON.parse(text.trim().replace(/^'+|'+$/g, ""))].flat();
  } catch {
    return [];
  }
}
