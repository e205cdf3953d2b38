// Axes with grid lines, for any chart.
import { shape } from "./dom.js";

/**
 * d3's own type allows for the undefined that it gives for NaN.
 * @typedef {((value: number) => number) & d3.ScaleContinuousNumeric<number, number>} Scale
 */

/**
 * @param {"left" | "bottom"} side
 * @param {Scale} scale
 * @param {number[]} across where the grid lines begin, at the axis, and where they end
 * @param {number[]} ticks
 * @param {(value: number) => string} format
 */
export function axis(side, scale, [begin, end], ticks, format) {
  const left = side === "left";
  const node = shape("g", {
    class: `axis ${side}`,
    transform: left ? `translate(${begin},0)` : `translate(0,${begin})`,
  });
  const draw = (left ? d3.axisLeft(scale) : d3.axisBottom(scale))
    .tickValues(ticks)
    .tickFormat((value) => format(Number(value)))
    .tickSizeInner(-Math.abs(end - begin))
    .tickSizeOuter(0)
    .tickPadding(7);
  draw(d3.select(node));
  return node;
}

/**
 * @param {string} text
 * @param {number} x of its middle
 * @param {number} y
 */
export function axisTitle(text, x, y, upright = false) {
  const transform = `translate(${x},${y}) rotate(${upright ? -90 : 0})`;
  return shape("text", { class: "axis-title", transform }, text);
}
