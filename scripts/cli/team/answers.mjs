// What `init` needs to know about a team, from its options or by asking. No message repeats a URL.
import { createInterface } from "node:readline/promises";
import { Writable } from "node:stream";
import { parseArgs } from "node:util";
import { forHyperdrive } from "../../deploy/resources.mjs";
import { Failure } from "../../lib/failure.mjs";
import { INIT_USAGE } from "../options.mjs";

const OPTIONS = /** @type {const} */ ({
  url: { type: "string" },
  people: { type: "string", multiple: true },
  writers: { type: "string", multiple: true },
  "writer-url": { type: "string" },
  approvers: { type: "string", multiple: true },
  "no-approval": { type: "boolean" },
  "sign-in": { type: "boolean" },
  history: { type: "boolean" },
});

/**
 * @typedef {object} Team
 * @property {string} url The reader's connection string.
 * @property {string[]} people They read. Every writer is among them.
 * @property {string[]} writers
 * @property {string} writerUrl
 * @property {boolean} approval Whether a person approves each write.
 * @property {string[]} approvers If there are none, each writer approves their own.
 * @property {boolean} signIn
 * @property {boolean} history
 */

/**
 * Without options, there is no team.
 * @param {string[]} args
 * @returns {{directory: string, team?: Team}}
 */
export function readArguments(args) {
  const { values, positionals } = parse(args);
  const [directory, url, ...others] = [
    ...positionals,
    ...(values.url === undefined ? [] : [values.url]),
  ];
  // A URL in the folder's place would become a name on the disk.
  if (!directory || directory.includes("://") || others.length > 0)
    throw new Failure(INIT_USAGE, 2);
  if (!url && Object.keys(values).length === 0) return { directory };

  const { DATABASE_URL = "", WRITER_DATABASE_URL = "" } = process.env;
  const [people, writers, approvers] = [values.people, values.writers, values.approvers].map(
    (lists = []) => lists.flatMap(readNames),
  );
  const team = {
    url: url ?? DATABASE_URL,
    people: people ?? [],
    writers: writers ?? [],
    writerUrl: values["writer-url"] ?? (writers?.length ? WRITER_DATABASE_URL : ""),
    approval: !values["no-approval"],
    approvers: approvers ?? [],
    signIn: values["sign-in"] ?? false,
    history: values.history ?? false,
  };
  return { directory, team: checked(team) };
}

/**
 * Gives no team if the first answer is empty.
 * @returns {Promise<Team | undefined>}
 */
export async function askAboutTeam() {
  let isHidden = false;
  const output = new Writable({
    write(chunk, _, done) {
      if (!isHidden) process.stdout.write(chunk);
      done();
    },
  });
  // The history would let the up arrow show a URL.
  const lines = createInterface({ input: process.stdin, output, terminal: true, historySize: 0 });
  lines.on("SIGINT", () => process.exit(130));
  const answers = lines[Symbol.asyncIterator]();

  /**
   * Asks until `read` accepts the answer.
   * @template T
   * @param {string} question
   * @param {(answer: string) => T} read
   * @returns {Promise<T>}
   */
  async function ask(question, read, { hidden = false } = {}) {
    lines.setPrompt(`${question} `);
    lines.prompt();
    isHidden = hidden;
    const { value, done } = await answers.next();
    if (isHidden || done) console.log();
    isHidden = false;
    if (done) throw new Failure("Nothing was written.");
    try {
      return read(value.trim());
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      console.log(error.message);
      return ask(question, read, { hidden });
    }
  }
  /** @param {string} answer */
  const readUrl = (answer) => forHyperdrive(answer) && answer;
  /** @type {(question: string, usual: boolean) => Promise<boolean>} */
  const confirm = (question, usual) =>
    ask(`${question} [${usual ? "Y/n" : "y/N"}]`, (answer) => {
      if (!/^(|y|yes|n|no)$/i.test(answer)) throw new Failure("Answer y or n.");
      return answer ? /^y/i.test(answer) : usual;
    });

  try {
    console.log("A URL is not shown as you paste it. Give none, for a project to fill in by hand.");
    const url = await ask("The reader's URL:", (text) => text && readUrl(text), { hidden: true });
    if (!url) return undefined;
    const people = await ask("Who may read? Give names, with commas between:", readNames);
    const writers = await ask("Who may also write? (nobody)", readNames);
    const writes = writers.length > 0;
    const writerUrl = writes ? await ask("The writers' URL:", readUrl, { hidden: true }) : "";
    const approval = !writes || (await confirm("Must a person approve each write?", true));
    const approvers =
      writes && approval
        ? await ask("Who approves? (each writer their own)", (answer) =>
            withSecondPerson(readNames(answer), writers),
          )
        : [];
    const signIn = await confirm("Add a sign-in page, for claude.ai and ChatGPT?", false);
    const history = await confirm("Keep a history of the database's activity?", false);
    return checked({ url, people, writers, writerUrl, approval, approvers, signIn, history });
  } finally {
    lines.close();
  }
}

/** @param {string[]} args */
function parse(args) {
  try {
    return parseArgs({ args, options: OPTIONS, allowPositionals: true });
  } catch {
    throw new Failure(INIT_USAGE, 2);
  }
}

/**
 * Spells each name as a token's must be, so `José Díaz` becomes `jose_diaz`.
 * @param {string} list
 */
function readNames(list) {
  const typed = list.split(/[,;\n]/).map((name) => name.trim());
  if (list.includes("://")) throw new Failure("Names are expected there, and not a URL.", 2);
  if (typed.length === 1 && /\s/.test(list.trim())) {
    throw new Failure("Put commas between names. For one person, join the words with _.", 2);
  }
  const names = typed.filter(Boolean).map((name) => {
    const plain = name.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
    const words = plain.match(/[\p{L}\d]+/gu)?.join("_") ?? "";
    if (/^\w{1,50}$/.test(words)) return words;
    throw new Failure(`Write ${name} in up to 50 ASCII letters and digits, to name a token.`, 2);
  });
  const repeated = names.find((name, index) => names.indexOf(name) < index);
  if (repeated) throw new Failure(`Two names come to ${repeated}. Tell them apart.`, 2);
  return names;
}

/**
 * @param {string[]} approvers
 * @param {string[]} writers
 */
function withSecondPerson(approvers, writers) {
  const [only = "", ...others] = approvers;
  if (others.length > 0 || !writers.includes(only)) return approvers;
  throw new Failure(
    `An approver cannot approve their own write, so name another beside ${only}.`,
    2,
  );
}

/**
 * @param {Team} team
 * @returns {Team}
 */
function checked(team) {
  const { url, people, writers, writerUrl, approval, approvers } = team;
  const writes = writers.length > 0;
  /** @type {[unknown, string][]} */
  const problems = [
    [!url.trim(), "Give the reader's URL, with --url or in DATABASE_URL."],
    [writes && !writerUrl.trim(), "--writers needs --writer-url, or WRITER_DATABASE_URL."],
    [!writes && (writerUrl || !approval || approvers[0]), "Say who may write, with --writers."],
    [!approval && approvers[0], "Give --approvers or --no-approval, and not both."],
  ];
  const [, problem] = problems.find(([applies]) => applies) ?? [];
  if (problem) throw new Failure(problem, 2);
  const reader = forHyperdrive(url);
  if (writes && forHyperdrive(writerUrl) === reader) {
    throw new Failure("The reader and the writers need different logins.", 2);
  }
  withSecondPerson(approvers, writers);
  return { ...team, people: [...new Set([...people, ...writers])] };
}
