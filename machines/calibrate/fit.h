// Turns measurements into the model's figures, which are whole cycles and lanes.
#pragma once

#include "machines/calibrate/measure.h"

namespace perfcast::machines {

// `cpu` has the cache levels that were measured, and supplies every figure that was not measured.
Cpu fit(Cpu cpu, const Measurements& measured);

}  // namespace perfcast::machines
