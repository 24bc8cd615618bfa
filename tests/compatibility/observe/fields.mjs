/** The JSON types at each path of some objects, as in `{"rows[].id": "null|string"}`. */
export function fieldsOf(objects) {
  const types = new Map();
  function visit(value, path) {
    const type = value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
    types.set(path, (types.get(path) ?? new Set()).add(type));
    if (type === "array") for (const item of value) visit(item, `${path}[]`);
    if (type === "object") visitFields(value, `${path}.`);
  }
  function visitFields(object, prefix) {
    for (const [key, value] of Object.entries(object)) visit(value, prefix + key);
  }
  for (const object of objects) visitFields(object, "");
  const paths = [...types.keys()].sort();
  return Object.fromEntries(paths.map((path) => [path, [...types.get(path)].sort().join("|")]));
}

/** A copy that lacks the named keys, at any depth. */
export function without(keys, value) {
  return JSON.parse(
    JSON.stringify(value, (key, inner) => (keys.includes(key) ? undefined : inner)),
  );
}
