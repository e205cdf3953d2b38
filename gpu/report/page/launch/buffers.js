// A row for each buffer or array, under its name in the kernel.
import { caption, stack } from "report/page/pieces/dom.js";
import { bytes, count, decimal, ratio } from "report/page/pieces/format.js";
import { table } from "report/page/pieces/table.js";
import { hitColumns } from "./columns.js";

/** @type {View<ShownLaunch>} */
export const buffers = {
  key: "buffers",
  id: "buffers",
  title: "Buffers",
  draw: (launch) =>
    stack(
      table(
        [
          { title: "name", value: (row) => row.name },
          { title: "space", value: (row) => row.space },
          { title: "size", value: (row) => row.bytes, format: bytes },
          { title: "loads", value: (row) => row.accesses[0], format: count },
          { title: "stores", value: (row) => row.accesses[1], format: count },
          { title: "atomics", value: (row) => row.accesses[2], format: count },
          {
            title: "per request",
            value: (row) => ratio(row.cost, row.requests) || null,
            format: decimal,
          },
          {
            title: "ideal",
            value: (row) => ratio(row.ideal, row.requests) || null,
            format: decimal,
          },
          { title: "wasted", value: (row) => row.wasted, format: bytes },
          ...hitColumns(Object.keys(launch.levels)),
          { title: "DRAM", value: (row) => row.dram, format: bytes },
        ],
        launch.buffers,
      ),
      caption(
        "A request is one warp's execution of one instruction. It takes sectors of global memory, or wavefronts of ",
        "local memory; the ideal is what the same bytes would take if packed and aligned.",
      ),
    ),
};
