// A driver's header declares some 14,000 builtins, and parsing it takes longer than compiling most
// kernels. Generated code calls few, so it can often declare them itself.
//
//   v3 = sqrt((float)v2);    gives    PC_REALS(1, sqrt)
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace perfcast::kernelpass {

// Returns declarations written with runtime.cl's macros, or nothing if those cannot declare one.
std::optional<std::string> prototypes_for(std::string_view code);

}  // namespace perfcast::kernelpass
