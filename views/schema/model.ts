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
    /** How many of the table's keys lead to a table that is not in the diagram. */
    more_parents?: number;
    /** How many keys from such tables lead to this one. */
    more_children?: number;
  }[];
  relations: (Omit<Relation, "child" | "parent"> & { child: number; parent: number })[];
  table_total: number;
}

export type Detail = "names" | "keys" | "all";

export interface Table extends Omit<Data["tables"][number], "columns"> {
  id: string;
  /** The table's name, with its schema unless that is the only or the usual one. */
  label: string;
  /** The label as it fits a box, in the type of each heading. */
  cutLabel?: { label: string; title: string };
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

export function undrawnRelations({ more_parents = 0, more_children = 0 }: Table): number {
  return more_parents + more_children;
}

/**
 * Gives the pair of columns at which a key's line is drawn. Of `(tenant_id, from_account)`, that is
 * the column which the fewest of the table's other keys have too, or the last of those.
 */
export function tellingPair({ child, on }: Relation): [child?: string, parent?: string] {
  const keys = child.relations.filter((key) => key.child === child);
  const uses = ([column]: [string, string]): number =>
    keys.filter((key) => key.on.some(([other]) => other === column)).length;
  return on.toReversed().sort((one, other) => uses(one) - uses(other))[0] ?? [];
}
