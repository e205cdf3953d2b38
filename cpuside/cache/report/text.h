// Host code's parts of the text report.
#pragma once

#include "analysis/report/report.h"

namespace perfcast::report {

// "L1 32 KiB, 8 ways; ...", as `host` differs from one machine to the next.
std::string caches_line(const machines::Cpu& cpu);
// A row for each CPU, and how much was not traced.
std::string host_summary_text(std::span<const HostReport* const> hosts);
// Tables of the caches, lines, objects, functions, processes and threads.
std::string host_text(const HostReport& host, Style style);
// The lines that were not traced, by reason.
std::string untraced_text(const std::set<trace::Untraced>& untraced, Style style);

}  // namespace perfcast::report
