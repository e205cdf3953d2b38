// The extended roofline. Each line is named beside the plot, near its height above the run.
import { axis, axisTitle } from "report/page/pieces/axes.js";
import { caption, element, onWidth, panel, shape } from "report/page/pieces/dom.js";
import { significant } from "report/page/pieces/format.js";
import { seriesColour } from "report/page/pieces/legend.js";

const height = 420;
const margin = { top: 12, bottom: 44, left: 62 };
const labelHeight = 19;
const labelsWidth = 400;
const leastWidth = 760;

/**
 * @param {[number, number]} domain
 * @param {number[]} range
 */
function logScale(domain, range) {
  const scale = d3.scaleLog().domain(domain).range(range);
  const [low, high] = domain.map(Math.log10);
  const ticks = d3
    .range(Math.floor(low), Math.ceil(high) + 1)
    .flatMap((power) => (high - low < 3.5 ? [1, 2, 5] : [1]).map((step) => step * 10 ** power))
    .filter((tick) => tick >= domain[0] && tick <= domain[1]);
  return { scale: /** @type {import("report/page/pieces/axes.js").Scale} */ (scale), ticks };
}

/**
 * Moves labels apart, keeping their order and staying above `last`.
 * @param {number[]} wanted rising
 * @param {number} last
 */
function spread(wanted, last) {
  let above = -Infinity;
  return wanted.map((y, i) => {
    const lowest = last - (wanted.length - 1 - i) * labelHeight;
    return (above = Math.min(lowest, Math.max(y, above + labelHeight)));
  });
}

/**
 * @param {RooflinePlot} plot
 * @param {number} width
 */
function picture({ x, y, lines, point }, width) {
  const across = [margin.left, width - labelsWidth];
  const up = [height - margin.bottom, margin.top];
  const xs = logScale(x, across);
  const ys = logScale(y, up);
  const cx = xs.scale(point[0]);
  const svg = shape(
    "svg",
    { width, height, role: "img", "aria-label": "Extended roofline" },
    axis("left", ys.scale, across, ys.ticks, significant),
    axis("bottom", xs.scale, up, xs.ticks, significant),
    axisTitle("flops a byte, over all levels of memory", (across[0] + across[1]) / 2, height - 6),
    axisTitle("flops a cycle", 12, (up[0] + up[1]) / 2, true),
  );
  const heights = [...lines.map((line) => line.height), point[1]];
  const rows = spread(
    heights.map((value) => ys.scale(value)),
    up[0],
  );
  const key = across[1] + 14;
  /** @type {(name: string, i: number) => SVGElement} */
  const label = (name, i) =>
    shape("text", { x: key + 30, y: rows[i] + 4 }, `${significant(heights[i])}  ${name}`);
  lines.forEach(({ name, roof, colour, ends }, i) => {
    const [[x1, y1], [x2, y2]] = ends.map((end) => [xs.scale(end[0]), ys.scale(end[1])]);
    svg.append(
      shape(
        "g",
        { class: roof ? "bound" : "bound dashed", color: seriesColour(colour) },
        shape("title", {}, name),
        shape("line", { x1, y1, x2, y2 }),
        shape("line", { x1: key, x2: key + 24, y1: rows[i], y2: rows[i] }),
        label(name, i),
      ),
    );
  });
  svg.append(
    shape(
      "g",
      { class: "bound measured" },
      shape("circle", { cx, cy: ys.scale(point[1]), r: 5 }),
      shape("circle", { cx: key + 12, cy: rows[lines.length], r: 5 }),
      label("this run", lines.length),
    ),
  );
  return svg;
}

/** @param {RooflinePlot} plot */
export function rooflinePlot(plot) {
  const area = element("div", { class: "chart wide-plot" });
  area.style.height = `${height + 18}px`;
  onWidth(area, (width) => area.replaceChildren(picture(plot, Math.max(width, leastWidth))));
  return panel(area, caption(plot.caption));
}
