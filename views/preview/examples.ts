// The arguments that the preview starts with for each tool, by the tool's name without its prefix.

export type Examples = Record<string, { query?: string; [name: string]: unknown }>;

export const ON_THE_DEMO: Examples = {
  show_schema: { schema: "public" },
  chart_query: {
    query: `SELECT date_trunc('month', paid_at)::date AS month,
  method,
  round(sum(amount_cents) / 100.0, 2) AS revenue
FROM payments
GROUP BY 1, 2
ORDER BY 1, 2`,
    title: "Revenue by month and payment method",
  },
  explain_query: {
    query: `SELECT later.place, count(*)
FROM parcel_scans scan
JOIN parcel_scans later USING (tracking_code)
WHERE scan.scanned_at::date = current_date - 30
  AND later.scanned_at > scan.scanned_at
GROUP BY 1
ORDER BY 2 DESC`,
    analyze: true,
  },
};

const LARGEST_TABLES = `SELECT relname, n_live_tup AS estimated_rows
FROM pg_stat_user_tables
ORDER BY 2 DESC
LIMIT 15`;

export const ON_ANY_DATABASE: Examples = {
  chart_query: { query: LARGEST_TABLES, title: "The largest tables" },
  explain_query: { query: LARGEST_TABLES, analyze: true },
};
