// The forms in which weighted basic blocks are shown.
#pragma once

#include "cpuside/blocks/blocks.h"
#include "report/chart/chart.h"
#include "report/style.h"

namespace perfcast::blocks {

// `top` limits the functions and the blocks.
std::string text_of(const Result& result, size_t top, report::Style style);
std::string json_of(const Result& result);
std::string page_of(const Result& result);
std::string plot_of(const Result& result, report::ImageFormat format);

// For throughput predictors: blocks of the heaviest block's ISA, without a last jump or call.
struct Export {
  std::string text;
  std::string left_out;  // a sentence; empty if nothing was
};
Export bhive_of(const Profile& profile);
Export assembly_of(const Profile& profile);

}  // namespace perfcast::blocks
