// Basic blocks, weighted by the samples that fell into them. A weight is a share of time or of
// events, and not of executions.
#pragma once

#include <map>
#include <optional>

#include "cpuside/blocks/sampling/samples.h"

namespace perfcast::blocks {

struct BlockInstruction {
  uint64_t address = 0;
  uint32_t size = 0;
  std::string text;  // as llvm-mca reads it; AT&T syntax on x86
  std::string file;  // if there is debug information
  uint32_t line = 0;
  uint64_t samples = 0;
};

struct Caller {
  std::string object;
  std::string function;
  double share = 0;  // of the block's weight
};

// Where a merged block was found.
struct Occurrence {
  std::string run;  // of a suite
  std::string object;
  std::string function;
  uint64_t address = 0;
  double weight = 0;
};

struct Block {
  std::string object;
  std::string function;  // demangled; "0x1234" for one that is known only by its unwind table
  std::string isa;       // "x86-64" or "aarch64"
  uint64_t address = 0;  // as a disassembler shows it
  std::string hex;
  std::vector<BlockInstruction> instructions;
  bool ends_in_control_flow = false;  // throughput predictors take the block without that
  uint64_t samples = 0;
  double weight = 0;
  // Instructions by kind: "integer", "float", "vector", "move", "branch", "call" and "other" add
  // up to all; "load" and "store" count those of any kind that touch memory.
  std::map<std::string, uint32_t> mix;
  std::optional<double> cycles;         // of an iteration in a steady state, by LLVM's MCA
  std::string no_cycles;                // why there is no such prediction
  std::vector<Caller> callers;          // the largest first, if stacks were kept
  std::vector<Occurrence> occurrences;  // only after `merge`
};

// Samples that fell into no block.
struct Unattributed {
  std::string object;
  std::string reason;
  uint64_t samples = 0;
  double weight = 0;
};

// The weights of `blocks` and `unattributed` add up to 1, unless there are no samples.
struct Profile {
  std::string method;
  std::string event;
  uint64_t samples = 0;
  std::map<std::string, std::string> cpus;  // by ISA: the one for which cycles were predicted
  std::vector<Block> blocks;                // the heaviest first, as in `unattributed`
  std::vector<Unattributed> unattributed;
  std::vector<std::string> notes;
};

// `cpu` is a name that llvm-mca knows; empty for this machine's, or "generic" on another ISA.
Profile profile_of(const Samples& samples, const std::string& cpu);

// Each run counts equally. Blocks are equal if their bytes are, a last jump or call aside.
Profile merge(const std::vector<std::pair<std::string, Profile>>& runs);

void sort_by_weight(Profile& profile);
// The block's bytes without a last jump or call.
std::string body_hex(const Block& block);

}  // namespace perfcast::blocks
