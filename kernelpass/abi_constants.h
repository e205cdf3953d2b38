// The constants of trace/kernel/abi.h, as the macros that runtime.cl uses.
#pragma once

#include <string>

namespace perfcast::kernelpass {

std::string abi_constants();

}  // namespace perfcast::kernelpass
