// A comparison as text, as JSON and as a page.
//
//   transpose (launch 1), 256x256
//     metric     before    after    change
//     sectors    16,384   73,728   +350.0%
#pragma once

#include <optional>
#include <string>

#include "analysis/diff/gate.h"
#include "report/style.h"

namespace perfcast::report {

// 100 columns wide at most.
std::string diff_text(const Comparison& comparison, Style style);
std::string diff_json(const Comparison& comparison, const std::optional<Gate>& gate);
std::string diff_html(const Comparison& comparison, const std::optional<Gate>& gate);

}  // namespace perfcast::report
