// The forms in which a roofline result is shown.
#pragma once

#include "cpuside/roofline/roofline.h"
#include "report/chart/chart.h"
#include "report/style.h"

namespace perfcast::roofline {

// How much the text shows: only the flops a cycle, one screen, or every table of ERM's report.
enum class Detail : uint8_t { performance, screen, full };

std::string text_of(const Result& result, Detail detail, report::Style style);
std::string json_of(const Result& result);
std::string page_of(const Result& result);
std::string plot_of(const Result& result, report::ImageFormat format);

}  // namespace perfcast::roofline
