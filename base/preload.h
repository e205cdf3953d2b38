// Puts a library of ours into the programs that we start.
#pragma once

#include <map>
#include <string>

namespace perfcast::base {

// Appends lib/NAME under the install root to the LD_PRELOAD of a Command's environment, which
// defaults to our own. Throws base::Error if the loader would not find the library.
void preload(std::map<std::string, std::string>& environment, const std::string& name);

}  // namespace perfcast::base
