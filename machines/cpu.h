// A CPU, as docs/formats/machine.md describes it. Sizes are bytes; times are cycles of the core's
// clock.
#pragma once

#include "machines/core.h"
#include "machines/gpu.h"

namespace perfcast::machines {

struct CpuLevel : CacheLevel {
  bool shared = false;  // by all cores; every level below a shared one is shared too
  Prefetcher prefetcher;
};

struct Cpu {
  std::string name;
  std::string title;
  std::string sources;
  std::string validation;
  std::vector<std::string> changes;  // the command-line options that changed it

  std::vector<CpuLevel> levels;  // none has sectors; empty if it has no caches
  uint32_t dram_latency = 0;

  Core core;
  std::string core_sources;  // follows "figures from"; says so if the core is another CPU's
  std::string llvm_name;     // as after -mcpu; empty if LLVM has no model of it
};

}  // namespace perfcast::machines
