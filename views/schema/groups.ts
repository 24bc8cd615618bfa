// Laid out as one graph, a large schema is a tangle. So it is split into groups of tables that
// belong together, and each is laid out alone.
import { UndirectedGraph } from "graphology";
import louvain from "graphology-communities-louvain";
import { relationsAmong, type Table, undrawnRelations } from "./model.ts";

export interface Group {
  /** The title is empty if the group is the whole diagram. */
  title: string;
  tables: Table[];
  /** Whether the tables go in a grid, because they have no relations to arrange them by. */
  isGrid: boolean;
}

/** Up to this many tables can be read as one graph. */
const MOST_UNGROUPED = 28;
/** A table with this many children, such as a tenant, would pull all groups into one. */
const HUB_CHILDREN = 18;

export function groupsOf(tables: Table[]): Group[] {
  const links = relationsAmong(tables).filter(({ child, parent }) => child !== parent);
  const linked = new Set(links.flatMap(({ child, parent }) => [child, parent]));
  const isLarge = linked.size > MOST_UNGROUPED;
  const childrenOf = (table: Table): number =>
    new Set(links.filter(({ parent }) => parent === table).map(({ child }) => child)).size;
  const hubs = tables.filter((table) => isLarge && childrenOf(table) >= HUB_CHILDREN);

  const graph = new UndirectedGraph();
  for (const { child, parent } of links) {
    if (!hubs.includes(child) && !hubs.includes(parent)) graph.mergeEdge(child.id, parent.id);
  }
  const communities = isLarge ? louvain(graph, { randomWalk: false }) : {};
  const connected = tables.filter(({ id }) => graph.hasNode(id));
  const graphs = [...Map.groupBy(connected, ({ id }) => communities[id]).values()].map(
    (members) => {
      const centre = members.reduce((a, b) => (graph.degree(b.id) > graph.degree(a.id) ? b : a));
      const title = centre.cutLabel?.label ?? centre.label;
      return { title: isLarge ? title : "", tables: members, isGrid: false };
    },
  );

  const rest = tables.filter((table) => !graph.hasNode(table.id) && !hubs.includes(table));
  rest.sort((one, other) => one.label.localeCompare(other.label));
  const grids = Map.groupBy([...hubs, ...rest], (table) => {
    if (rest.length === tables.length) return "";
    if (hubs.includes(table)) return "Referred to by many";
    if (linked.has(table) || undrawnRelations(table) > 0) return "Others";
    return table.isView ? "Views" : "No relation to others";
  });
  return [
    ...graphs,
    ...[...grids].map(([title, members]) => ({ title, tables: members, isGrid: true })),
  ];
}
