// libperfcast-mpi, the run-time of `--for mpi-time`: what it keeps of a rank's calls.
#pragma once

#include <mpi.h>

#include <chrono>
#include <mutex>

#include "trace/mpi_profile.h"

namespace perfcast::instrument {

// One point-to-point message.
struct Send {
  int peer = MPI_PROC_NULL;  // in the world; MPI_UNDEFINED if it is outside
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
  static Send send(int peer, MPI_Comm comm, int count, MPI_Datatype type);
  // A persistent request, which receives if it has no `send`.
  static void prepares(MPI_Request request, std::optional<Send> send);
  void moves(uint64_t bytes) { site_->bytes += bytes; }
  void moves(const Send& send);
  void moves(const Send& send, MPI_Request request);
  void received(const MPI_Status& status);
  void receives(MPI_Request request);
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

// A receive's bytes are known when a wait or a test completes it, and count where it was posted.
class Completion {
 public:
  // Before the call. It takes the place of statuses that would be ignored.
  Completion(int count, const MPI_Request* requests, MPI_Status*& statuses);

  // These are for `note`.
  void all() const;
  void some(int count, const int* indices) const;

 private:
  std::vector<trace::MpiSite*> sites_;  // empty if none is a receive
  std::vector<MPI_Status> own_statuses_;
  const MPI_Status* statuses_;
};

// After MPI_Init. The profile is written when MPI_Finalize has run the program's callbacks.
void start_recording();
// Before it is freed, since MPI hands its handle out again.
void forget(MPI_Request request);

}  // namespace perfcast::instrument
