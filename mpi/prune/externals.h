// What the functions whose code we do not have do with their arguments. One that is not listed is
// taken to do anything.
#pragma once

#include <llvm/IR/InstrTypes.h>

namespace perfcast::mpi {

enum class Effect : uint8_t {
  pure,         // it only reads, so it can go if its result is not needed
  prints,       // its arguments go to the standard output or error
  writes_file,  // or to any other stream
  reads_file,   // it writes through its arguments what a file holds
  reads_text,   // it computes with the bytes that its arguments point to
  manages,      // it reads only names and descriptors, and moves no pointers: free, fopen
  allocates,    // the same, but it stores new memory through its first argument
  assigns,      // flang's copy from one descriptor's data to another's
  clock,
  mpi,
  in_memory,  // it may read, write and link up all that it can reach
  unknown     // and read files too
};

// `words` are separated by spaces. One that ends in * matches the start of a name.
bool is_among(llvm::StringRef name, llvm::StringRef words);
// Also where Fortran's implicit interfaces give the call another type than the function's.
llvm::Function* callee_of(const llvm::CallBase& call);
// Whether nothing takes its address.
bool is_only_called(const llvm::Function& function);
// It has no IR, and is not of MPI or of a language's own library.
bool is_in_other_library(const llvm::GlobalObject& object);
// Of a call of a declaration, or through a pointer.
Effect effect_of(const llvm::CallBase& call);
// Whether the module uses a function with one of these names.
bool uses_any(const llvm::Module& module, llvm::StringRef words);

}  // namespace perfcast::mpi
