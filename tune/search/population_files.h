// Imports schedules, and exports each generation of a search in Polyite's formats.
#pragma once

#include "base/files.h"
#include "tune/search/candidate.h"

namespace perfcast::tune {

// The schedule of a JSCOP, which has no tunings, or those of a generation's JSON. Throws
// base::Error if one is not legal.
std::vector<Configuration> read_schedules(const base::Path& file, const Scops& scops);

std::string generation_json(unsigned generation, const Population& population);
std::string generation_csv(const Population& population);

}  // namespace perfcast::tune
