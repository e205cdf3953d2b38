// The findings of all launches, each once, by what they save in the whole run.
import { callout, stack } from "../pieces/dom.js";
import { findingsList } from "../pieces/findings.js";
import { counted } from "../pieces/format.js";
import { goToLaunch } from "./launches.js";

/**
 * Faults come first. A needless transfer's saving is already that of the whole app.
 * @param {{finding: Finding, launch: Launch}} found
 */
function weight({ finding, launch }) {
  if (finding.fault) return Number.MAX_VALUE;
  return finding.saving.bytes * (finding.rule === "needless-transfer" ? 1 : launch.times_run);
}

/** @param {Launch[]} launches */
function entries(launches) {
  const seen = new Set();
  return launches
    .flatMap((launch) => launch.advice.map((finding) => ({ finding, launch })))
    .sort((a, b) => weight(b) - weight(a))
    .filter(({ finding: { rule, file, line, buffer }, launch }) => {
      const key = JSON.stringify([launch.kernel, rule, file, line, buffer]);
      return !seen.has(key) && seen.add(key);
    })
    .map(({ finding, launch }) => ({
      finding,
      context:
        `${launch.kernel}, launch ${launch.number}` +
        (launch.times_run > 1 ? `, one of ${counted(launch.times_run, "launch", "launches")}` : ""),
      open: () => goToLaunch(launch.number, finding),
    }));
}

/** @type {View<Report>} */
export const advice = {
  key: "launches",
  id: "advice",
  title: "What to change",
  draw({ launches, left_out }) {
    const simulated = launches.filter((launch) => launch.total).length;
    /** @type {(value: number) => string} */
    const some = (value) => counted(value, "launch", "launches");
    const found = entries(launches);
    return stack(
      launches.length + left_out === 0 &&
        callout(
          "note",
          "There is no launch to explain. The app launched no kernel, or -k, -s and -c chose none.",
        ),
      simulated < launches.length &&
        callout(
          "note",
          `${some(launches.length - simulated)} could not be simulated, and got no advice. Each says why, below.`,
        ),
      found.length > 0 && findingsList(found),
      found.length === 0 &&
        simulated > 0 &&
        callout("good", `No rule found anything to change in ${some(simulated)}.`),
    );
  },
};
