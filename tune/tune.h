// The whole of `perfcast tune`, for a program or for a JSCOP. Both throw base::Error.
#pragma once

#include "base/files.h"
#include "base/progress.h"
#include "tune/result.h"
#include "tune/measure/source.h"
#include "tune/extract/nest.h"

namespace perfcast::loop {

struct Job {
  Settings settings;
  base::Path state;
  bool again = false;  // forget what was measured
  std::chrono::steady_clock::time_point began = std::chrono::steady_clock::now();
};

struct Baseline {
  std::string name;
  std::vector<std::string> flags;
};

// The nests share the time, and each has all the evaluations.
Result tune_program(const Source& source, const std::vector<trace::Nest>& nests,
                    const std::vector<Baseline>& baselines, const Job& job,
                    base::Progress& progress);

Result tune_jscop(const base::Path& file, const std::map<std::string, int64_t>& sizes,
                  const Job& job, base::Progress& progress);

}  // namespace perfcast::loop
