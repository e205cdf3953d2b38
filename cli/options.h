// The options of the verbs that record and simulate.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/flags.h"
#include "cli/gate.h"
#include "cli/shared_flags.h"
#include "machines/reader.h"
#include "sched/warp/simulate.h"

namespace perfcast::cli {

// How many jobs replay at a time through a launcher, unless --jobs says.
inline constexpr unsigned launched_jobs = 16;

struct Selection {
  std::string kernel;
  uint64_t skip = 0;
  std::optional<uint64_t> count;
};

struct RecordOptions {
  std::string output = "perfcast.rec";
  Selection selection;
  bool all = false;
  std::string pose;
  std::vector<std::string> app;
};

// A changed kernel, to run on the recorded inputs.
struct Edits {
  std::string source;
  std::vector<std::string> defines;
  std::string local_size;

  bool any() const { return !source.empty() || !defines.empty() || !local_size.empty(); }
};

struct AnalysisOptions {
  std::string input = "perfcast.rec";
  Selection selection;
  std::vector<std::string> machines;  // of any kinds; a kind that is not named has its default
  machines::Overrides overrides;
  sched::Options simulation;
  bool threads_given = false;
  JobOptions runner;
  Edits edits;
  double tolerance = 1e-4;
  std::optional<double> timeout;
  std::string device;
  ResultFiles files;
  std::string csv;
  std::string callgrind;
  std::string timeline;
  GateOptions gate;
  bool profile = false;

  // Only `replay` has these.
  bool kernels_only = false;
  bool count_only = false;
  bool time = false;
  std::string trace;
  std::optional<std::string> dump_source;
};

void add_overrides(Flags& flags, machines::Overrides& overrides);
void add_recording(Flags& flags, RecordOptions& options);
void add_analysis(Flags& flags, AnalysisOptions& options);
// Those of `add_analysis`, with the input and the changes to its kernels.
void add_input(Flags& flags, AnalysisOptions& options, const char* what);

}  // namespace perfcast::cli
