// Runs a command with cpuside/blocks/runtime preloaded, and reads what that logged.
#include <sys/resource.h>

#include <algorithm>
#include <fstream>

#include "base/preload.h"
#include "base/text.h"
#include "cpuside/blocks/runtime/format.h"
#include "cpuside/blocks/sampling/perf_records.h"
#include "cpuside/blocks/sampling/sampling.h"

namespace perfcast::blocks {
namespace {

struct Log {
  SampleCollector collector;
  bool started = false;
  double nanoseconds = 0;
};

void add_record(Log& log, const sampler::Header& header, ByteReader fields, uint64_t period) {
  if (header.kind == sampler::Kind::start) {
    log.started = true;
    log.collector.forget(header.process);
  } else if (header.kind == sampler::Kind::mapping) {
    const auto [start, end, offset] = fields.next<sampler::Mapping>();
    log.collector.map(header.process, start, end - start, offset, fields.text());
  } else {
    base::require(header.kind == sampler::Kind::sample,
                  "the timer's samples are damaged; see that $TMPDIR has room");
    const double weight = static_cast<double>(fields.next()) * static_cast<double>(period);
    std::vector<uint64_t> stack{fields.next()};
    while (!fields.rest().empty()) stack.push_back(fields.next());
    log.collector.add(header.process, stack, weight);
    log.nanoseconds += weight;
  }
}

Log read_log(const base::Path& file, uint64_t period) {
  Log log;
  std::ifstream in(file, std::ios::binary);
  std::string body;
  for (sampler::Header header{.kind = sampler::Kind::start};
       in.read(reinterpret_cast<char*>(&header), sizeof header);) {
    body.resize(header.size);
    if (in.read(body.data(), header.size)) add_record(log, header, ByteReader(body), period);
  }
  return log;
}

double seconds_of_children() {
  rusage usage{};
  ::getrusage(RUSAGE_CHILDREN, &usage);
  return static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         1e-6 * static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

}  // namespace

SampledRun sample_by_timer(base::Command command, const SamplingOptions& options,
                           const std::string& why) {
  base::require(options.event.empty() || options.event == "cpu-clock",
                "cannot sample {} by a timer, which is used {}; use cpu-clock", options.event, why);
  const uint64_t period = options.period != 0
                              ? options.period
                              : std::max<uint64_t>(1'000'000'000 / options.frequency, 1);
  const base::TemporaryDirectory folder;
  const base::Path file = std::filesystem::absolute(folder.path() / "samples");
  base::write_file(file, "");
  command.environment[sampler::file_variable] = file;
  command.environment[sampler::period_variable] = std::to_string(period);
  command.environment[sampler::depth_variable] =
      std::to_string(options.stacks ? sampler::deepest_stack : 1);
  base::preload(command.environment, "libperfcast-sampler.so");

  const double before = seconds_of_children();
  const base::ExitStatus app = base::run_in_foreground(command);
  const double seconds = seconds_of_children() - before;
  const Log log = read_log(file, period);
  base::require(log.started,
                "{} ran, but a static or set-user-ID program cannot be sampled by a timer, which "
                "is used {}; link it dynamically, or sample by perf",
                command.argv.at(0), why);

  Samples samples = log.collector.samples();
  samples.method = "timer";
  samples.event = "cpu-clock";
  samples.notes = {
      fmt::format("Sampled by a timer, {}.", why),
      fmt::format("It fires every {} of a thread's processor time, but at most once a kernel "
                  "tick. Time in the kernel is charged to the instruction that follows it.",
                  base::format_seconds(1e-9 * static_cast<double>(period))),
      fmt::format("The samples stand for {} of the app's {} of processor time.",
                  base::format_seconds(1e-9 * log.nanoseconds), base::format_seconds(seconds))};
  // Starting and ending a process always take a little time that is not sampled.
  const double missed = 1e9 * seconds - log.nanoseconds;
  if (!samples.samples.empty() && missed > 2e7 * seconds + 1e7 + static_cast<double>(period)) {
    samples.add_unsampled(missed);
    samples.notes.emplace_back(
        "The rest is not attributed. The timer misses short processes, static programs, children "
        "that are started without LD_PRELOAD, and threads that libc or clone starts; perf sees "
        "them all.");
  }
  if (options.stacks) samples.notes.emplace_back(frame_pointer_note);
  return {std::move(samples), app};
}

}  // namespace perfcast::blocks
