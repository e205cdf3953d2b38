// Puts a library of ours into the programs that we start.
#pragma once

#include <map>
#include <string>

namespace perfcast::base {

// Adds lib/NAME under the install root to a Command's environment, after whatever that or our own
// preloads already. Throws base::Error if the loader could not find it.
void preload(std::map<std::string, std::string>& environment, const std::string& name);

}  // namespace perfcast::base
