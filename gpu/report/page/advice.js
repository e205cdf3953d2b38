// The findings of all launches, each once, by what they save in the whole run.
import { callout, caption, stack } from "report/page/pieces/dom.js";
import { findingsList } from "report/page/pieces/findings.js";
import { count, counted } from "report/page/pieces/format.js";
import { goToLaunch } from "./launches.js";

/** @typedef {{finding: Finding, launch: Launch}} Found */

/**
 * A needless transfer's saving is already that of the whole app.
 * @param {Found} found
 */
const times = ({ finding, launch }) =>
  finding.rule === "needless-transfer" ? 1 : launch.times_run;

/** @param {Found} found */
const weight = (found) =>
  found.finding.fault ? Number.MAX_VALUE : found.finding.saving.bytes * times(found);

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
      context: `${launch.kernel}, launch ${launch.number}`,
      times: times({ finding, launch }),
      open: () => goToLaunch(launch.number, finding),
    }));
}

/** @type {View<Report>} */
export const advice = {
  key: "launches",
  id: "advice",
  title: "What to change",
  draw({ launches, left_out, overview }) {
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
      launches.length > 0 &&
        launches.length + left_out < overview.count &&
        caption(
          `This report covers ${count(launches.length + left_out)} of the app's ${some(overview.count)}. Others may behave differently: -k, -s and -c choose them, and record --all keeps every one.`,
        ),
    );
  },
};
