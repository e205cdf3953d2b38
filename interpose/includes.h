// Finds the headers that a source may include, without running a preprocessor.
//
// It errs towards too many: conditions are ignored, and every folder that has a name gives its
// file. For `#include MACRO`, each word that the macros' definitions can yield is tried as a name.
#pragma once

#include "interpose/sources.h"

namespace perfcast::interpose {

// Adds files to `unit.headers`, by absolute path. Those that are there already are scanned too.
void collect_headers(SourceUnit& unit);

}  // namespace perfcast::interpose
