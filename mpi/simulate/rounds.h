// A collective as rounds of messages, by the textbook algorithm for short ones: binomial trees,
// recursive doubling, Bruck's gather, dissemination, and pairwise exchange.
#pragma once

#include <functional>
#include <span>

#include "mpi/runtime/trace.h"

namespace perfcast::mpi {

using Trace = trace::MpiTrace;

// In a round each rank starts all its sends, and then waits for them and for its receives. The
// messages are between ranks of the communicator.
void for_each_round(const Trace& trace, const Trace::Collective& collective,
                    const std::function<void(std::span<const Trace::Message>)>& visit);

}  // namespace perfcast::mpi
