// The blocks of C that take a nest's place, or go around it. They throw as loop_writer.h does.
#pragma once

#include "tune/search/model.h"
#include "tune/search/plan.h"

namespace perfcast::loop {

// The plan's loops, behind a check that falls back to `original`. The check is for `whole`, which
// is `model` before it was privatised.
std::string tuned_code(const Plan& plan, const Model& model, const Model& whole,
                       const std::string& original);

// These call tune/measure/tune_clock.h.
// Notes the parameters, and then whether the check passes.
std::string noting_code(const Model& model);
// Passes each element that is read through perfcast_tune_shake.
std::string shaking_code(const Model& model);
// Passes each element that is written to perfcast_tune_mix.
std::string mixing_code(const Model& model);

}  // namespace perfcast::loop
