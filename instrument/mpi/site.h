// How an MPI call learns where it comes from.
#pragma once

// Set just before the call by the rewriter or the pass plugin, and cleared by the call.
extern "C" [[gnu::visibility("default")]] const char* perfcast_mpi_site;

namespace perfcast::instrument {

// Of a Fortran binding, which calls the C function in its turn.
inline thread_local const void* fortran_caller = nullptr;

}  // namespace perfcast::instrument
