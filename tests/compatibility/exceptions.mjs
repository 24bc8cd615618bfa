// The breaks that were made on purpose. Each has the heading of its step in docs/upgrading.md, and
// the lines that the comparison gives for it.

/** @type {{step: string, breaks: string[]}[]} */
export const EXCEPTIONS = [
  {
    step: "Times have their zone's offset",
    breaks: [
      'settings > TIME_ZONE > instant: was "2031-02-28T23:30:00.000Z", is "2031-03-01T00:30:00.000+01:00"',
    ],
  },
  {
    step: "Approval covers every tool",
    breaks: ["settings > REQUIRE_APPROVAL > chartSignalsWithoutForm: was true, is false"],
  },
  {
    step: "An approval is used once",
    breaks: ["settings > REQUIRE_APPROVAL > runs > acceptedAgain: was 2, is 1"],
  },
  {
    step: "A read_only rule needs a reader's login before PostgreSQL 16",
    breaks: ["settings > ACCESS, read_only on the writer's login > runsSql: was true, is false"],
  },
  {
    step: "A migration's name applies once",
    breaks: [
      "settings > a migration's name, used again > withOtherSql > works: was true, is false",
      "settings > a migration's name, used again > withOtherSql > runs: was 2, is 1",
    ],
  },
  {
    step: "A migration outside a transaction is claimed first",
    breaks: [
      "settings > a migration outside a transaction, sent twice at once > runs: was 2, is 1",
    ],
  },
  {
    step: "Files that would run otherwise are refused",
    breaks: [
      "settings > a migration with a precondition of Liquibase's > works: was true, is false",
    ],
  },
  {
    step: "Missing groups are refused",
    breaks: [
      "settings > OAUTH_ISSUER, a rule for a group that the token leaves out > status: was 200, is 403",
    ],
  },
  {
    step: "A server must prove itself",
    breaks: [
      "command > a server that asks for the password in cleartext > unverified: was true, is false",
      "command > a server that asks for the password in cleartext > unverifiedWithRequire: was true, is false",
    ],
  },
  {
    step: "Exports under approval need EXPORTS",
    breaks: ["settings > REQUIRE_APPROVAL > listsExports: was true, is false"],
  },
  {
    step: "Each deployment has names of its own",
    breaks: [
      "command > init > hasThePackagesName: was true, is false",
      "command > init > servesOldVersions: was true, is false",
    ],
  },
  {
    step: "A URL's parameters are honoured or refused",
    breaks: [
      'settings > DATABASE_URL, its parameters > schema: was "public", is "annex"',
      'settings > DATABASE_URL, its parameters > plusAsSpace: was "public", is false',
      'command > a pasted URL with other drivers\' parameters > withSchema[0] > name: was "public", is "annex"',
    ],
  },
  {
    step: "Hosted clients' origins pass",
    breaks: ["settings > ALLOWED_ORIGINS, unset > hostedClient: was 403, is 200"],
  },
  {
    step: "Without sql or data, no row's value is shown",
    breaks: ["settings > TOOL_GROUPS, without sql and data > errorQuotesRow: was true, is false"],
  },
];
