// Compares replay's outputs with those that the app got.
//
// Bytes must be equal, except in a buffer that the kernel declares or writes as floating point.
// There the error is |a - b| / max(|a|, |b|, m), where m is the buffer's median magnitude rounded
// down to a power of two, so that a sum that cancels to nearly zero is judged by its neighbours.
#pragma once

#include "replay/plan.h"
#include "trace/replayed.h"

namespace perfcast::replay {

// `memory` is laid out by the plan.
trace::Verdict verify(const base::Path& recording, const trace::Launch& launch,
                      const trace::Kernel& kernel, const Plan& plan, const uint8_t* memory,
                      double tolerance);

}  // namespace perfcast::replay
