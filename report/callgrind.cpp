// Callgrind's profile format: a function for each launch, and a cost for each of its source lines.

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/hash.h"
#include "report/breakdown.h"
#include "report/export_notes.h"
#include "report/exports.h"
#include "report/utf8.h"

namespace perfcast::report {
namespace {

namespace fs = std::filesystem;
using fmt::format;

fs::file_type type_of(const base::Path& path) {
  std::error_code unreadable;
  return fs::symlink_status(path, unreadable).type();
}

// Copies of the recorded sources: a kernel given as a string has no file, and a header's file may
// have changed since, or be on another computer.
class SourceCopies {
 public:
  explicit SourceCopies(const base::Path& profile)
      : folder_(fs::absolute(profile).concat(".sources")) {
    const fs::file_type type = type_of(profile);
    // The format has no way to write a line break in a name.
    cached_ = profile == "-" ||
              (type != fs::file_type::regular && type != fs::file_type::not_found) ||
              folder_.string().find_first_of("\r\n") != std::string::npos;
    if (cached_) folder_ = base::cache_directory("sources").value_or("");
    base::require(!folder_.empty(),
                  "--callgrind {}: there is no cache folder for the kernels' sources; name a "
                  "plain file, or set PERFCAST_CACHE",
                  profile.string());
    std::error_code absent;
    base::require(type_of(folder_) == fs::file_type::not_found || fs::is_directory(folder_, absent),
                  "cannot put the kernels' sources in {}: it is not a folder; move it, or give "
                  "--callgrind another name",
                  folder_.string());
  }

  // What the profile calls the file. "???" is the format's word for an unknown one.
  std::string name_for(const trace::ReplayedLaunch& launch, const std::string& file) {
    const auto source = launch.sources.find(file);
    if (source == launch.sources.end()) return "???";
    const std::string& text = source->second;
    const base::Path name = plain_name(file);
    std::string stem = name.stem();
    if (cached_) stem += "-" + base::hash_of(text).substr(0, 8);
    for (int copy = 1;; ++copy) {
      const base::Path path =
          folder_ / (stem + (copy > 1 ? format("-{}", copy) : "") + name.extension().string());
      if (is_free_for(path, text)) return files.try_emplace(path, text).first->first;
    }
  }

  std::map<base::Path, std::string> files;

 private:
  static std::string plain_name(const std::string& file) {
    constexpr size_t longest = 60;  // a byte can become three
    std::string name = base::Path(file).filename();
    name = utf8_line(name.substr(name.size() - std::min(name.size(), longest)));
    std::ranges::replace(name, ' ', '_');  // callgrind_annotate drops blanks at the end
    return name.find_first_not_of('.') == std::string::npos ? "source" : name;
  }

  bool is_free_for(const base::Path& path, const std::string& text) const {
    if (const auto taken = files.find(path); taken != files.end()) return taken->second == text;
    const fs::file_type type = type_of(path);
    base::require(type != fs::file_type::none, "cannot look into {}; check its permissions",
                  folder_.string());
    return type == fs::file_type::not_found ||
           (type == fs::file_type::regular && base::read_file(path) == text);
  }

  base::Path folder_;
  bool cached_ = false;
};

struct Cost {
  std::string event;
  std::string meaning;
  uint64_t count = 0;
};

std::vector<Cost> costs_of(const Counts& counts, const machines::Machine& machine) {
  const sched::Traffic& all = counts.all;
  uint64_t wavefronts = 0;
  for (const sched::Traffic& traffic : counts.parts[static_cast<size_t>(trace::Space::local)])
    wavefronts += traffic.cost;
  std::vector<Cost> costs{{"Accesses", "accesses by work-items", all.accesses},
                          {"Requests", "requests by warps", all.requests},
                          {"Sectors", "sectors of global memory and images", all.cost - wavefronts},
                          {"Wavefronts", "wavefronts of local memory", wavefronts},
                          {"Wasted", "bytes beyond the ideal", wasted_bytes(counts, machine)}};
  for (size_t i = 0; i < machine.levels.size(); ++i) {
    const std::string& name = machine.levels[i].name;
    const cachesim::LevelCounts level =
        i < all.levels.size() ? all.levels[i] : cachesim::LevelCounts{};
    costs.push_back({name + "Misses", name + " misses", level.read_misses + level.write_misses});
  }
  costs.push_back(
      {"DramBytes", "bytes to and from DRAM", all.dram.read_bytes + all.dram.write_bytes});
  return costs;
}

// Each machine has events of its own: as functions, the viewers would add the machines up.
std::string events_text(std::span<const Report> reports) {
  std::string text;
  std::vector<std::string> names;
  for (const Report& report : reports) {
    const std::string machine = reports.size() > 1 ? report.machine.name + " " : "";
    for (const Cost& cost : costs_of({}, report.machine)) {
      std::string name = machine + cost.event;
      std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
      while (std::ranges::count(names, name) > 0) name += '_';
      text +=
          format("event: {} : {}\n", names.emplace_back(name), utf8_line(machine + cost.meaning));
    }
  }
  return text + format("events: {}\n", fmt::join(names, " "));
}

std::string descriptions_text(std::span<const Report> reports) {
  std::vector<std::string> lines;
  const auto add = [&](const std::string& text) {
    const std::string line = format("desc: {}\n", utf8_line(text));
    if (std::ranges::count(lines, line) == 0) lines.push_back(line);
  };
  for (const Report& report : reports) {
    add(format("Machine: {} {}", report.machine.name, fmt::join(report.machine.changes, " ")));
    add(format("Order: {}", sched::order_names[static_cast<size_t>(report.options.order)]));
    for (const std::string& note : notes_on(report)) add("Note: " + note);
    for (const LaunchReport& launch : report.launches) {
      if (const std::string caveats = caveats_on(launch, report); !caveats.empty())
        add(format("Note: {} [{}]: {}", launch.launch.kernel.name, launch_tag(launch), caveats));
    }
  }
  return format("{}", fmt::join(lines, ""));
}

// Every name gets a number, or one that starts with "(1)" would be taken for another's.
class Names {
 public:
  std::string operator()(const std::string& name) {
    const auto [entry, added] = numbers_.try_emplace(name, numbers_.size() + 1);
    return added ? format("({}) {}", entry->second, name) : format("({})", entry->second);
  }

 private:
  std::map<std::string, size_t> numbers_;
};

}  // namespace

Callgrind report_callgrind(std::span<const Report> reports, const base::Path& file) {
  SourceCopies copies(file);
  Names files;
  Names functions;
  std::string text = "# callgrind format\nversion: 1\ncreator: perfcast\ncmd: perfcast\n" +
                     descriptions_text(reports) + "positions: line\n" + events_text(reports);
  std::vector<uint64_t> totals;
  for (size_t i = 0; i < reports[0].launches.size(); ++i) {
    const LaunchReport& launch = reports[0].launches[i];
    std::vector<Breakdown> breakdowns;
    std::map<SourceLine, std::vector<uint64_t>> lines;
    for (const Report& report : reports) {
      for (const auto& entry : breakdowns.emplace_back(report.launches[i]).lines)
        lines.try_emplace(entry.first);
    }
    const std::string* current = nullptr;
    for (auto& [line, counts] : lines) {
      if (current == nullptr || *current != line.file) {
        text += format("{}={}\n", current == nullptr ? "\nfl" : "fi",
                       files(copies.name_for(launch.launch, line.file)));
      }
      if (current == nullptr) {
        text += format("fn={}\n", functions(format("{} [{}]", utf8_line(launch.launch.kernel.name),
                                                   launch_tag(launch))));
      }
      current = &line.file;
      for (size_t m = 0; m < reports.size(); ++m) {
        for (const Cost& cost : costs_of(breakdowns[m].lines[line].counts, reports[m].machine))
          counts.push_back(cost.count);
      }
      text += format("{} {}\n", line.line, fmt::join(counts, " "));
      totals.resize(counts.size());
      std::ranges::transform(totals, counts, totals.begin(), std::plus());
    }
  }
  if (!totals.empty()) text += format("\ntotals: {}\n", fmt::join(totals, " "));
  return {text, std::move(copies.files)};
}

}  // namespace perfcast::report
