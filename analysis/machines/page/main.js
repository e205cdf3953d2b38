// The machines that `perfcast machines` lists.
import { caption, element, stack } from "report/page/pieces/dom.js";
import { bytes, count } from "report/page/pieces/format.js";
import { machinePanel } from "report/page/pieces/machine.js";
import { showPage } from "report/page/shell.js";

/** @param {ListedMachine} machine */
function description(machine) {
  if (machine.kind === "gpu") {
    return machinePanel(machine, `: ${machine.sms} SMs, with warps of ${machine.warp_width}.`, [
      { title: "sector", value: ([, level]) => level.sector, format: bytes },
    ]);
  }
  if (machine.kind === "cpu") {
    return machinePanel(machine, `: DRAM's latency is ${machine.dram_latency} cycles.`, [
      { title: "latency", value: ([, level]) => level.latency, format: count },
    ]);
  }
  const { title, changes, network, node, sources, validation } = machine;
  return stack(
    element(
      "p",
      {},
      element("strong", {}, title),
      changes.length > 0 && `, changed by ${changes.join(" ")}`,
      `: between nodes ${network.latency_us} µs and ${network.gb_per_second} GB/s; ` +
        `within one ${node.latency_us} µs and ${node.gb_per_second} GB/s. Ranks on a node: ${node.ranks}.`,
    ),
    caption(`Figures from ${sources}; ${validation}.`),
  );
}

/** @type {View<{machines: ListedMachine[]}>} */
const machines = {
  key: "machines",
  id: "machines",
  title: "Descriptions",
  draw: (data) =>
    stack(...data.machines.flatMap((one) => [element("h3", {}, one.name), description(one)])),
};

showPage([machines]);
