#include "gpu/report/notes.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "gpu/advice/helpers.h"
#include "gpu/pipeline/targets.h"
#include "gpu/report/breakdown.h"
#include "gpu/report/intervals.h"

namespace perfcast::gpu {
namespace {

using trace::Space;
using Reason = trace::Unrepresented::Reason;

std::string sentence_for(const trace::Unrepresented& left) {
  const std::string launches =
      fmt::format("{} launch{} of {}", base::with_commas(left.launches),
                  left.launches == 1 ? "" : "es", base::printable(left.kernel));
  if (left.kernel.starts_with('('))
    return fmt::format("This result leaves out {}, since perfcast cannot record such commands.",
                       launches);
  return fmt::format(
      "This result leaves out {} that {}; record with --all, or choose launches with -k, -s and "
      "-c.",
      launches,
      left.reason == Reason::slower ? "took far longer than those recorded with the same arguments"
      : left.reason == Reason::faster
          ? "took far less time than those recorded with the same arguments"
          : "no recorded launch represents");
}

void add_unused_options(std::vector<std::string>& notes, const Request& request) {
  if (request.jobs || !request.launcher.empty())
    notes.emplace_back("--jobs and --launcher are for kernels; host code was simulated here.");
  const Selection& selection = request.selection;
  if (!selection.kernel.empty() || selection.skip > 0 || selection.count ||
      request.simulation.sample < 1 || request.simulation.order != sched::Options().order) {
    notes.emplace_back(
        "-k, -s, -c, --sample and --order are for kernels, and changed nothing here. `perfcast cc "
        "--function` narrows what is traced of host code.");
  }
}

// Returns whether there is one.
bool add_failed_build(std::vector<std::string>& notes, const Result& result) {
  const auto failed = std::ranges::find_if(
      result.events, [](const trace::Event& event) { return !event.failure.empty(); });
  if (failed == result.events.end()) return false;
  std::string& note = notes.emplace_back(fmt::format(
      "One of the app's programs failed to build ({}).", base::printable(failed->failure)));
  if (failed->emulated_machine.empty()) return true;
  note += fmt::format(
      " Under --as {}, the app may have chosen code for that vendor, such as inline PTX assembly, "
      "which "
      "the real device cannot compile. Turn that code off in the app, or record without --as.",
      base::printable(failed->emulated_machine));
  return true;
}

// Code that a vendor's path leaves without barriers needs the lockstep of that vendor's warps.
void add_lockstep_note(std::vector<std::string>& notes, const Result& result) {
  for (const LaunchResult& launch : result.gpus[0].launches) {
    const std::string& machine = launch.launch.device.emulated_machine;
    if (machine.empty() ||
        std::ranges::count(launch.advice, &rules::local_race, &Finding::rule) == 0)
      continue;
    notes.push_back(
        fmt::format("The app's results may be wrong. Under --as {} it ran {} on {}, whose "
                    "work-items are not in lockstep, "
                    "and that kernel shares local memory without a barrier. Add the barrier, or "
                    "record without --as.",
                    machine, launch.launch.kernel.name, launch.launch.device.name));
    return;
  }
}

void add_recording_notes(std::vector<std::string>& notes, const Result& result) {
  const bool failed_build = add_failed_build(notes, result);
  add_lockstep_note(notes, result);
  if (result.gpus[0].launches.empty() && !result.launch_totals.empty()) {
    notes.emplace_back("No launch was recorded in full; check record's -k, -s and -c.");
  } else if (result.gpus[0].launches.empty() && !failed_build) {
    notes.push_back(fmt::format(
        "The recording holds no launch: the app ran no OpenCL kernel that perfcast could see. "
        "Build a CUDA or HIP app with `perfcast cc --for gpu`. {}",
        result.request.replay_only
            ? "Host code and MPI times are for `perfcast report`."
            : "To trace host code, build the app with `perfcast cc --for cache`."));
  }
  if (std::ranges::any_of(result.events, [](const trace::Event& event) {
        return event.number == 0 && event.kind == trace::Event::Kind::write && event.size >= 4096;
      })) {
    notes.emplace_back(
        "The recording is too old to tell which transfers are needless; record again for that "
        "advice.");
  }
  if (!result.not_in_source.empty()) {
    notes.push_back(fmt::format("These kernels are left out, because {} does not have them: {}.",
                                result.request.edits.source,
                                fmt::join(result.not_in_source, ", ")));
  }
  if (result.request.edits.any()) {
    notes.emplace_back(
        "The kernels were changed for this run, and checked against the outputs of the recorded "
        "ones.");
  }
  for (const trace::Unrepresented& left : result.unrepresented) {
    if (left.reason != Reason::not_chosen && !left.leaves_result_partial)
      notes.push_back(sentence_for(left));
  }
}

void add_code_notes(std::vector<std::string>& notes, const LaunchResult& launch,
                    const MachineResult& gpu) {
  const trace::Code& code = launch.launch.kernel.code;
  const std::string& name = gpu.machine.name;
  if (launch.timing->spill_bytes > 0) {
    notes.push_back(fmt::format(
        "Register spills: a work-item has {} registers, and about {} of its values go to memory. "
        "The time includes that, and the counts do not.",
        launch.simulation->occupancy.registers, base::format_bytes(launch.timing->spill_bytes)));
  }
  if (code.registers == 0) {
    notes.emplace_back(
        "The trace file is too old to describe the kernel's instructions, so the time is rough. "
        "Report on the recording, or write the trace again.");
  } else if (code.instruction_set != target_of(gpu.machine).instruction_set) {
    notes.push_back(
        fmt::format("The trace file holds code for another vendor's GPU. Report on the recording "
                    "to get that of {}.",
                    name));
  }
  if (!code.vendor_failure.empty()) {
    notes.push_back(
        fmt::format("The source has code of its own for a GPU such as {}, but the general code was "
                    "analysed, because {}.",
                    name, code.vendor_failure));
  } else if (code.vendor_macros && launch.launch.verdict.status == trace::Status::differs) {
    notes.push_back(
        fmt::format("The source has code of its own for a GPU such as {}, which was analysed. The "
                    "app may have run other code.",
                    name));
  }
}

}  // namespace

std::string refusal_cause(const LaunchResult& launch, const machines::Gpu& machine) {
  const sched::Occupancy& occupancy = launch.simulation->occupancy;
  const trace::LaunchLayout& layout = launch.launch.layout;
  switch (occupancy.too_large) {
    case sched::TooLarge::work_items:
      return fmt::format("it has {} work-items, and at most {} are allowed", layout.lanes(),
                         machine.max_group_size);
    case sched::TooLarge::unannounced:
      if (const uint32_t most = launch.launch.kernel.max_group_size)
        return fmt::format("it has {} work-items, and its __launch_bounds__ allow {}",
                           layout.lanes(), most);
      return fmt::format(
          "it has {} work-items, and the driver allows {} unless the kernel has "
          "reqd_work_group_size",
          layout.lanes(), machine.default_group_size);
    case sched::TooLarge::local_memory:
      return fmt::format("it has {} of local memory, and a work-group may have {}",
                         base::format_bytes(layout.local_bytes),
                         base::format_bytes(machine.identity.local_per_group));
    default: return fmt::format("it needs more {} than an SM has", name_of(occupancy.limited_by));
  }
}

std::vector<std::string> replay_notes_on(const LaunchResult& launch) {
  if (!launch.launch.local_size_assumed) return {};
  const trace::Range& range = launch.launch.layout.range;
  const std::string size = size_text(range.local, range.dimensions);
  if (launch.launch.device.name.empty())
    return {fmt::format("A local size of {} is assumed. --local sets another.", size)};
  return {fmt::format(
      "The app left the local size to the driver; {} is assumed. --local-size sets another.",
      size)};
}

std::vector<std::string> notes_on(const LaunchResult& launch, const MachineResult& gpu) {
  std::vector<std::string> notes = replay_notes_on(launch);
  if (!launch.simulation || gpu.counts_only) return notes;
  if (launch.launch.stands_for > 1 && trace::Workload::unpack(launch.launch.workload).approximate) {
    notes.push_back(
        fmt::format("It represents {} launches only roughly, since their arguments or data may "
                    "differ from its own. `record --all` records each one.",
                    base::with_commas(launch.launch.stands_for)));
  }
  const sched::Simulation& simulation = *launch.simulation;
  if (launch.is_estimated()) notes.push_back(Intervals(launch).sentence(gpu.machine));
  if (const sched::TooLarge cause = simulation.occupancy.too_large; cause != sched::TooLarge::no) {
    const bool fits =
        cause == sched::TooLarge::unannounced || cause == sched::TooLarge::local_memory;
    notes.push_back(fmt::format("{} could not run this work-group: {}.{}", gpu.machine.name,
                                refusal_cause(launch, gpu.machine),
                                fits ? "" : " Each work-group is simulated alone on an SM."));
  }
  add_code_notes(notes, launch, gpu);
  const trace::Kernel& kernel = launch.launch.kernel;
  if (std::ranges::any_of(kernel.refs, [&](const trace::Reference& ref) {
        const trace::Site& site = kernel.sites[ref.site];
        return site.op == trace::Op::atomic && site.loop_depth > 0 &&
               kernel.regions[ref.region].affects_accesses;
      })) {
    notes.emplace_back(
        "An atomic in a loop decides addresses or branches. Replay lets a work-item run several "
        "iterations in a row, where a warp's lanes would take turns, so what depends on its "
        "results may coalesce better on a GPU.");
  }
  const Counts total = Breakdown(launch).total;
  if (total.of(Space::image, trace::Op::load).accesses +
          total.of(Space::image, trace::Op::store).accesses >
      0) {
    notes.push_back(fmt::format("An image is modelled as an array of rows, reached {} L1.",
                                gpu.machine.images_use_l1 ? "through" : "past"));
  }
  return notes;
}

std::vector<std::string> problems_of(std::vector<std::string> damage,
                                     const std::vector<trace::Unrepresented>& unrepresented) {
  for (const trace::Unrepresented& left : unrepresented) {
    if (left.reason != Reason::not_chosen && left.leaves_result_partial)
      damage.push_back(sentence_for(left));
  }
  return damage;
}

std::vector<std::string> input_notes_on(const Result& result) {
  std::vector<std::string> notes = problems_of(result.damage, result.unrepresented);
  if (result.gpus.empty()) {
    add_unused_options(notes, result.request);
  } else if (result.request.call) {
    for (const std::string& buffer : result.steering_zeros) {
      notes.push_back(
          fmt::format("The values in {} decide addresses or branches, and are all zero. Give it a "
                      "FILL of random or iota, or real data with @FILE.npy.",
                      buffer));
    }
  } else if (!result.from_trace_file) {
    add_recording_notes(notes, result);
  } else {
    for (const LaunchResult& launch : result.gpus[0].launches) {
      if (!launch.launch.groups_interact) continue;
      notes.push_back(
          fmt::format("The work-groups of launch {} can affect each other, and were stored one "
                      "after another; its recording may give other counts.",
                      launch.launch.number));
    }
  }
  return notes;
}

std::vector<std::string> notes_on(const MachineResult& gpu, const Result& result) {
  std::vector<std::string> notes = input_notes_on(result);
  if (gpu.counts_only) return notes;
  const machines::Gpu& machine = gpu.machine;
  std::set<std::string> others;
  for (const LaunchResult& launch : gpu.launches) {
    const trace::Device& device = launch.launch.device;
    if (device.name.empty() || device.emulated_machine == machine.name ||
        device.name == machine.identity.device)
      continue;
    others.insert(device.emulated_machine.empty()
                      ? device.name
                      : fmt::format("{} (posing as {})", device.name, device.emulated_machine));
  }
  for (const std::string& device : others) {
    notes.push_back(
        fmt::format("The app ran on {}, not on {}. If it chooses its kernels by device, record it "
                    "with --as {}.",
                    device, machine.name, machine.name));
  }
  return notes;
}

std::string launch_tag(const LaunchResult& launch) {
  std::string tag = fmt::format("launch {}", launch.launch.number);
  const trace::Status status = launch.launch.verdict.status;
  if (launch.is_estimated()) return tag + ", estimated";
  return status == trace::Status::verified ? tag : tag + ", " + name_of(status);
}

std::string caveats_on(const LaunchResult& launch, const MachineResult& gpu) {
  std::vector<std::string> notes = notes_on(launch, gpu);
  const std::string& reason = launch.launch.verdict.reason;
  if (!reason.empty()) notes.insert(notes.begin(), reason.ends_with('.') ? reason : reason + ".");
  return fmt::format("{}", fmt::join(notes, " "));
}

}  // namespace perfcast::gpu
