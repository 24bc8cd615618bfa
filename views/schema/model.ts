// The tool's result, with each relation's table positions replaced by the tables themselves.
import type { Result } from "../shared/view.ts";

export interface Data extends Result {
  tables: {
    schema: string;
    name: string;
    kind: string;
    named?: boolean;
    estimated_rows?: string;
    columns: [name: string, type: string, ...marks: string[]][];
    more_columns?: number;
  }[];
  relations: (Omit<Relation, "child" | "parent"> & { child: number; parent: number })[];
  table_total: number;
}

export type Detail = "names" | "keys" | "all";

export interface Table extends Omit<Data["tables"][number], "columns"> {
  id: string;
  /** The table's name, with its schema unless that is the only or the usual one. */
  label: string;
  isView: boolean;
  columns: Column[];
  relations: Relation[];
}

export interface Column {
  name: string;
  type: string;
  marks: string[];
  isKey: boolean;
}

export interface Relation {
  child: Table;
  parent: Table;
  on: [child: string, parent: string][];
  nullable?: boolean;
  one_to_one?: boolean;
  inferred?: boolean;
  same_row?: boolean;
}

export function tablesOf(data: Data): Table[] {
  const hasOneSchema = new Set(data.tables.map(({ schema }) => schema)).size === 1;
  const tables = data.tables.map(
    (table, place): Table => ({
      ...table,
      id: `t${place}`,
      label:
        hasOneSchema || table.schema === "public" ? table.name : `${table.schema}.${table.name}`,
      columns: table.columns.map(([name, type, ...marks]) => {
        return { name, type, marks, isKey: marks.includes("PK") || marks.includes("FK") };
      }),
      isView: table.kind.endsWith("view"),
      relations: [],
    }),
  );
  for (const given of data.relations) {
    const [child, parent] = [tables[given.child], tables[given.parent]];
    if (!child || !parent) continue;
    const relation = { ...given, child, parent };
    for (const table of new Set([child, parent])) table.relations.push(relation);
    for (const [from, to] of relation.on) {
      for (const column of child.columns) column.isKey ||= column.name === from;
      for (const column of parent.columns) column.isKey ||= column.name === to;
    }
  }
  return tables;
}

/** Gives the relations that have both ends among `tables`. */
export function relationsAmong(tables: Table[]): Relation[] {
  const present = new Set(tables);
  return tables.flatMap((table) =>
    table.relations.filter(({ child, parent }) => child === table && present.has(parent)),
  );
}

export function withNeighbours(table: Table): Set<Table> {
  return new Set([table, ...table.relations.flatMap(({ child, parent }) => [child, parent])]);
}

/** Tables that have the text in their name, the shortest first, and then those with such a column. */
export function matching(tables: Table[], text: string): Table[] {
  const has = (name: string): boolean => name.toLowerCase().includes(text);
  const byName = tables.filter(
    ({ schema, name }) => has(`${schema}.${name}`) && (text.includes(".") || has(name)),
  );
  byName.sort((one, other) => one.name.length - other.name.length);
  const others = tables.filter(
    ({ label, columns }) => has(label) || columns.some(({ name }) => has(name)),
  );
  return [...new Set([...byName, ...others])];
}
