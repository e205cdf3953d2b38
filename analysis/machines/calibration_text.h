// The file that `perfcast machines --calibrate` writes.
#pragma once

#include <string>

#include "machines/calibrate/measure.h"

namespace perfcast::report {

// `cpu` was fitted to the measurements, and the preset `like` gives the rest of its core.
std::string calibration_text(const machines::Cpu& cpu, const machines::Measurements& measured,
                             std::string_view like);

}  // namespace perfcast::report
