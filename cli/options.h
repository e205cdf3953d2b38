// The command line, once parsed.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "machines/reader.h"
#include "sched/warp/simulate.h"

namespace perfcast::cli {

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
  std::vector<std::string> machines{std::string(machines::default_gpu)};
  machines::Overrides overrides;
  sched::Options simulation;
  Edits edits;
  double tolerance = 1e-4;
  std::optional<double> timeout;
  std::string device;
  std::string json;
  bool profile = false;

  // Only `replay` has these.
  bool count_only = false;
  bool time = false;
  std::string trace;
  std::optional<std::string> dump_source;
};

struct MachinesOptions {
  std::vector<std::string> names;
  machines::Overrides overrides;
  bool toml = false;
  std::string json;
};

struct Options {
  std::string verb;  // empty if there is only `help` to print
  std::string help;
  RecordOptions record;
  AnalysisOptions analysis;
  MachinesOptions machines;
};

// Throws base::UsageError.
Options parse_arguments(int argc, const char* const* argv);

}  // namespace perfcast::cli
