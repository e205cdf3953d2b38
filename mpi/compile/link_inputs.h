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

// "Foreign" code is code without IR, because `perfcast cc` did not compile it.
struct LinkInputs {
  base::Path program;
  std::vector<base::Path> libraries_with_ir;  // shared libraries
  std::vector<base::Path> foreign_libraries;  // shared libraries, other than MPI's and ours
  std::set<base::Path> only_ir;               // objects and archives that have no foreign code
  std::set<std::string> library_symbols;      // what the libraries with IR define
  bool has_assembly = false;                  // an assembly source, whose object is not kept
  // Maps a symbol to a foreign file that uses it.
  std::map<std::string, std::string> foreign_uses;
  // Maps a symbol to the foreign object that defines it, if that object has variables.
  std::map<std::string, std::string> foreign_state;
};

// `dependencies` is what the linker's --dependency-file wrote. These throw base::Error.
LinkInputs read_link_inputs(const base::Path& program, const base::Path& dependencies);
// Resolves symbols as the loader would: the program's definitions win over its libraries'.
std::unique_ptr<llvm::Module> link_ir(const LinkInputs& inputs, llvm::LLVMContext& context);
// `name` is a file name, such as libmpi.so.40.
bool is_mpi_library(const std::string& name);

}  // namespace perfcast::mpi
