// The tool's result as a tree, and its figures as text.
import type { Result } from "../shared/view.ts";

export interface Data extends Result {
  total_cost: number;
  estimated_rows: number;
  analyzed: boolean;
  timed_out: boolean;
  execution_ms?: number;
  planning_ms?: number | null;
  actual_rows?: number;
  /** Each warning belongs to the finding at the same index. */
  warnings: string[];
  findings: { node_id: number }[];
  hypothetical_indexes?: { sql: string; used: boolean }[];
  /** Each node comes before the nodes below it. */
  nodes: Entry[];
}

interface Entry {
  id: number;
  parent: number | null;
  label: string;
  subplan?: string;
  relation?: string;
  conditions: string[];
  details?: string[];
  estimated_rows: number;
  own_cost: number;
  total_cost: number;
  actual_rows?: number;
  may_stop_early?: boolean;
  loops?: number;
  own_ms?: number;
  total_ms?: number;
  buffers?: Record<string, number>;
  left_out: number;
}

export interface Step extends Entry {
  above: Step | undefined;
  below: Step[];
  depth: number;
  warnings: string[];
}

export type Measure = "time" | "cost";

/** From this factor on, an estimate is marked as off. */
const FAR = 10;

export function stepsOf({ nodes, findings, warnings }: Data): Step[] {
  const steps = new Map<number | null, Step>();
  for (const node of nodes) {
    const above = steps.get(node.parent);
    const step = { ...node, above, below: [], depth: above ? above.depth + 1 : 0, warnings: [] };
    above?.below.push(step);
    steps.set(node.id, step);
  }
  for (const [place, warning] of warnings.entries()) {
    (steps.get(findings[place]?.node_id ?? 0) ?? steps.get(0))?.warnings.push(warning);
  }
  return [...steps.values()];
}

export function weightOf(step: Step, measure: Measure): { own: number; total: number } {
  return measure === "time"
    ? { own: step.own_ms ?? 0, total: step.total_ms ?? 0 }
    : { own: step.own_cost, total: step.total_cost };
}

/** Gives a text such as `40× more`, if the rows were far from the estimate. */
export function surprise(step: Step): string | undefined {
  const { actual_rows = 0, estimated_rows, loops, may_stop_early } = step;
  const ratio = Math.max(actual_rows, 1) / Math.max(estimated_rows, 1);
  if (!loops || may_stop_early || (ratio < FAR && ratio > 1 / FAR)) return undefined;
  return ratio > 1
    ? `${rounded(Math.round(ratio))}× more`
    : `${rounded(Math.round(1 / ratio))}× fewer`;
}

export function rounded(number: number): string {
  const notation = number >= 1e15 ? "scientific" : number >= 100_000 ? "compact" : "standard";
  const digits =
    number >= 100 && number < 100_000
      ? { maximumFractionDigits: 0 }
      : { maximumSignificantDigits: 3 };
  return number.toLocaleString("en", { notation, ...digits });
}

export function exact(number: number): string {
  return number.toLocaleString("en", { maximumFractionDigits: 3 });
}

export function duration(ms: number): string {
  return ms < 1000 ? `${rounded(ms)} ms` : `${rounded(ms / 1000)} s`;
}
