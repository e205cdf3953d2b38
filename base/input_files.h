// Remembers the files that this command has read, so that no output overwrites one.
#pragma once

#include "base/files.h"

namespace perfcast::base {

// `read_input` calls this itself.
void note_input(const Path& path);
// Recognises the file under any name or link.
bool is_input(const Path& path);

}  // namespace perfcast::base
