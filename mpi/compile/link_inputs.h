// What a real link of the program read, and the IR that it carries.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "base/files.h"

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace perfcast::mpi {

// "Foreign" code has no IR.
struct LinkInputs {
  base::Path program;
  std::vector<base::Path> libraries_with_ir;  // shared ones
  std::vector<base::Path> foreign_libraries;  // shared ones, but for MPI's and ours
  std::set<base::Path> only_ir;               // objects and archives, by their canonical paths
  std::set<std::string> library_symbols;      // what the libraries with IR define
  bool has_assembly = false;                  // whose objects are gone
  // By a symbol's name, a foreign file that uses it.
  std::map<std::string, std::string> foreign_uses;
  // And the foreign object that defines it, if that has variables.
  std::map<std::string, std::string> foreign_state;
};

// `dependencies` is what the linker's --dependency-file wrote. These throw base::Error.
LinkInputs read_link_inputs(const base::Path& program, const base::Path& dependencies);
// As the loader would: the program's definitions come before those of its libraries.
std::unique_ptr<llvm::Module> link_ir(const LinkInputs& inputs, llvm::LLVMContext& context);

// By its file name, such as libmpi.so.40.
bool is_mpi_library(const std::string& name);

}  // namespace perfcast::mpi
