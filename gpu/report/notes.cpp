// What a reader must know to trust a figure.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "gpu/report/breakdown.h"

namespace perfcast::report {

using trace::Space;

std::vector<std::string> replay_notes_on(const LaunchReport& launch) {
  if (!launch.launch.local_size_assumed) return {};
  const trace::Range& range = launch.launch.layout.range;
  return {fmt::format(
      "The app left the local size to the driver; {} is assumed. --local-size sets another.",
      size_text(range.local, range.dimensions))};
}

std::vector<std::string> notes_on(const LaunchReport& launch, const Report& report) {
  std::vector<std::string> notes = replay_notes_on(launch);
  if (!launch.simulation || report.counts_only) return notes;
  if (launch.launch.stands_for > 1 && trace::Workload::unpack(launch.launch.workload).approximate) {
    notes.push_back(fmt::format(
        "It stands for {} launches only roughly, since their arguments or data may differ from its "
        "own. `record --all` records each one.",
        base::with_commas(launch.launch.stands_for)));
  }
  const sched::Simulation& simulation = *launch.simulation;
  if (simulation.simulated_groups < simulation.groups) {
    notes.push_back(fmt::format(
        "Every count is an estimate, scaled up from {} of {} work-groups. DRAM traffic can be far "
        "too low.",
        base::with_commas(simulation.simulated_groups), base::with_commas(simulation.groups)));
  }
  if (!simulation.occupancy.too_large.empty()) {
    notes.push_back(
        fmt::format("{} could not run this work-group: {}. Each is simulated alone on an SM.",
                    report.machine.name, simulation.occupancy.too_large));
  }
  const trace::Kernel& kernel = launch.launch.kernel;
  if (std::ranges::any_of(kernel.refs, [&](const trace::Reference& ref) {
        const trace::Site& site = kernel.sites[ref.site];
        return site.op == trace::Op::atomic && site.loop_depth > 0 &&
               kernel.regions[ref.region].affects_accesses;
      })) {
    notes.emplace_back(
        "An atomic in a loop decides addresses or branches. Replay lets a work-item run several "
        "iterations in a row, "
        "where a warp's lanes would take turns, so what depends on its results may coalesce better "
        "on a GPU.");
  }
  const Counts total = Breakdown(launch).total;
  const auto uses = [&](Space space) {
    return total.of(space, trace::Op::load).accesses + total.of(space, trace::Op::store).accesses >
           0;
  };
  if (uses(Space::constant))
    notes.emplace_back("Constant loads are counted, but their cache is not simulated.");
  if (uses(Space::private_memory))
    notes.emplace_back(
        "Private accesses with a run-time index are counted, but not sent to the caches.");
  if (uses(Space::image)) {
    notes.push_back(fmt::format("An image is modelled as an array of rows, reached {} L1.",
                                report.machine.images_use_l1 ? "through" : "past"));
  }
  return notes;
}

std::vector<std::string> input_notes_on(const Report& report) {
  std::vector<std::string> notes = report.problems;
  notes.insert(notes.end(), report.notes.begin(), report.notes.end());
  return notes;
}

std::vector<std::string> notes_on(const Report& report) {
  std::vector<std::string> notes = input_notes_on(report);
  if (report.counts_only) return notes;
  const machines::Gpu& machine = report.machine;
  std::set<std::string> others;
  for (const LaunchReport& launch : report.launches) {
    const trace::Device& device = launch.launch.device;
    if (device.name.empty() || device.posed_as == machine.name ||
        device.name == machine.identity.device)
      continue;
    others.insert(device.posed_as.empty()
                      ? device.name
                      : fmt::format("{} (posing as {})", device.name, device.posed_as));
  }
  for (const std::string& device : others) {
    notes.push_back(
        fmt::format("The app ran on {}, not on {}. If it chooses its kernels by device, record it "
                    "with --as {}.",
                    device, machine.name, machine.name));
  }
  return notes;
}

}  // namespace perfcast::report
