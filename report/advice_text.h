// What to change, the largest saving first:
//
//   1. transpose.cl:4: uncoalesced: out, in transpose_naive
//      Each work-item writes out 1,024 elements from its neighbour. ...
//      Change: get_global_id(0) should vary fastest ...
//      Saves about 917,504 sectors (28 MiB) a launch, over 2 launches.
#pragma once

#include "analysis/report/report.h"

namespace perfcast::report {

struct PlacedFinding {
  advice::Finding finding;
  std::string where;                 // "in transpose_naive"
  uint64_t repeats = 1;              // the launches that would each save this much
  std::vector<std::string> command;  // of ours, that would make the change
  bool approximate = false;          // the other launches may save more or less
};

// Each once, however many launches of its kernel have it.
std::vector<PlacedFinding> findings_of(const Report& report);
std::vector<PlacedFinding> findings_of(const HostReport& host);
std::string advice_text(std::vector<PlacedFinding> findings, Style style);

}  // namespace perfcast::report
