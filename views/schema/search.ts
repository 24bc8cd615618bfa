// Finds tables and columns by name, bare or qualified, as in `status` and `invoices.status`.
import { counted } from "../shared/dom.ts";
import type { Column, Data, Table } from "./model.ts";

/** The tables that were found, with the best first, and the columns that were found in each. */
export type Found = Map<Table, Column[]>;

/** Gives nothing if no name has been typed. */
export function search(tables: Table[], typed: string): Found | undefined {
  const text = typed.replaceAll('"', "").trim().toLowerCase();
  if (!text) return undefined;
  const plain = (name: string): string => name.replaceAll('"', "").toLowerCase();
  const dot = text.lastIndexOf(".");
  const [qualifier, last] = [text.slice(0, dot), text.slice(dot + 1)];

  const matches = tables.map((table) => {
    const path = plain(`${table.schema}.${table.name}`);
    const isQualifier = dot > 0 && `.${path}`.endsWith(`.${qualifier}`);
    const columns = table.columns.filter(
      ({ name }) => plain(name).includes(text) || (isQualifier && plain(name).includes(last)),
    );
    const isNamed = (dot < 0 ? plain(table.name) : path).includes(text);
    const isExact = columns.some(({ name }) => plain(name) === last);
    // Tables that have the text in their name come first, from the shortest name on.
    const rank = isNamed ? table.name.length : isExact ? 100 : 101;
    const isFound = isNamed || columns.length > 0 || plain(table.label).includes(text);
    return { table, columns, rank, isFound };
  });
  const found = matches.filter(({ isFound }) => isFound).sort((a, b) => a.rank - b.rank);
  return new Map(found.map(({ table, columns }) => [table, columns]));
}

/** Says how many tables were found, and what could not be searched. */
export function summaryOf(found: Found | undefined, { tables, table_total }: Data): string {
  if (!found) return "";
  const columns = tables.reduce((sum, { more_columns = 0 }) => sum + more_columns, 0);
  const hasOthers = tables.some((one) => one.named || one.more_parents || one.more_children);
  const unsearched = [
    table_total > tables.length
      ? counted(table_total - tables.length, "table")
      : hasOthers && "tables outside this diagram",
    columns > 0 && counted(columns, "column"),
  ].filter(Boolean);
  const count = `${found.size || "None"} found`;
  return unsearched.length > 0 ? `${count}. Not searched: ${unsearched.join(" and ")}.` : count;
}
