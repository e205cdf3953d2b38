// Which arguments of MPI's calls hold the program's data, in C and in Fortran.
#pragma once

#include <llvm/IR/InstrTypes.h>

#include <optional>

#include "mpi/runtime/predefined.h"
#include "mpi/runtime/program.h"

namespace perfcast::mpi {

// Positions among the arguments.
struct BufferArguments {
  unsigned address;
  std::optional<unsigned> type;   // none for packed data
  std::optional<unsigned> count;  // if one count gives the buffer's whole length
};

struct Payload {
  std::optional<Channel> channel;  // none for MPI_Pack and MPI_Unpack, which only copy
  std::optional<BufferArguments> sent;
  std::optional<BufferArguments> received;
};
std::optional<Payload> payload_of(const llvm::CallBase& call);

bool makes_datatype(const llvm::CallBase& call);
bool is_fortran(const llvm::CallBase& call);
// Also finds a constant that Fortran passes by address.
std::optional<int64_t> constant_argument(const llvm::CallBase& call, unsigned position);

struct PredefinedType {
  Content content;
  uint64_t extent;  // an upper bound, in bytes
};
// Looks a type up by the name of its object in mpi.h, or by its number in mpif.h.
std::optional<PredefinedType> predefined_type(llvm::StringRef object);
std::optional<PredefinedType> predefined_type(int64_t number);

}  // namespace perfcast::mpi
