// The ways of getting samples. Each throws base::Error.
#pragma once

#include "base/files.h"
#include "base/process.h"
#include "cpuside/blocks/sampling/samples.h"

namespace perfcast::blocks {

struct SamplingOptions {
  enum class Method : uint8_t { best, perf, timer };  // best: perf unless it is forbidden
  Method method = Method::best;
  std::string event;         // empty for cycles where the hardware counts them, else the CPU clock
  uint64_t frequency = 999;  // samples a second of each thread's processor time
  uint64_t period = 0;       // if not 0, a sample after every so many events instead
  bool stacks = false;
};

struct SampledRun {
  Samples samples;
  base::ExitStatus app;
};

// Runs the command in the foreground, and follows its threads and children. Throws
// base::SpawnError if it cannot be started.
SampledRun sample(const base::Command& command, const SamplingOptions& options);

// Reads a perf.data, or a text file with an object and an address on each line.
Samples read_samples(const base::Path& file);

// The rest is what those two choose between.

// Thrown before the command has started. The message is only the reason.
struct PerfForbidden : base::Error {
  using Error::Error;
};
SampledRun sample_by_perf(const base::Command& command, const SamplingOptions& options);
// `why` completes the sentence "Sampled by a timer, ...".
SampledRun sample_by_timer(base::Command command, const SamplingOptions& options,
                           const std::string& why);

// The errors of these two do not name the file.
Samples parse_perf_data(std::string_view bytes);
Samples parse_sample_list(std::string_view text, const base::Path& folder);

}  // namespace perfcast::blocks
