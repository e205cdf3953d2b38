// A kernel's regions and sites, tied to the IR that they came from.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include <vector>

#include "trace/kernel/kernel.h"

namespace llvm {
class Function;
class Instruction;
class Use;
class Value;
}  // namespace llvm

namespace perfcast::kernelpass {

// An instruction that touches memory, a barrier, or the end of a loop's iteration.
struct Access {
  llvm::Instruction* instruction = nullptr;
  llvm::Use* pointer = nullptr;  // none for images and for sites that touch nothing
  trace::Site site;
  trace::ScalarType type = trace::ScalarType::none;
  int site_number = -1;  // negative if a GPU would use registers, so that no record is made
};

struct Analysis {
  trace::Kernel kernel;
  llvm::DenseMap<const llvm::Value*, uint32_t> region_of;  // arguments, variables and allocas
  std::vector<Access> accesses;                            // in the order of their sites
  std::vector<llvm::Instruction*> pauses;  // where a work-item checks its quota of records
};

// Fills the parameters and regions, and makes room in the frame for private arrays.
void find_regions(llvm::Function& function, Analysis& analysis);

// Fills the accesses, sites, references and pauses. trace::Site explains the numbering.
void find_sites(llvm::Function& function, Analysis& analysis);

// Finds the type that is stored to each region, the regions whose values affect addresses or
// branches, the sites that wait for loads, and the launch's sizes that the kernel depends on.
void find_dependences(llvm::Function& function, Analysis& analysis);

}  // namespace perfcast::kernelpass
