// The comparison reports each kind of break, and no addition.
import assert from "node:assert/strict";
import { test } from "node:test";
import { surfaceBreaks, tableBreaks, unexcused, valueBreaks } from "./compare.mjs";
import { fieldsOf } from "./observe/fields.mjs";
import { recording } from "./releases.mjs";

const ADMIN = "deployments > admin";
const TOOL = `${ADMIN} > tools > ntl_list_journal`;
const ARGUMENTS = `${TOOL} > arguments`;
const ARGUMENT = `${ARGUMENTS} > properties`;

/** Compares the recording with a copy that has `value` at `path`. */
function breaksWith(path, value) {
  const copy = recording("0.3.0", "surface.json");
  const keys = path.split(" > ");
  const last = keys.pop();
  const parent = keys.reduce((object, key) => object[key], copy);
  parent[last] = typeof value === "function" ? value(parent[last]) : value;
  return surfaceBreaks(recording("0.3.0", "surface.json"), copy);
}

const LOSSES = {
  deployment: "deployments > scoped",
  tool: TOOL,
  argument: `${ARGUMENT} > limit`,
  field: `${TOOL} > result > count`,
  "nested field": `${TOOL} > result > decisions[].peer`,
  resource: `${ADMIN} > resources > ntl://schema/postgres`,
  route: `${ADMIN} > routes > GET /health`,
  setting: "settings > NTL_SCHEMA",
  "log field": `${ADMIN} > log > sqlstate`,
  "log event": "events > misconfigured",
};

for (const [what, path] of Object.entries(LOSSES)) {
  test(`a lost ${what} is reported`, () => {
    assert.deepEqual(breaksWith(path, undefined), [`${path.replace(" > properties", "")}: lost`]);
  });
}

const drop = (lost) => (items) => items.filter((item) => item !== lost);
const add = (item) => (items) => [...(items ?? []), item];

const CHANGES = {
  "a lost script": ["scripts", drop("check"), /^scripts: lost "check"$/],
  "a lost revision": [`${ADMIN} > revisions`, drop("2024-11-05"), /lost "2024-11-05"/],
  "a lost choice": [`${ARGUMENT} > outcome > enum`, drop("pending"), /enum: lost "pending"/],
  "a field's type": [`${TOOL} > result > count`, "string", /count: was "number", is "string"/],
  "a field that can now be null": [`${TOOL} > result > count`, "null|number", /is "null\|number"/],
  "a field that is now always null": [`${TOOL} > result > decisions[].resolve_ms`, "null", /_ms/],
  "an argument's type": [`${ARGUMENT} > limit > type`, "string", /limit > type: was "integer"/],
  "another default": [`${ARGUMENT} > limit > default`, 10, /default: was 50, is 10/],
  "a lower maximum": [`${ARGUMENT} > limit > maximum`, 499, /maximum: was 500, is 499/],
  "a higher minimum": [`${ARGUMENT} > limit > minimum`, 2, /minimum: was 1, is 2/],
  "choices for what was free": [`${ARGUMENT} > signal_type > enum`, ["Data"], /type > enum/],
  "a new required argument": [`${ARGUMENTS} > required`, add("node"), /node: is now required/],
  "another status": [`${ADMIN} > routes > no token > status`, 403, /was 401, is 403/],
  "a setting without effect": ["settings > MAX_OUTPUT_CHARS > cuts", false, /was true, is false/],
};

for (const [what, [path, value, report]] of Object.entries(CHANGES)) {
  test(`${what} is reported`, () => {
    const breaks = breaksWith(path, value);
    assert.equal(breaks.length, 1, breaks.join("\n"));
    assert.match(breaks[0], report);
  });
}

const ADDITIONS = {
  "a new tool": [`${ADMIN} > tools > ntl_new`, { arguments: { required: ["a"] }, result: {} }],
  "an optional argument": [`${ARGUMENT} > node`, { type: "string" }],
  "a new choice": [`${ARGUMENT} > outcome > enum`, add("lost")],
  "a higher maximum": [`${ARGUMENT} > limit > maximum`, 501],
  "no maximum": [`${ARGUMENT} > limit > maximum`, undefined],
  "a new field": [`${TOOL} > result > decisions[].hops`, "number"],
  "a field that is no longer null": [`${TOOL} > result > decisions[].resolve_ms`, "string"],
  "a new route": [`${ADMIN} > routes > GET /version`, { status: 200 }],
  "a new setting": ["settings > NEW", { works: true }],
  "a new log event": ["events > new", { event: "string" }],
  "a new script": ["scripts", add("new")],
};

for (const [what, [path, value]] of Object.entries(ADDITIONS)) {
  test(`${what} passes`, () => assert.deepEqual(breaksWith(path, value), []));
}

test("a tool's rows may gain a field, and are otherwise exact", () => {
  const against = (...rows) => valueBreaks([{ id: "1" }], rows, "rows");
  assert.deepEqual(against({ id: "1", added: true }), []);
  assert.deepEqual(against(), ["rows: had 1 items, has 0"]);
  assert.deepEqual(against({ id: "1" }, { id: "2" }), ["rows: had 1 items, has 2"]);
  assert.deepEqual(against({ id: 1 }), ['rows[0] > id: was "1", is 1']);
});

test("a table may gain rows and columns, and may lose neither", () => {
  const against = (tables) => tableBreaks({ notes: [{ id: "1", body: null }] }, tables);
  assert.deepEqual(against({ notes: [{ id: "2" }, { id: "1", body: null, added: "" }] }), []);
  assert.deepEqual(against({ notes: [{ id: "1" }] }), ['notes: lost {"id":"1","body":null}']);
  assert.deepEqual(against({}), ["notes: lost"]);
});

test("types are gathered from every item, at every depth", () => {
  assert.deepEqual(fieldsOf([{ rows: [{ id: "1" }, { id: null }] }, { rows: [{ tags: [1] }] }]), {
    rows: "array",
    "rows[]": "object",
    "rows[].id": "null|string",
    "rows[].tags": "array",
    "rows[].tags[]": "number",
  });
});

test("an exception excuses its own breaks alone, and only while it applies and has a step", () => {
  const exception = { step: "Set a zone", breaks: ["zone: was 1, is 2"] };
  const manual = "# Upgrading\n\n### Set a zone\n\nText.\n";
  assert.deepEqual(unexcused(["zone: was 1, is 2"], [exception], manual), []);
  assert.deepEqual(unexcused(["zone: was 1, is 3"], [exception], manual), [
    "zone: was 1, is 3",
    "no longer breaks: zone: was 1, is 2",
  ]);
  assert.deepEqual(unexcused([], [{ ...exception, breaks: [] }], "Set a zone"), [
    'the manual has no step "Set a zone"',
    'no call shows the break of "Set a zone"',
  ]);
});
