// One function's schedule on one CPU, and the forms in which it is shown.
#pragma once

#include <memory>
#include <span>

#include "cpuside/roofline/model/result.h"
#include "machines/cpu.h"
#include "report/chart/chart.h"
#include "report/style.h"
#include "cpuside/roofline/dag/app.h"

namespace perfcast::report {

struct RooflineReport {
  machines::Cpu cpu;
  roofline::Analysis analysis;
};

// One run of the app, on at least one CPU.
struct RooflineRun {
  trace::DagRun run;
  std::vector<trace::DagLine> lines;
  std::vector<RooflineReport> reports;
};

enum class RooflineDetail : uint8_t { performance, screen, full };

std::string roofline_text(const RooflineRun& run, RooflineDetail detail, Style style);
std::string roofline_json(const RooflineRun& run);
std::string roofline_html(const RooflineRun& run);
std::string roofline_plot(const RooflineRun& run, ImageFormat format);

}  // namespace perfcast::report
