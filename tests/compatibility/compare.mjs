// What a recording has and the current build has lost or changed, one line for each.
// Whatever the current build adds is no break.

const show = JSON.stringify;
const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
const changed = (path, was, now) => [`${path}: was ${show(was)}, is ${show(now)}`];

/** Objects may gain keys. Lists keep their length and order, and other values stay as they are. */
export function valueBreaks(was, now, path) {
  if (isObject(was) && isObject(now)) return eachKey(valueBreaks)(was, now, path);
  if (!Array.isArray(was) || !Array.isArray(now)) return was === now ? [] : changed(path, was, now);
  if (was.length !== now.length) return [`${path}: had ${was.length} items, has ${now.length}`];
  return was.flatMap((item, index) => valueBreaks(item, now[index], `${path}[${index}]`));
}

/** A table may gain rows and columns. */
export const tableBreaks = eachKey((was, now, path) =>
  was
    .filter((row) => !now.some((other) => valueBreaks(row, other, path).length === 0))
    .map((row) => `${path}: lost ${show(row)}`),
);

function eachKey(compare) {
  return (was, now, path) =>
    Object.entries(was).flatMap(([key, value]) => {
      const inner = path ? `${path} > ${key}` : key;
      return now[key] === undefined ? [`${inner}: lost`] : compare(value, now[key], inner, key);
    });
}

function byKey(comparisons) {
  return eachKey((was, now, path, key) => (comparisons[key] ?? valueBreaks)(was, now, path));
}

function memberBreaks(was, now, path) {
  return was.filter((item) => !now.includes(item)).map((item) => `${path}: lost ${show(item)}`);
}

/** Types are as in `null|string`. A field may stop being null, and may not start. */
const fieldBreaks = eachKey((was, now, path) => {
  // The recording does not say what else it can be.
  if (was === "null") return [];
  return now === was || now === was.replace(/null\||\|null/, "") ? [] : changed(path, was, now);
});

const LOWER_BOUNDS = ["minimum", "exclusiveMinimum", "minLength", "minItems"];
const UPPER_BOUNDS = ["maximum", "exclusiveMaximum", "maxLength", "maxItems"];

/** A JSON Schema must accept all that it did, with the same defaults. */
function schemaBreaks(was, now, path) {
  const types = (schema) => [schema.type].flat();
  const holds = {
    type: !now.type || types(was).every((type) => types(now).includes(type)),
    default: was.default === undefined || show(was.default) === show(now.default),
    pattern: !now.pattern || now.pattern === was.pattern,
    enum: !now.enum || was.enum !== undefined,
  };
  for (const key of LOWER_BOUNDS) holds[key] = (now[key] ?? -Infinity) <= (was[key] ?? -Infinity);
  for (const key of UPPER_BOUNDS) holds[key] = (now[key] ?? Infinity) >= (was[key] ?? Infinity);
  return [
    ...Object.keys(holds).flatMap((key) =>
      holds[key] ? [] : changed(`${path} > ${key}`, was[key], now[key]),
    ),
    ...(was.enum && now.enum ? memberBreaks(was.enum, now.enum, `${path} > enum`) : []),
    ...(now.required ?? [])
      .filter((name) => !was.required?.includes(name))
      .map((name) => `${path} > ${name}: is now required`),
    ...(now.items ? schemaBreaks(was.items ?? {}, now.items, `${path}[]`) : []),
    ...eachKey(schemaBreaks)(was.properties ?? {}, now.properties ?? {}, path),
  ];
}

export const surfaceBreaks = byKey({
  deployments: eachKey(
    byKey({
      tools: eachKey(byKey({ arguments: schemaBreaks, result: fieldBreaks })),
      routes: eachKey(byKey({ fields: fieldBreaks, headers: memberBreaks })),
      revisions: memberBreaks,
      log: fieldBreaks,
    }),
  ),
  events: eachKey(fieldBreaks),
  scripts: memberBreaks,
});

/**
 * Whatever is wrong once the exceptions are allowed for: a break that has none, an exception that no
 * longer applies, and one whose step is not a heading in `manual`.
 */
export function unexcused(breaks, exceptions, manual) {
  const excused = exceptions.flatMap((exception) => exception.breaks);
  const steps = manual.match(/(?<=^#+ ).+/gm) ?? [];
  return [
    ...breaks.filter((line) => !excused.includes(line)),
    ...excused.filter((line) => !breaks.includes(line)).map((line) => `no longer breaks: ${line}`),
    ...exceptions.flatMap(({ step, breaks }) => [
      ...(steps.includes(step) ? [] : [`the manual has no step "${step}"`]),
      ...(breaks.length > 0 ? [] : [`no call shows the break of "${step}"`]),
    ]),
  ];
}
