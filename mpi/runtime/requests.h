// A send or a receive, from its start (messages.cpp) to its completion (completion.cpp).
#pragma once

#include "mpi/runtime/mailbox.h"

namespace perfcast::instrument {

enum class SendMode : uint8_t { standard, synchronous, buffered };

}  // namespace perfcast::instrument

struct ompi_request_t {
  bool sends = false;
  perfcast::instrument::Buffer buffer;
  int peer = MPI_PROC_NULL;
  int tag = 0;
  MPI_Comm comm = nullptr;
  perfcast::instrument::SendMode mode = perfcast::instrument::SendMode::standard;
  bool persistent = false;

  perfcast::instrument::Rank* owner = nullptr;
  bool active = false;
  bool abandoned = false;  // freed before it was done
  double posted = 0;       // by its owner's estimated clock
  double done = perfcast::instrument::never;
  uint32_t message = perfcast::instrument::Trace::none;
  size_t event = 0;  // that posted it
  MPI_Status status{};
  int number = -1;
};

namespace perfcast::instrument {

using Request = ompi_request_t;

inline constexpr MPI_Status no_peer_status{.MPI_SOURCE = MPI_PROC_NULL, .MPI_TAG = MPI_ANY_TAG};
inline constexpr const char* any_order =
    "takes whichever message comes first; one possible order was followed";

// Fails for a communicator, a rank or a tag that is not valid.
void check_envelope(Request& request);
const Letter* find_letter(const Request& receive);
MPI_Status status_of(const Letter& letter);
// Waits until it is done. With `just_posted`, the event that posted it also waits.
void finish(Request& request, MPI_Status* status, bool just_posted = false);

}  // namespace perfcast::instrument
