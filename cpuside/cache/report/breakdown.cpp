#include "cpuside/cache/report/breakdown.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "cpuside/cache/advice/advise.h"

namespace perfcast::cache {
namespace {

using sched::HostTraffic;

std::vector<std::string> notes_on(const ProcessResult& result) {
  std::vector<std::string> notes = result.process.notes;
  if (result.simulation.peak_threads > result.simulation.cores) {
    notes.push_back(fmt::format("The process had {} threads at once, which took turns on {} cores.",
                                result.simulation.peak_threads, result.simulation.cores));
  }
  return notes;
}

// A sentence that only some processes have begins with their names.
std::vector<std::string> sentences_of(
    std::span<const ProcessResult> processes,
    const std::function<std::vector<std::string>(const ProcessResult&)>& list) {
  std::vector<std::string> sentences;
  std::set<std::string> seen;
  for (size_t i = 0; i < processes.size(); ++i) {
    for (const std::string& sentence : list(processes[i])) {
      if (!seen.insert(sentence).second) continue;
      const size_t count = std::ranges::count_if(processes, [&](const ProcessResult& other) {
        return std::ranges::count(list(other), sentence) > 0;
      });
      sentences.push_back(count == processes.size()
                              ? sentence
                              : fmt::format("In {}{}: {}", process_label(processes, i),
                                            count > 1 ? fmt::format(" and {} more", count - 1) : "",
                                            sentence));
    }
  }
  return sentences;
}

// It takes a whole program in one file, and builds and runs that.
std::vector<std::string> tune_arguments(const trace::HostProcess& process, const Finding& finding) {
  if (!process.program_flags || process.files.empty() || process.files[0].name != finding.file ||
      (finding.rule != &rules::loop_interchange && finding.rule != &rules::tiling))
    return {};
  const base::Path source = process.files[0].path;
  std::error_code elsewhere;
  std::vector<std::string> words{
      equivalent(source, finding.file, elsewhere) ? finding.file : source.string(), "-o",
      "tuned" + source.extension().string()};
  if (const size_t blank = process.command.find(' '); blank != std::string::npos)
    words.push_back("--args=" + process.command.substr(blank + 1));
  if (!process.program_flags->empty()) words.emplace_back("--");
  words.insert(words.end(), process.program_flags->begin(), process.program_flags->end());
  return words;
}

std::vector<MergedFinding> merged_advice(std::span<const ProcessResult> processes,
                                         const std::map<SourceLine, LineTraffic>& lines) {
  using Key = std::tuple<std::string, uint32_t, std::string_view, std::string, std::string, size_t>;
  std::map<Key, MergedFinding> distinct;
  for (const ProcessResult& process : processes) {
    std::map<Key, size_t> seen;  // one process's findings are never merged with each other
    for (const Finding& finding : process.advice) {
      Key key{finding.file,   finding.line,        finding.rule->name,
              finding.buffer, finding.saving.unit, 0};
      std::get<size_t>(key) = seen[key]++;
      MergedFinding& kept = distinct.try_emplace(key, MergedFinding{finding}).first->second;
      if (kept.processes++ == 0) {
        kept.tune = tune_arguments(process.process, finding);
        continue;
      }
      kept.finding.saving.seconds += finding.saving.seconds;
      kept.finding.saving.amount += finding.saving.amount;
      kept.finding.saving.bytes += finding.saving.bytes;
    }
  }
  std::multimap<double, MergedFinding, std::greater<>> sorted;
  for (auto& [key, kept] : distinct) {
    const auto line = lines.find({kept.finding.file, kept.finding.line});
    if (line != lines.end()) kept.function = line->second.function;
    sorted.emplace(kept.finding.saving.seconds, kept);
  }
  std::vector<MergedFinding> findings;
  findings.reserve(sorted.size());
  for (auto& [seconds, kept] : sorted) findings.push_back(std::move(kept));
  return findings;
}

void attach_source(std::map<SourceLine, LineTraffic>& lines, const std::string& file,
                   const std::string& text) {
  const std::vector<std::string> rows = base::split(text, '\n');
  for (auto at = lines.lower_bound({file, 1}); at != lines.end() && at->first.file == file; ++at) {
    if (at->first.line <= rows.size()) at->second.source = rows[at->first.line - 1];
  }
}

}  // namespace

Breakdown::Breakdown(std::span<const ProcessResult> processes, const machines::Cpu& cpu) {
  const auto add = [&](HostTraffic& sum, const HostTraffic& part) {
    sum.levels.resize(cpu.levels.size());
    sum += part;
  };
  total.levels.resize(cpu.levels.size());
  std::map<std::tuple<std::string, uint32_t, std::string, trace::HostObject::Kind>, ObjectTraffic>
      by_object;
  std::map<std::pair<std::string, std::string>, FunctionTraffic> by_function;
  for (const auto& [process, simulation, findings, work] : processes) {
    work_seconds += work;
    has_source_counts |= process.has_source_counts;
    for (size_t ref = 0; ref < simulation.refs.size(); ++ref) {
      const HostTraffic& traffic = simulation.refs[ref];
      if (accesses_of(traffic) == 0) continue;
      const trace::HostSite& site = process.sites.at(process.refs.at(ref).site);
      const trace::HostObject& object = process.objects.at(process.refs[ref].object);
      LineTraffic& line = lines[{site.file, site.line}];
      if (line.function.empty()) line.function = site.function;
      ObjectTraffic& counts =
          by_object.try_emplace({object.file, object.line, object.name, object.kind}, object)
              .first->second;
      counts.object.bytes = std::max(counts.object.bytes, object.bytes);
      FunctionTraffic& function =
          by_function.try_emplace({site.function, site.file}, site.function, site.file)
              .first->second;
      for (HostTraffic* sum : {&total, &line.traffic, &line.accesses[{site.text, site.op}],
                               &counts.traffic, &function.traffic})
        add(*sum, traffic);
      if (!site.inlined.empty()) add(line.inlined[site.inlined], traffic);
      if (!site.callers.empty()) add(line.callers[site.callers[0]], traffic);
    }
    for (size_t thread = 0; thread < simulation.threads.size(); ++thread) {
      if (accesses_of(simulation.threads[thread]) > 0)
        add(threads[thread], simulation.threads[thread]);
    }
    reuse.resize(std::max(reuse.size(), simulation.reuse.size()));
    for (size_t i = 0; i < simulation.reuse.size(); ++i) reuse[i] += simulation.reuse[i];
    untraced.insert(process.untraced.begin(), process.untraced.end());
    sources.insert(process.sources.begin(), process.sources.end());
  }
  for (const auto& [file, text] : sources) attach_source(lines, file, text);
  for (const auto* entry : by_misses(by_object, &ObjectTraffic::traffic))
    objects.push_back(entry->second);
  for (const auto* entry : by_misses(by_function, &FunctionTraffic::traffic))
    functions.push_back(entry->second);
  advice = merged_advice(processes, lines);
  notes = problems =
      sentences_of(processes, [](const ProcessResult& one) { return one.process.problems; });
  for (std::string& note : sentences_of(processes, notes_on)) notes.push_back(std::move(note));
  std::erase_if(advice, [&](const MergedFinding& kept) {
    const Finding& finding = kept.finding;
    if (finding.rule != &rules::fixed_order) return false;
    notes.push_back(fmt::format(
        "{}: {} The loops must keep their order, since a dependence, a floating-point sum, a call "
        "or an early exit may depend on it. Storing `{}` transposed would keep the results.",
        place_text(finding.file, finding.line), finding.evidence, finding.buffer));
    return true;
  });
  if (has_source_counts) {
    notes.emplace_back(
        "Accesses are counted as the source has them. Build with clang-19 to count those of the "
        "optimised code, and to trace the templates of system headers.");
  }
  if (processes.size() > 1)
    notes.emplace_back("Each process has all the caches to itself, the shared ones too.");
}

uint64_t misses_of(const HostTraffic& traffic) {
  uint64_t misses = 0;
  for (const cachesim::LevelCounts& level : traffic.levels) misses += level.misses();
  return misses;
}

const char* main_cause(const sched::HostLevelCounts& level) {
  const std::array counts{level.cold, level.capacity, level.conflict, level.coherence};
  const auto* const largest = std::ranges::max_element(counts);
  return *largest == 0
             ? "-"
             : std::array{"cold", "capacity", "conflict", "coherence"}[largest - counts.begin()];
}

std::string memory_answer(const Breakdown& breakdown, const machines::Cpu& cpu) {
  const double stalls = breakdown.total.stall_seconds;
  const double seconds = stalls + breakdown.work_seconds;
  if (seconds == 0) return "";
  const std::string whole = fmt::format("of the traced code's time on {}, which is roughly {}{}",
                                        cpu.name, base::format_seconds(seconds),
                                        breakdown.threads.size() > 1 ? " over all threads" : "");
  if (stalls < 0.05 * seconds)
    return fmt::format(
        "Waiting for memory takes under 5% {}. Fewer misses would not make it much faster.", whole);
  const auto& [place, line] = *std::ranges::max_element(
      breakdown.lines, {}, [](const auto& entry) { return entry.second.traffic.stall_seconds; });
  return fmt::format(
      "Waiting for memory takes about {:.0f}% {}.{}", 100 * stalls / seconds, whole,
      place.line == 0
          ? ""
          : fmt::format(" {} waits longest, for {}.", place_text(place.file, place.line),
                        base::format_seconds(line.traffic.stall_seconds)));
}

std::string host_title(const Result& host) {
  const std::string& command = host.processes.at(0).process.command;
  const bool alike = std::ranges::all_of(
      host.processes, [&](const ProcessResult& other) { return other.process.command == command; });
  std::string title = alike && !command.empty() ? "Host code: " + command : "Host code";
  if (host.processes.size() > 1) title += fmt::format(", {} processes", host.processes.size());
  return title;
}

size_t count_places(const std::set<trace::Untraced>& untraced) {
  std::set<SourceLine> places;
  for (const trace::Untraced& entry : untraced) places.insert({entry.file, entry.line});
  return places.size();
}

std::string process_label(std::span<const ProcessResult> processes, size_t index) {
  const std::optional<uint32_t> rank = processes[index].process.rank;
  if (!rank) return fmt::format("process {}", index + 1);
  const auto same = [&](const ProcessResult& other) { return other.process.rank == rank; };
  return std::ranges::count_if(processes, same) == 1
             ? fmt::format("rank {}", *rank)
             : fmt::format("rank {}, process {}", *rank, index + 1);
}

std::string place_text(const std::string& file, uint32_t line) {
  const std::string name = base::Path(file).filename();
  return line == 0 || name.empty() ? name : fmt::format("{}:{}", name, line);
}

std::string frames_text(const std::vector<trace::HostFrame>& frames) {
  const auto text = [](const trace::HostFrame& frame) {
    return fmt::format("{} ({})", frame.function, place_text(frame.file, frame.line));
  };
  return text(frames[0]) + (frames.size() > 1 ? ", from " + text(frames.back()) : "");
}

const char* name_of(trace::HostOp op) {
  return std::array{"load", "store", "update", "allocation", "call"}.at(static_cast<size_t>(op));
}

const char* name_of(trace::HostObject::Kind kind) {
  return std::array{"heap", "global", "stack", "other"}.at(static_cast<size_t>(kind));
}

}  // namespace perfcast::cache
