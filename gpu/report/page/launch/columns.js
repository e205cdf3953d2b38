// Table columns that launches, lines and buffers share.
import { percent, ratio } from "report/page/pieces/format.js";

/** @param {string[]} levels their names */
export function hitColumns(levels) {
  return levels.map((name, i) => ({
    title: `${name} hit`,
    /** @param {{reads?: [number, number][]}} row */
    value: ({ reads }) => (reads?.[i] ? ratio(...reads[i]) : null),
    format: percent,
    hint: "The share of reads that hit",
  }));
}
