// Copies of a unit's source files, so that a recording opens on another machine.
#pragma once

#include <string_view>

namespace perfcast::instrument {

// Stores each file of the table that is still as it was when it was rewritten. Needs the
// GlobalLock.
void store_sources(std::string_view table);

}  // namespace perfcast::instrument
