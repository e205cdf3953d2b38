#include "cpuside/blocks/suite/suite_run.h"

#include <fcntl.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>

#include "base/dependencies.h"
#include "base/hash.h"
#include "base/json.h"

namespace perfcast::blocks {

// These names and keys are the stored format.
NLOHMANN_JSON_SERIALIZE_ENUM(RunStatus, {{RunStatus::not_run, ""},
                                         {RunStatus::ok, "ok"},
                                         {RunStatus::build_failed, "build failed"},
                                         {RunStatus::run_failed, "run failed"}})
#define PERFCAST_STORED NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT
PERFCAST_STORED(BlockInstruction, address, size, text, file, line, samples)
PERFCAST_STORED(Caller, object, function, share)
PERFCAST_STORED(Block, object, function, isa, address, hex, instructions, ends_in_control_flow,
                samples, weight, mix, cycles, no_cycles, callers)
PERFCAST_STORED(Unattributed, object, reason, samples, weight)
PERFCAST_STORED(Profile, method, event, samples, cpus, blocks, unattributed, notes)
PERFCAST_STORED(Outcome, format, key, status, detail, seconds, profile)

namespace {

namespace fs = std::filesystem;

// Gives the command to `start`, which runs it. Throws base::Error if it fails.
void run_command(const SuiteCommand& step, const Combination& combination,
                 const std::function<base::ExitStatus(const base::Command&)>& start) {
  base::Command command{expand_patterns(step, combination.directory), combination.environment};
  const base::Descriptor input =
      base::open_file(step.input.empty() ? "/dev/null" : step.input, O_RDONLY);
  command.descriptors[0] = input.get();
  const base::ExitStatus status = start(command);
  base::require(status.ok(), "{}: {}", status.describe(), fmt::join(command.argv, " "));
}

void append(Samples more, Samples& all) {
  for (Sample& sample : more.samples) {
    for (CodeLocation& place : sample.stack) place.object += all.objects.size();
    all.samples.push_back(std::move(sample));
  }
  all.objects.insert(all.objects.end(), more.objects.begin(), more.objects.end());
  for (const std::string& note : more.notes) {
    if (std::ranges::count(all.notes, note) == 0) all.notes.push_back(note);
  }
  all.method = more.method;
  all.event = more.event;
}

std::string key_of(const Combination& combination, const Request& request) {
  const SamplingOptions& options = request.sampling;
  std::string all = fmt::format("{} {} {} {} {} {} {} {:?}", static_cast<int>(options.method),
                                options.event, options.frequency, options.period, options.stacks,
                                request.cpu, combination.copies, combination.directory.string());
  for (const auto& [name, value] : combination.environment)
    all += fmt::format(" {:?}={:?}", name, value);
  for (const auto* commands : {&combination.build, &combination.run}) {
    for (const SuiteCommand& command : *commands)
      all += fmt::format(" {}<{:?}", command.argv, command.input);
    all += ";";
  }
  if (fs::is_regular_file(combination.source)) all += base::read_file(combination.source);
  return base::hash_of(all);
}

void make_work_folder(const Combination& combination) {
  fs::create_directories(combination.work);
  if (!combination.copies) return;
  const base::Path from =
      is_directory(combination.source) ? combination.source : combination.source.parent_path();
  base::require(!combination.work.string().starts_with((from / "").string()),
                "{} cannot be copied into itself; put the suite's output elsewhere with -o",
                from.string());
  fs::copy(from, combination.work, fs::copy_options::recursive | fs::copy_options::copy_symlinks);
}

// Moves the outcome's status on after the build, so that it is right if this throws.
Samples build_and_run(const Combination& combination, const SamplingOptions& options,
                      Outcome& outcome) {
  make_work_folder(combination);
  fs::current_path(combination.directory);
  for (const SuiteCommand& step : combination.build)
    run_command(step, combination, base::run_in_foreground);
  outcome.status = RunStatus::run_failed;
  Samples samples;
  const auto start = std::chrono::steady_clock::now();
  for (const SuiteCommand& step : combination.run) {
    run_command(step, combination, [&](const base::Command& command) {
      SampledRun sampled = sample(command, options);
      append(std::move(sampled.samples), samples);
      return sampled.app;
    });
  }
  outcome.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return samples;
}

}  // namespace

base::Path file_of(const Combination& combination, const char* name) {
  return combination.work.parent_path() / name;
}

Outcome run_combination(const Combination& combination, const Request& request) {
  Outcome outcome{.key = key_of(combination, request), .status = RunStatus::build_failed};
  base::UsedFiles used{.doubt = "it has resume = false"};
  try {
    fs::remove_all(combination.work);
    Samples samples;
    const auto work = [&] { samples = build_and_run(combination, request.sampling, outcome); };
    if (combination.resumes) {
      used = base::watch_files(work);
    } else {
      work();
    }
    outcome.profile = profile_of(samples, request.cpu);
    outcome.status = RunStatus::ok;
  } catch (const std::runtime_error& error) {
    outcome.detail = error.what();
    base::write_file(file_of(combination, failure_file), base::to_text(base::Json(outcome)));
    return outcome;
  }
  base::forget_folder(used, combination.work.parent_path());
  // In this order, no interruption pairs one run's list with another's outcome.
  fs::remove(file_of(combination, dependencies_file));
  base::write_file(file_of(combination, outcome_file), base::to_text(base::Json(outcome)));
  base::store_dependencies(file_of(combination, dependencies_file), base::context_of({}), used);
  return outcome;
}

std::string why_outdated(const Outcome& outcome, const Combination& combination,
                         const Request& request, const std::string& context) {
  if (outcome.key != key_of(combination, request))
    return "its file, its commands or the options have changed";
  return base::change_since(file_of(combination, dependencies_file), context);
}

std::optional<Outcome> stored_outcome(const base::Path& file) try {
  if (!is_regular_file(file)) return std::nullopt;
  const base::Json json = base::Json::parse(base::read_file(file));
  base::require(json.at("format") <= Outcome().format,
                "{} is from a newer perfcast; use that, or another folder with -o", file.string());
  const Outcome outcome = json;
  const bool whole = std::ranges::all_of(outcome.profile.blocks, [](const Block& block) {
    return !block.instructions.empty() &&
           2 * uint64_t{block.instructions.back().size} <= block.hex.size();
  });
  return whole ? std::optional(outcome) : std::nullopt;
} catch (const base::Json::exception&) {
  return std::nullopt;
}

}  // namespace perfcast::blocks
