// The machine that was simulated, and what was assumed.
import { caption, element, stack } from "../pieces/dom.js";
import { bytes, count } from "../pieces/format.js";
import { table } from "../pieces/table.js";

/** @type {View<Report>} */
export const model = {
  key: "registers",
  id: "model",
  title: "Model",
  draw({ machine, order, registers, warm, replay_device, tolerance }) {
    const changed = machine.changes.length > 0;
    return stack(
      element(
        "p",
        {},
        element("strong", {}, machine.title),
        changed && `, changed by ${machine.changes.join(" ")}`,
        `: ${machine.sms} SMs, with warps of ${machine.warp_width}. Order: ${order}. `,
        `Assumed: ${registers} registers a work-item; shared caches ${warm ? "start as the app left them" : "start empty"}.`,
      ),
      table(
        [
          { title: "cache", value: ([name]) => name },
          { title: "replacement", value: ([, level]) => level.policy },
          { title: "writes", value: ([, level]) => level.write },
          { title: "size", value: ([, level]) => level.size, format: bytes },
          { title: "sets", value: ([, level]) => level.sets, format: count },
          { title: "ways", value: ([, level]) => level.ways, format: count },
          { title: "line", value: ([, level]) => level.line, format: bytes },
          { title: "sector", value: ([, level]) => level.sector, format: bytes },
        ],
        Object.entries(machine.levels),
      ),
      caption(
        `Figures from ${machine.sources}; ${changed ? "without the changes, " : ""}${machine.validation}. `,
        replay_device && `Replayed on ${replay_device}, with a tolerance of ${tolerance}.`,
      ),
    );
  },
};
