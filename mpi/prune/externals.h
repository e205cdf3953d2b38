// What external functions do with their arguments. One that is not listed may do anything.
#pragma once

#include "mpi/pass/count.h"

namespace perfcast::mpi {

enum class Effect : uint8_t {
  pure,         // only reads, so it can be removed if its result is not needed
  prints,       // writes its arguments to stdout or stderr
  writes_file,  // writes them to any other stream
  reads_file,   // stores a file's content through its arguments
  reads_text,   // computes with the bytes that its arguments point to
  bookkeeping,  // reads only names and descriptors, and copies no pointers: free, fopen
  allocates,    // the same, but stores a pointer to new memory through its first argument
  assigns,      // flang's copy from one descriptor's data to another's
  clock,
  mpi,
  memory_only,  // may read and write all the memory that it can reach, pointers included
  unknown       // may do the same, and read files too
};

// `patterns` are names separated by spaces. One that ends in * matches any name with that prefix.
bool matches_any(llvm::StringRef name, llvm::StringRef patterns);
// Whether the module uses a function whose name matches.
bool uses_any(const llvm::Module& module, llvm::StringRef patterns);
// Whether nothing takes its address.
bool is_only_called(const llvm::Function& function);
// Whether it has no IR, and belongs neither to MPI nor to a language's own library.
bool is_third_party(const llvm::GlobalObject& object);
// For a call of a declaration, or an indirect call.
Effect effect_of(const llvm::CallBase& call);

}  // namespace perfcast::mpi
