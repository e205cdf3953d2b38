// The result of a schedule search, in each of its forms.
#pragma once

#include "report/chart/chart.h"
#include "report/style.h"
#include "tune/result.h"

namespace perfcast::tune {

std::string text_of(const Result& result, report::Style style);
std::string json_of(const Result& result);
std::string report_page(const Result& result);
std::string plot_of(const Result& result, report::ImageFormat format);

// The wording that the forms share.
std::string name_of(const RegionResult& region);  // "solve, lines 12-20"
std::string name_of(const Timing& timing);
std::string verdict_of(const RegionResult& region);
std::string validation_of(const RegionResult& region);
std::vector<std::string> loops_of(const RegionResult& region);
std::vector<std::string> notes_of(const RegionResult& region, const Settings& settings);

}  // namespace perfcast::tune
