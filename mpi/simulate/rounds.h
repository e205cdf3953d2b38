// Expands a collective into rounds of messages, by the textbook algorithms for short messages:
// binomial trees, recursive doubling, Bruck's allgather, dissemination, and pairwise exchange.
#pragma once

#include <functional>
#include <span>

#include "mpi/runtime/trace.h"

namespace perfcast::mpi {

// In a round each rank starts all its sends, and then waits for them and for its receives. The
// messages are between ranks of the communicator.
void for_each_round(const Trace& trace, const Trace::Collective& collective,
                    const std::function<void(std::span<const Trace::Message>)>& visit);

}  // namespace perfcast::mpi
