// Compares replay's outputs with those that the app got.
//
// Bytes must be equal, except in a buffer that the kernel declares or writes as floating point.
// There the error is |a - b| / max(|a|, |b|, m), so that a sum that cancels to nearly zero is
// compared at the scale of the other elements. m is the median of the distinct powers of two in the
// buffer, so a sentinel such as FLT_MAX counts once however many elements hold it.
#pragma once

#include "gpu/replay/plan.h"
#include "trace/kernel/replayed.h"

namespace perfcast::replay {

// `memory` is laid out by the plan.
trace::Verdict verify(const base::Path& recording, const trace::Launch& launch,
                      const trace::Kernel& kernel, const Plan& plan, const uint8_t* memory,
                      double tolerance);

}  // namespace perfcast::replay
