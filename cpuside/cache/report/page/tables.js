// Host code by object, function, process and thread, and what was not traced.
import { caption, stack } from "report/page/pieces/dom.js";
import { bytes, place } from "report/page/pieces/format.js";
import { table } from "report/page/pieces/table.js";
import { trafficColumns } from "./columns.js";
import { placeLink } from "./source.js";

/** @type {View<ShownHost>} */
export const objects = {
  key: "objects",
  id: "host-objects",
  title: "Objects",
  draw(host) {
    if (host.objects.every(({ kind }) => kind === "other")) return null;
    return table(
      [
        { title: "name", value: (row) => row.name || "(unnamed)" },
        {
          title: "from",
          value: (row) => (row.file ? place(row) : row.kind),
          cell: (row) => (row.file ? placeLink(host, row) : row.kind),
        },
        { title: "size", value: (row) => row.bytes || null, format: bytes },
        ...trafficColumns(host.machine),
      ],
      host.objects,
    );
  },
};

/**
 * @param {"functions" | "processes" | "threads"} key
 * @param {string} title
 * @param {(host: Host) => number} [fewest] with no more rows than this, it would say nothing new
 * @returns {View<ShownHost>}
 */
const byName = (key, title, fewest = () => 1) => ({
  key,
  id: `host-${key}`,
  title,
  draw: (host) =>
    host[key].length > fewest(host)
      ? table(
          [
            { title: "name", value: (row) => row.name || "(none)" },
            ...trafficColumns(host.machine),
          ],
          host[key],
        )
      : null,
});

export const functions = byName("functions", "Functions");
export const processes = byName("processes", "Processes");
export const threads = byName("threads", "Threads", (host) => host.processes.length);

/** @type {View<ShownHost>} */
export const untraced = {
  key: "untraced",
  id: "host-untraced",
  title: "Not traced",
  draw: (host) =>
    host.untraced.length > 0
      ? stack(
          table(
            [
              {
                title: "where",
                value: place,
                cell: (row) => (row.line > 0 ? placeLink(host, row) : `all of ${row.file}`),
              },
              { title: "function", value: (row) => row.function },
              { title: "reason", value: (row) => row.reason },
            ],
            host.untraced,
          ),
          caption("These may access memory, and are in none of the counts."),
        )
      : null,
};
