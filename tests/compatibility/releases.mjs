// The recordings: one folder for each release, named by its version. Where two share a version, the
// later has its commit after a `+`.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** The oldest first. */
export const RELEASES = readdirSync(import.meta.dirname)
  .filter((name) => /^\d+\./.test(name))
  .sort(new Intl.Collator("en", { numeric: true }).compare);

export const releasePath = (version, file = "") => join(import.meta.dirname, version, file);

export const recording = (version, file) =>
  JSON.parse(readFileSync(releasePath(version, file), "utf8"));

export const fixturePath = (file) => join(import.meta.dirname, "fixtures", file);

/** In the saved ledgers from 0.3.0+427c2f0 on. That release let a name be used for other SQL. */
export const LATER_MIGRATIONS = [
  { name: "tidy", sql: "COMMENT ON TABLE public.orders IS 'What was bought.'" },
  { name: "tidy", sql: "COMMENT ON TABLE public.customers IS 'Who bought it.'" },
  {
    name: "by_day",
    sql: "CREATE INDEX CONCURRENTLY ON public.orders (placed_at)",
    transaction: false,
  },
];
