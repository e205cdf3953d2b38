// Compares replay's outputs with those that the app got.
//
// Bytes must be equal, except in a buffer that the kernel declares or writes as floating point.
// There the error is |a - b| / max(|a|, |b|, m), so that a sum that cancels to nearly zero is
// judged by its neighbours. m is the middle one of the powers of two that occur in the buffer:
// however many elements hold a sentinel such as FLT_MAX, it counts once.
#pragma once

#include "gpu/replay/plan.h"
#include "trace/kernel/replayed.h"

namespace perfcast::replay {

// `memory` is laid out by the plan.
trace::Verdict verify(const base::Path& recording, const trace::Launch& launch,
                      const trace::Kernel& kernel, const Plan& plan, const uint8_t* memory,
                      double tolerance);

}  // namespace perfcast::replay
