// Reuse distances and miss-rate curves of any cache levels.
import { chart } from "./chart.js";
import { caption, columns, stack } from "./dom.js";
import { bytes, percent } from "./format.js";

/**
 * @param {{name: string, size: number, reuse: Reuse}[]} given
 * @param {string | false} [remark]
 */
export function reuseCharts(given, remark) {
  const levels = given
    .map((level) => ({ ...level, reads: d3.sum(level.reuse.reads) + level.reuse.beyond }))
    .filter(({ reads }) => reads > 0);
  if (levels.length === 0) return null;
  /** @param {"reads" | "misses"} column */
  const series = (column) =>
    levels.map(({ name, reuse, reads }) => ({
      name,
      points: reuse.bytes.map(
        (size, bin) => /** @type {[number, number]} */ ([size, reuse[column][bin] / reads]),
      ),
    }));
  const marks = levels.map(({ name, size }, i) => ({
    x: size,
    label: name,
    series: i,
  }));
  const size = { format: bytes, log: 2 };
  const share = { format: percent, tickFormat: d3.format("~%") };
  const beyond = levels.map(
    ({ name, reuse, reads }) => `${percent(reuse.beyond / reads)} in ${name}`,
  );
  return stack(
    columns(
      chart({
        title: "Reuse distance",
        x: { title: "data used in between, under", ...size },
        y: { title: "share of reads", ...share },
        series: series("reads").map((one) => ({ ...one, style: "both" })),
        marks,
      }),
      chart({
        title: "Miss rate by cache size",
        x: { title: "cache size", ...size },
        y: { title: "reads that miss", ...share, domain: [0, 1] },
        series: series("misses"),
        marks,
      }),
    ),
    caption(
      "These plots are of reads only, so the cold misses of writes are not in them. Dashed lines mark the caches' own sizes. The curves are those of a fully associative LRU cache that gets the same reads as this level. ",
      `First uses, and distances beyond a curve's end, miss at every size: ${beyond.join(", ")}. `,
      remark,
    ),
  );
}
