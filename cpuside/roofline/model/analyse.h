// The Extended Roofline Model of Caparrós Cabezas and Püschel (IISWC 2014), with every dependence
// kept. docs/roofline-model.md has the model.
//
// Memory follows the data's footprint, and not the number of nodes.
#pragma once

#include "cpuside/roofline/model/result.h"
#include "cpuside/roofline/dag/dag.h"

namespace perfcast::roofline {

struct Options {
  bool sensitivity = false;
  unsigned threads = 1;
};

// Reads the source to its end, once for all the cores. A warm core that saw only one call has
// scheduled nothing.
std::vector<Analysis> analyse(trace::DagSource& source, std::span<const machines::Core> cores,
                              const Options& options);

Bottleneck find_bottleneck(const Schedule& schedule, const machines::Core& core);

}  // namespace perfcast::roofline
