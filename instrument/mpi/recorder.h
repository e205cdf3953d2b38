// libperfcast-mpi, the run-time of `--for mpi-time`: what it keeps of a rank's calls.
#pragma once

#include <mpi.h>

#include <chrono>
#include <mutex>

#include "trace/mpi_profile.h"

namespace perfcast::instrument {

// The data of one point-to-point message.
struct Transfer {
  int peer = MPI_PROC_NULL;  // a send's receiver in the world; MPI_UNDEFINED if it is outside
  uint64_t bytes = 0;
};

uint64_t bytes_of(int64_t count, MPI_Datatype type);
// Zero for an intercommunicator.
int size_of(MPI_Comm comm);

// Times one call. Its sizes are noted only after it has succeeded, when its arguments are valid.
// The calls that MPI makes inside it are not the program's, and are left out.
class Call {
 public:
  Call(const char* name, const void* caller);
  Call(const Call&) = delete;
  ~Call();

  template <class Note>
  int end(int result, Note note) {
    if (const std::unique_lock lock = count(); lock && result == MPI_SUCCESS) note(*this);
    return result;
  }

  // These are for `note`.
  static Transfer send(int peer, MPI_Comm comm, int count, MPI_Datatype type);
  static Transfer receive(int peer, int count, MPI_Datatype type);
  static void prepares(MPI_Request persistent, const Transfer& transfer);
  void moves(uint64_t bytes) { site_->bytes += bytes; }
  void moves(const Transfer& transfer);
  void starts(int count, const MPI_Request* requests);

 private:
  // Holds the recorder, unless the call is not to be recorded.
  std::unique_lock<std::mutex> count();

  const char* name_;
  const char* place_ = nullptr;
  const void* caller_ = nullptr;
  bool nested_;
  trace::MpiSite* site_ = nullptr;
  std::chrono::steady_clock::time_point began_;
};

// After MPI_Init. The profile is written when MPI_Finalize has run the program's callbacks.
void start_recording();
// Before it is freed, since MPI hands its handle out again.
void forget(MPI_Request request);

}  // namespace perfcast::instrument
