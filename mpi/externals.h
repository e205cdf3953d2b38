// What the functions whose code we do not have do with their arguments.
#pragma once

#include <llvm/IR/InstrTypes.h>

#include <optional>

#include "instrument/mpi/ranks/program.h"

namespace perfcast::mpi {

enum class Effect : uint8_t {
  pure,       // it only reads, so it can go if its result is not needed
  output,     // it prints its floating-point arguments, and nothing comes of them
  no_floats,  // it reads no floating-point memory, and moves no pointers: strings, input, free
  allocates,  // the same, but it stores new memory through its first argument
  clock,
  mpi,
  unknown  // it may read, write and link up all that it can reach
};

// Also where Fortran's implicit interfaces give the call another type than the function's.
llvm::Function* callee_of(const llvm::CallBase& call);
// It has no IR, and is not of MPI or of a language's own library.
bool is_in_other_library(const llvm::Function& function);
// Of a call of a declaration.
Effect effect_of(const llvm::CallBase& call);

// The arguments of an MPI call that are payloads.
struct Payload {
  instrument::Channel channel;
  std::optional<unsigned> sent;
  std::optional<unsigned> received;
};
std::optional<Payload> payload_of(const llvm::CallBase& call);

}  // namespace perfcast::mpi
