// The parts of a report that are about kernels. analysis/ joins them with those about host code.
// Text is 100 columns wide at most.
#pragma once

#include "gpu/report/notes.h"
#include "gpu/report/ranked_advice.h"
#include "gpu/report/vary/report.h"
#include "report/advice_text.h"
#include "report/chart/chart.h"
#include "report/page.h"

namespace perfcast::gpu {

// "The app would keep a100 busy for 1.2 ms: ...". Empty if no launch has a time.
std::string answer_sentence(const MachineResult& gpu, const Result& result);
// What error to expect of a time on this GPU.
std::string error_sentence(const machines::Gpu& machine);
// For each GPU, those two, and the kernels and transfers that take longest.
std::string answer_text(const Result& result, size_t most_rows, report::Style style);
// A launch's time with its breakdown, and the lines that take most of it.
std::string time_text(const LaunchResult& launch, const machines::Gpu& machine);
std::string line_times_text(const LaunchResult& launch, size_t most_rows);

// Indices of up to so many launches, in their order. Those that went wrong come first, then the one
// of each kernel that takes most of the app's time.
std::vector<size_t> main_launches(const Result& result, size_t most);
// A row for each of these launches on each GPU.
std::string summary_text(const Result& result, std::span<const size_t> launches);
std::string assumptions_text(const Request& request);
//   Launch 1: transpose, global 512x512, local 16x16: verified
//     notes and facts
//     tables of accesses, caches and up to `most_lines` source lines
std::string launch_text(const LaunchResult& launch, const MachineResult& gpu, bool profile,
                        size_t most_lines, report::Style style);
// Why the launch differs or was skipped, and these notes.
std::string remarks_text(const LaunchResult& launch, const std::vector<std::string>& notes);
// All that the app launched and transferred.
std::string totals_text(const Result& result);
// The whole text of `perfcast replay`.
std::string replay_text(const Result& result, report::Style style);

// These add the keys of docs/formats/json.md to a document. `gpu` is null if there are no kernels.
void add_launches(report::Json& json, const Result& result, const MachineResult* gpu);
void add_totals(report::Json& json, const Result& result);

// The page's data: one result for each GPU, with as many launches as fit beside the `taken` bytes
// and the sources. `texts` becomes the sources that the page needs.
report::Json results_for_page(const Result& result, size_t taken, report::SourcePool& sources,
                              report::Json& texts);
// `documented` is the launch's entry in the JSON document.
report::Json launch_for_page(report::Json documented, const LaunchResult& launch,
                             const machines::Gpu& machine, report::SourcePool& sources);
std::string page_title(const Result& result);

// Element index against order, for the first launch that has accesses, with a panel for each
// buffer. Throws base::Error if no launch has any.
std::string access_plot(const MachineResult& gpu, report::ImageFormat format);

}  // namespace perfcast::gpu
