// A kernel's regions and sites, tied to the IR that they came from.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SmallVector.h>

#include <vector>

#include "trace/kernel/kernel.h"

namespace llvm {
class BasicBlock;
class Function;
class Instruction;
class LoopInfo;
class Use;
class Value;
}  // namespace llvm

namespace perfcast::kernelpass {

// An instruction that touches memory, a barrier, or a marker.
struct Access {
  llvm::Instruction* instruction = nullptr;
  llvm::Use* pointer = nullptr;  // none for images and for sites that touch nothing
  trace::Site site;
  trace::ScalarType type = trace::ScalarType::none;
  // An access that a GPU merges or splits runs as it was written, and other Accesses are recorded.
  // One that a GPU would keep in registers only runs.
  bool runs = true;
  bool recorded = true;
  int64_t offset = 0;                                     // of what is recorded, from the pointer
  llvm::SmallVector<const llvm::Instruction*, 0> merged;  // all that a merged record stands for
  llvm::SmallVector<uint32_t, 0> components;  // if there are any, a vector load reads only these
  int site_number = -1;                       // of one that is recorded
};

struct Analysis {
  trace::Kernel kernel;
  llvm::DenseMap<const llvm::Value*, uint32_t> region_of;  // arguments, variables and allocas
  std::vector<Access> accesses;
  std::vector<llvm::Instruction*> pauses;  // where a work-item checks its quota of records
};

// Fills the parameters and regions, and makes room in the frame for private arrays.
void find_regions(llvm::Function& function, Analysis& analysis);

// Fills the accesses, in the order of each block's instructions.
void find_accesses(llvm::Function& function, Analysis& analysis);

// Numbers the recorded accesses, as trace::Site explains, and fills the sites, references and
// pauses. It adds the markers that loops need.
void find_sites(llvm::Function& function, Analysis& analysis);

// Puts a marker before the instruction, and gives its place among the accesses. `trips` may be
// null.
size_t add_marker(llvm::Instruction* before, llvm::Value* trips, Analysis& analysis);

// The order of the sites: control flow only goes forward, but for the ends of loops, and each
// loop's blocks are together.
std::vector<llvm::BasicBlock*> blocks_in_order(llvm::Function& function,
                                               const llvm::LoopInfo& loops);

// The file and line, or the nearest that can be found. The line is 0 if there is none.
std::pair<std::string, uint32_t> source_of(const llvm::Instruction& instruction);

// Finds the type that is stored to each region, the regions whose values affect addresses or
// branches, the sites that wait for loads, and the launch's sizes that the kernel depends on.
void find_dependences(llvm::Function& function, Analysis& analysis);

}  // namespace perfcast::kernelpass
