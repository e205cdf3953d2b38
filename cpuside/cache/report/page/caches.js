// Host code in the CPU's caches.
import { caption, stack } from "report/page/pieces/dom.js";
import { counted } from "report/page/pieces/format.js";
import { cacheTable, memoryChart } from "report/page/pieces/memory.js";
import { reuseCharts } from "report/page/pieces/reuse.js";

/** @param {Host} host */
const levelsOf = (host) =>
  Object.entries(host.machine.levels).map(([name, level]) => ({
    ...level,
    name,
    unit: level.line,
    counts: host.levels[name],
  }));

/** @type {View<ShownHost>} */
export const memory = {
  key: "levels",
  id: "host-memory",
  title: "Memory",
  draw(host) {
    const levels = levelsOf(host);
    const facts = [counted(host.total.loads, "load"), counted(host.total.stores, "store")];
    const own = levels.filter(({ shared }) => !shared).map(({ name }) => name);
    return stack(
      memoryChart({ name: "Threads", facts, bytes: host.asked_bytes }, levels, host.dram),
      caption(
        "The first arrows are the bytes that the code uses, and the others whole lines. ",
        own.length > 0 && `Each thread has its own ${own.join(" and ")}. `,
        ...levels.map(
          ({ name, prefetch, counts }) =>
            prefetch !== "none" &&
            `${name}'s ${prefetch} prefetcher brought ${counted(counts.prefetches ?? 0, "line")}. `,
        ),
      ),
      cacheTable(levels),
    );
  },
};

/** @type {View<ShownHost>} */
export const reuse = {
  key: "reuse",
  id: "host-reuse",
  title: "Reuse",
  draw: (host) =>
    reuseCharts(
      levelsOf(host).flatMap((level) =>
        host.reuse[level.name] ? { ...level, reuse: host.reuse[level.name] } : [],
      ),
    ),
};
