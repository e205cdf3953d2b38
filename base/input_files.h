// The files that this command has read, so that no output takes the place of one.
#pragma once

#include "base/files.h"

namespace perfcast::base {

// `read_input` does this by itself.
void note_input(const Path& path);
// By any name or link.
bool is_input(const Path& path);

}  // namespace perfcast::base
