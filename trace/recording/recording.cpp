#include "trace/recording/recording.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "trace/recording/blobs.h"
#include "trace/recording/folder.h"
#include "trace/recording/launch_checks.h"
#include "trace/recording/log_lines.h"
#include "trace/recording/totals.h"

namespace perfcast::trace {
namespace {

constexpr size_t longest_line = 16 << 20;
constexpr size_t most_problems = 20;

// Removes every "..". A relative path that begins with one becomes absolute.
void normalise_paths(TranslationUnit& unit) {
  const base::Path directory = (base::Path("/") / unit.directory).lexically_normal();
  unit.directory = directory.string();
  for (Header& header : unit.headers) {
    base::require(!header.path.empty(), "a header has no name");
    base::Path path = base::Path(header.path).lexically_normal();
    if (*path.begin() == "..") path = (directory / path).lexically_normal();
    header.path = path.string();
  }
}

uint64_t saturating_sum(uint64_t a, uint64_t b) { return a + std::min(b, UINT64_MAX - a); }

// The earliest recordings told launches apart by kernel and range alone.
uint64_t workload_or_default(uint64_t workload, const std::string& kernel, const Range& range) {
  if (workload != 0) return workload;
  const std::string hash =
      base::hash_of(fmt::format("{} {} {} {}", kernel, fmt::join(range.global, "x"),
                                fmt::join(range.local, "x"), fmt::join(range.offset, "x")));
  return Workload{std::stoull(hash.substr(0, 14), nullptr, 16), 0, true, true}.packed();
}

class Reader {
 public:
  explicit Reader(const base::Path& directory) : recording_{.directory = directory} {}

  Recording read() && {
    read_processes();
    if (is_unfinished(recording_.directory)) {
      note(
          fmt::format("{} is unfinished: perfcast was killed or its disk was full, or the app "
                      "still runs",
                      recording_.directory.string()));
    }
    put_on_one_clock(recording_.launches);
    put_on_one_clock(recording_.events);
    for (const EventTotal& total : event_totals_) {
      if (total.count > 0) recording_.event_totals.push_back(total);
    }
    if (unlisted_problems_ > 0) {
      recording_.problems.push_back(fmt::format("and {} more problems", unlisted_problems_));
    }
    return std::move(recording_);
  }

 private:
  void note(std::string_view problem) {
    if (recording_.problems.size() < most_problems) {
      recording_.problems.push_back(base::printable(problem));
    } else {
      ++unlisted_problems_;
    }
  }

  void read_processes() {
    const base::Path& directory = recording_.directory;
    const uint64_t noted = noted_processes(directory);
    uint64_t expected = 0;
    const auto note_gap = [&](uint64_t next) {
      if (next <= expected) return;
      note(fmt::format(
          "{} lacks the files of process {}{}, whose launches are missing; copy it again",
          directory.string(), expected,
          next - 1 > expected ? fmt::format(" to process {}", next - 1) : ""));
    };
    for (const uint32_t process : list_processes(directory)) {
      note_gap(process);
      expected = process + uint64_t{1};
      read_process(process);
    }
    note_gap(noted);
    // Older recordings do not list their processes, so only unreferenced blobs show that the last
    // ones are missing. That test fails with host traces, whose sources are blobs too.
    if (noted > 0 || !recording_.problems.empty() || !list_host_traces(directory).empty()) return;
    if (!std::ranges::all_of(list_blobs(directory),
                             [&](const BlobId& id) { return blob_sizes_.contains(id); })) {
      note(fmt::format(
          "{} holds buffers or sources of a process whose log is missing; copy it again",
          directory.string()));
    }
  }

  void read_process(uint32_t process) {
    process_ = process;
    programs_by_id_.clear();
    open_launches_.clear();
    Totals totals;
    try {
      totals = read_totals(recording_.directory, process);
    } catch (const base::Error& error) {
      note(fmt::format("{}, so the totals leave out process {}", error.what(), process));
    }
    if (totals.header.stopped != 0) {
      note(fmt::format(
          "recording stopped before process {} ended, for the reason that it printed then; its "
          "launches and totals are incomplete",
          process));
    } else if (totals.header.pending != 0) {
      note(fmt::format(
          "process {} ended before {} of its launches could be recorded; let the app wait for its "
          "kernels with clFinish before it exits or calls exec",
          process, totals.header.pending));
    }
    const uint64_t counted = add_totals(totals);
    const size_t events_before = recording_.events.size();
    try {
      read_log(totals.header.log_bytes);
    } catch (const base::Error& error) {
      note(fmt::format("{}, so launches of process {} may be missing", error.what(), process));
    }
    const uint64_t logged = recording_.events.size() - events_before;
    recording_.unlogged_events += counted - std::min(counted, logged);
  }

  // Returns how many events the process counted.
  uint64_t add_totals(const Totals& totals) {
    uint64_t events = 0;
    for (size_t i = 0; i < totals.launches.size(); ++i) {
      const LaunchTotal& part = totals.launches[i];
      if (part.launches == 0) continue;
      const uint64_t workload = workload_or_default(totals.workloads[i], part.kernel, part.range);
      const auto [index, first] = workloads_.try_emplace(workload, recording_.workloads.size());
      if (first) recording_.workloads.push_back({part.kernel, workload});
      recording_.workloads[index->second].launches += part.launches;
      std::vector<LaunchTotal>& all = recording_.launch_totals;
      const auto [entry, inserted] =
          launch_totals_.try_emplace({part.kernel, part.range}, all.size());
      if (inserted) all.push_back({.kernel = part.kernel, .range = part.range});
      LaunchTotal& total = all[entry->second];
      total.launches += part.launches;
      total.timed += part.timed;
      total.seconds += part.seconds;
      events += part.launches;
    }
    for (size_t kind = 0; kind < event_totals_.size(); ++kind) {
      const Counters& part = totals.header.events[kind];
      EventTotal& total = event_totals_[kind];
      total.kind = static_cast<Event::Kind>(kind);
      total.count += part.count;
      total.bytes = saturating_sum(total.bytes, part.bytes);
      total.timed += part.timed;
      total.seconds += part.nanoseconds * 1e-9;
      events += part.count;
    }
    return events;
  }

  void read_log(uint64_t written_bytes) {
    StoredFile file(recording_.directory, log_name(process_));
    std::vector<char> buffer(64 << 10);
    std::string line;
    uint64_t number = 0;
    uint64_t bytes = 0;  // as written, before a copy changed the line ends
    for (std::string_view block; !(block = file.read(buffer)).empty();) {
      for (size_t end = 0; (end = block.find('\n')) != std::string_view::npos;) {
        line += block.substr(0, end);
        block.remove_prefix(end + 1);
        bytes += line.size() + (line.ends_with('\r') ? 0 : 1);
        read_line(line, file.path(), ++number);
        line.clear();
      }
      line += block;
      base::require(line.size() <= longest_line, "{}:{} is too long for a line of a log",
                    file.path().string(), number + 1);
    }
    base::require(line.empty() && number > 0 && bytes >= written_bytes,
                  "{} is cut short after line {}", file.path().string(), number);
  }

  void read_line(std::string_view text, const base::Path& path, uint64_t number) {
    try {
      if (std::optional<LogLine> line = decode_line(text)) {
        std::visit([this](auto& it) { this->add(std::move(it)); }, *line);
      }
    } catch (const base::Error& error) {
      note(fmt::format("{}:{} is damaged and was left out: {}", path.string(), number,
                       error.what()));
    }
  }

  // Returns why the content cannot be used, or an empty string.
  std::string blob_problem(const BlobId& id, std::optional<uint64_t> expected_size) {
    try {
      auto known = blob_sizes_.find(id);
      if (known == blob_sizes_.end()) {
        known = blob_sizes_.emplace(id, blob_size(recording_.directory, id)).first;
      }
      base::require(!expected_size || expected_size == known->second,
                    "the content {} is not of its recorded size; record again", id);
      return {};
    } catch (const base::Error& error) {
      std::string fault = fmt::format("the recording is damaged: {}", error.what());
      if (std::ranges::count(recording_.problems, fault) == 0) note(fault);
      return fault;
    }
  }

  void add(ProcessLine line) { began_[process_] = line.began; }

  void add(ProgramLine line) {
    const uint32_t id = std::exchange(line.id, 0);
    Program& program = line.program;
    std::string fault;
    for (TranslationUnit& unit : program.units) {
      normalise_paths(unit);
      if (fault.empty()) fault = blob_problem(unit.source, std::nullopt);
      for (const Header& header : unit.headers) {
        if (fault.empty()) fault = blob_problem(header.content, std::nullopt);
      }
    }
    if (!fault.empty()) {
      program.units.clear();
      program.no_source = fault;
    }
    base::require(program.units.empty() != program.no_source.empty(),
                  "a program needs either its source or a reason why it has none");
    // The ranks of one job share their programs, so that each is compiled once on replay.
    const auto [entry, inserted] =
        programs_by_text_.try_emplace(encode_line(line), recording_.programs.size());
    if (inserted) recording_.programs.push_back(std::move(program));
    programs_by_id_[id] = entry->second;
  }

  void add(LaunchLine line) {
    Launch& launch = line.launch;
    check_launch(launch);
    const auto program = programs_by_id_.find(launch.program);
    base::require(program != programs_by_id_.end(), "the launch's program is missing");
    base::require(!open_launches_.contains(line.id), "the launch's id is taken");
    launch.program = program->second;
    launch.process = process_;
    launch.workload = workload_or_default(launch.workload, launch.kernel, launch.range);
    launch.not_checkable = "the app ended before this launch did, so its outputs were not recorded";
    for (const Memory& memory : launch.memories) {
      if (launch.not_replayable.empty())
        launch.not_replayable = blob_problem(memory.before, memory.size);
    }
    if (!launch.not_replayable.empty()) {
      launch.arguments.clear();
      launch.memories.clear();
    }
    open_launches_[line.id] = recording_.launches.size();
    recording_.launches.push_back(std::move(launch));
  }

  void add(OutcomeLine line) {
    const auto open = open_launches_.extract(line.launch);
    base::require(!open.empty(), "it is the outcome of a launch that is missing");
    Launch& launch = recording_.launches[open.mapped()];
    launch.seconds = line.seconds;
    if (line.workload != 0) launch.workload = line.workload;
    launch.not_checkable = std::move(line.not_checkable);
    if (!launch.not_replayable.empty() || !launch.not_checkable.empty()) return;
    if (line.after.size() != launch.memories.size()) {
      launch.not_checkable = "the recording is damaged: the launch's outputs are missing";
      base::fail("it does not have an output for each buffer");
    }
    for (size_t i = 0; i < line.after.size(); ++i) {
      launch.not_checkable = blob_problem(line.after[i], launch.memories[i].size);
      if (!launch.not_checkable.empty()) return;
    }
    for (size_t i = 0; i < line.after.size(); ++i) launch.memories[i].after = line.after[i];
  }

  void add(Event event) {
    base::require(
        span_fits(event.address, event.size) && event.source <= largest_extent &&
            span_fits(event.address, event.span) && event.arguments.size() % 2 == 0 &&
            std::ranges::all_of(event.arguments, [](uint64_t n) { return n <= largest_extent; }),
        "the event's address or size is impossible");
    event.process = process_;
    recording_.events.push_back(std::move(event));
  }

  template <class T>
  void put_on_one_clock(std::vector<T>& items) const {
    uint64_t first = UINT64_MAX;
    for (const auto& [process, began] : began_) first = std::min(first, began);
    for (T& item : items) {
      const auto began = began_.find(item.process);
      if (began != began_.end()) item.start += (began->second - first) * 1e-9;
    }
    std::multimap<double, T*> order;  // which keeps ties as they are
    for (T& item : items) order.emplace(item.start, &item);
    std::vector<T> sorted;
    sorted.reserve(items.size());
    for (const auto& [start, item] : order) sorted.push_back(std::move(*item));
    items = std::move(sorted);
  }

  Recording recording_;
  size_t unlisted_problems_ = 0;
  std::map<uint32_t, uint64_t> began_;
  std::map<BlobId, uint64_t> blob_sizes_;
  std::map<std::string, uint32_t> programs_by_text_;
  std::map<std::pair<std::string, Range>, size_t> launch_totals_;
  std::map<uint64_t, size_t> workloads_;
  std::array<EventTotal, TotalsHeader().events.size()> event_totals_;

  // Of the process being read.
  uint32_t process_ = 0;
  std::map<uint32_t, uint32_t> programs_by_id_;
  std::map<uint64_t, size_t> open_launches_;
};

}  // namespace

Recording open_recording(const base::Path& directory) {
  check_format(directory);
  return Reader(directory).read();
}

}  // namespace perfcast::trace
