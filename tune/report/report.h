// The result of a schedule search, in each of its forms.
#pragma once

#include "report/chart/chart.h"
#include "report/style.h"
#include "tune/result.h"

namespace perfcast::report {

std::string tune_text(const loop::Result& result, Style style);
std::string tune_json(const loop::Result& result);
std::string tune_html(const loop::Result& result);
std::string tune_plot(const loop::Result& result, ImageFormat format);

// "solve, lines 12-20"
std::string region_name(const loop::RegionResult& region);
std::string verdict_of(const loop::RegionResult& region);

}  // namespace perfcast::report
