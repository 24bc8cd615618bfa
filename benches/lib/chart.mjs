// The chart of docs/performance.md.

const WIDTH = 720;
const BAR_ROOM = 560;
const GROUP_HEIGHT = 66;
const COLOURS = { ours: "#0b6bcb", peer: "#a3abb5" };

/**
 * A pair of bars for each kind of work, scaled to the longer of the two.
 * @param {{work: string, ours: number, peer: number}[]} rows Times in milliseconds.
 * @param {string} peerName
 */
export function barChart(rows, peerName) {
  const height = 44 + rows.length * GROUP_HEIGHT;
  const groups = rows.flatMap((row, index) => {
    const top = 52 + index * GROUP_HEIGHT;
    const bars = /** @type {const} */ (["ours", "peer"]).map((who, line) => {
      const width = Math.round((BAR_ROOM * row[who]) / Math.max(row.ours, row.peer));
      const y = top + 7 + line * 18;
      const label = who === "ours" ? `This server: ${(row.ours / row.peer).toFixed(2)}` : peerName;
      return (
        `<rect x="16" y="${y}" width="${width}" height="15" fill="${COLOURS[who]}"/>` +
        `<text x="${width + 22}" y="${y + 12}">${label}</text>`
      );
    });
    return [`<text x="16" y="${top}">${row.work}</text>`, ...bars];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" font-family="sans-serif" font-size="13" fill="#1f2328">`,
    `<rect width="${WIDTH}" height="${height}" fill="#fff"/>`,
    `<text x="16" y="24" font-size="15" font-weight="bold">Median time of a call, as a share of ${peerName}'s (shorter is better)</text>`,
    ...groups,
    "</svg>\n",
  ].join("\n");
}
