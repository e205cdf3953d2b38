#include <fmt/ranges.h>

#include <map>
#include <set>
#include <utility>

#include "analysis/analysis.h"
#include "gpu/pipeline/sources.h"
#include "cli/verbs.h"

namespace perfcast::cli {
namespace {

// A file that is there may hold the user's edits.
void write_source(const base::Path& path, const kernelpass::SourceUnit& unit) {
  base::require(!std::filesystem::exists(path) || base::read_file(path) == unit.text,
                "{} exists and differs from the recorded source; move it, or name another",
                path.string());
  base::write_file(path, unit.text);
  say(fmt::format("wrote {}{}{}", path.string(), unit.options.empty() ? "" : ", built with ",
                  unit.options));
}

void dump_sources(const AnalysisOptions& options) {
  const trace::Recording recording = trace::open_recording(options.input);
  std::vector<std::string> kernels;
  for (const trace::Launch& launch : recording.launches) kernels.push_back(launch.kernel);
  std::map<std::string, kernelpass::SourceUnit> files;  // by name, without .cl
  std::set<std::string> texts;
  std::set<std::pair<uint32_t, std::string>> seen;
  for (const size_t index : choose_launches(kernels, options.selection)) {
    const trace::Launch& launch = recording.launches[index];
    if (!seen.emplace(launch.program, launch.kernel).second) continue;
    const std::vector<kernelpass::SourceUnit> units = load_units(recording, launch.program);
    std::string name = file_name_for(launch.kernel);
    for (int n = 2; files.contains(name); ++n)
      name = fmt::format("{}-{}", file_name_for(launch.kernel), n);
    texts.insert((files[name] = units[unit_with(units, launch.kernel)]).text);
  }
  base::require(!files.empty(), "{} has no launch whose source could be written", options.input);

  const base::Path target = *options.dump_source;
  const bool one_file = target == "-" || target.extension() == ".cl";
  std::vector<std::string> names;
  names.reserve(files.size());
  for (const auto& [name, unit] : files) names.push_back(name);
  base::require<base::UsageError>(
      !one_file || texts.size() == 1,
      "the kernels {} have different sources; choose one with -k, or give --dump-source a folder",
      fmt::join(names, ", "));
  if (target == "-") {
    base::print(*texts.begin(), stdout);
  } else if (one_file) {
    write_source(target, files.begin()->second);
  } else {
    std::filesystem::create_directories(target);
    for (const auto& [name, unit] : files) write_source(target / (name + ".cl"), unit);
  }
}

int replay(AnalysisOptions options) {
  if (options.dump_source) {
    dump_sources(options);
    return 0;
  }
  base::require<base::UsageError>(
      !std::filesystem::is_regular_file(options.input),
      "{} is a file, and replay needs a recording; `perfcast report` reads trace files",
      options.input);
  base::require<base::UsageError>(options.trace != "-",
                                  "--trace needs a file; it cannot be written to stdout");
  check_outputs(options);
  options.kernels_only = true;
  options.simulation.all_races = true;
  const std::vector<report::Report> reports = analyse(options);
  return deliver_reports(reports, options, replay_text(reports[0], style_for(stdout)), stdout);
}

Action declare(Flags& flags) {
  const auto options = std::make_shared<AnalysisOptions>();
  add_input(flags, *options, "a recording");
  flags.toggle("--count", "only count accesses, which is quicker", options->count_only);
  flags.text({"--trace", "FILE", "store the accesses, for `report FILE`"}, options->trace);
  flags.toggle("--time", "also time each kernel as it is, on the replay device", options->time);
  flags.optional_text(
      {"--dump-source", "PATH",
       "write the kernels' source to stdout, FILE.cl or DIR/KERNEL.cl,\nand replay nothing"},
      options->dump_source);
  flags.exclude("--dump-source", {"--fail-on"});
  flags.exclude("--trace", {"--sample", "--launcher"});
  flags.exclude("--time", {"--jobs", "--launcher"});
  flags.exclude("--count", {"--trace", "--sample", "--html", "--plot", "--csv", "--callgrind"});
  return [options, &flags] {
    if (flags.given("--dump-source")) {
      // In `replay --dump-source app.rec`, the recording is the input.
      std::string target = options->dump_source.value_or("");
      if (!flags.given("input") && trace::is_recording(target))
        options->input = std::exchange(target, "-");
      options->dump_source = target.empty() ? "-" : target;
    }
    return replay(*options);
  };
}

}  // namespace

Verb replay_verb() {
  return {"replay", "Run a recording's launches again, and check their outputs",
          "  perfcast replay app.rec --count\n"
          "  perfcast replay app.rec -k gemm --dump-source > gemm.cl\n"
          "  perfcast replay app.rec -k gemm --source gemm.cl --time",
          declare};
}

}  // namespace perfcast::cli
