// Generates the C that replaces a nest or instruments it. Throws as loop_writer.h does.
#pragma once

#include "tune/search/plan.h"
#include "tune/search/scop.h"

namespace perfcast::tune {

// The plan's loops, behind a run-time check that falls back to `original`. The check is built from
// `plain`, which is the SCoP before privatisation.
std::string tuned_code(const LoopPlan& plan, const Scop& scop, const Scop& plain,
                       const std::string& original);

// These generate calls to the functions of tune/measure/tune_clock.h.
// Records the parameters, and then whether the run-time check passes.
std::string record_sizes_code(const Scop& scop);
// Passes each element that is read through perfcast_tune_shake.
std::string perturb_inputs_code(const Scop& scop);
// Passes each element that is written to perfcast_tune_mix.
std::string hash_outputs_code(const Scop& scop);

}  // namespace perfcast::tune
