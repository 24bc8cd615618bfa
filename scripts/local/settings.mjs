// The settings that a local run hands from its environment to the Worker, untouched.

const PASSED_THROUGH = [
  "ACCESS",
  "ALLOW_PRIVILEGED_LOGIN",
  "ALLOW_WRITES",
  "ALLOWED_ORIGINS",
  "AUDIT_SQL",
  "EXPORT_MAX_ROWS",
  "EXPORT_TIMEOUT_MS",
  "EXPORTS",
  "MAX_OUTPUT_CHARS",
  "NTL_SCHEMA",
  "OAUTH_AUDIENCE",
  "OAUTH_GROUPS_CLAIM",
  "OAUTH_ISSUER",
  "OAUTH_JWKS_URL",
  "OAUTH_REDIRECTS",
  "OAUTH_SCOPE",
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
];

export function settingsFromEnvironment() {
  const logins = loginsInRules(process.env.ACCESS);
  /** @type {Record<string, string>} */
  const settings = {};
  for (const [name, value] of Object.entries(process.env)) {
    const isMeant =
      PASSED_THROUGH.includes(name) || name.startsWith("MCP_TOKEN_") || logins.includes(name);
    if (isMeant && value) settings[name] = value;
  }
  return settings;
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
