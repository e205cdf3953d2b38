// `perfcast cc --for roofline`: the user's clang or flang, with our pass plugin and line numbers.
#pragma once

#include "base/process.h"
#include "rewriter/command_line.h"

namespace perfcast::roofline {

// The named functions are kept from being inlined, so that their calls can be traced.
base::ExitStatus compile(const rewriter::CommandLine& command,
                         const std::vector<std::string>& functions);

}  // namespace perfcast::roofline
