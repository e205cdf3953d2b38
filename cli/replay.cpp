#include <fmt/ranges.h>

#include <map>
#include <set>

#include "cli/analyse.h"
#include "cli/sources.h"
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
    deliver(*texts.begin(), stdout, "", nullptr);
  } else if (one_file) {
    write_source(target, files.begin()->second);
  } else {
    std::filesystem::create_directories(target);
    for (const auto& [name, unit] : files) write_source(target / (name + ".cl"), unit);
  }
}

}  // namespace

void replay(AnalysisOptions options) {
  if (options.dump_source) {
    dump_sources(options);
    return;
  }
  base::require<base::UsageError>(
      !std::filesystem::is_regular_file(options.input),
      "{} is a file, and replay needs a recording; `perfcast report` reads trace files",
      options.input);
  base::require<base::UsageError>(options.trace != "-",
                                  "--trace needs a file; it cannot be written to stdout");
  check_writable(options.json);
  check_writable(options.trace);
  options.simulation.all_races = true;
  const std::vector<report::Report> reports = analyse(options);
  deliver(replay_text(reports[0]), stdout, options.json, [&] { return report_json(reports); });
}

}  // namespace perfcast::cli
