// What `perfcast blocks` shares between one program and a suite.
#pragma once

#include <cstdio>

#include "cli/shared_flags.h"
#include "cpuside/blocks/sampling/sampling.h"
#include "cpuside/blocks/report/report.h"

namespace perfcast::cli {

struct BlocksOptions {
  blocks::SamplingOptions sampling;
  std::string machine;
  std::string cpu;
  uint32_t top = 10;
  ResultFiles files;
  std::string bhive;
  std::string assembly;
  // One of these.
  std::vector<std::string> app;
  std::string input;
  std::string suite;

  // Only a suite has these.
  std::string state = "perfcast.suite";
  JobOptions runner;
  bool again = false;
  bool stored = false;
  std::string combination;
};

// Gives the exit status.
int run_suite(const BlocksOptions& options);

// Writes the text and every form that the options ask for.
void deliver_profile(const blocks::Profile& profile, const BlocksOptions& options, std::FILE* text,
                     const std::vector<report::SuiteRun>& runs = {});

}  // namespace perfcast::cli
