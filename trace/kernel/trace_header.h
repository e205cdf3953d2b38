// A ReplayedLaunch as the text that a trace file holds.
#pragma once

#include <string>
#include <string_view>

#include "trace/kernel/replayed.h"

namespace perfcast::trace {

std::string to_header(const ReplayedLaunch& launch);
// Throws base::Error unless every index and size in it is one that the simulators can rely on.
ReplayedLaunch from_header(std::string_view text);

}  // namespace perfcast::trace
