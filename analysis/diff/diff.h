// Compares two stored results, and applies the gates of `diff --fail-on` and `report --fail-on`.
//
//   transpose (launch 1), 256x256
//     metric     before    after    change
//     sectors    16,384   73,728   +350.0%
#pragma once

#include <list>

#include "analysis/analysis.h"
#include "analysis/diff/gate.h"
#include "report/style.h"

namespace perfcast::analysis {

// The values of --fail-on and --waive.
struct GateOptions {
  std::vector<std::string> fail_on;
  std::vector<std::string> waivers;
};

struct DiffRequest {
  std::string before;  // the files of two JSON results
  std::string after;
  GateOptions gate;
};

struct DiffResult {
  std::list<Document> documents;  // the comparison points into these
  Comparison comparison;
  std::optional<Gate> gate;
};

DiffResult diff(const DiffRequest& request);

// 100 columns wide at most.
std::string diff_text(const Comparison& comparison, report::Style style);
std::string diff_json(const DiffResult& result);
std::string diff_html(const DiffResult& result);

// Throws base::UsageError if the options name an unknown rule. For use before any work is done.
void check_rules(const GateOptions& options);
Gate apply_rules(const GateOptions& options, const Result& result);

}  // namespace perfcast::analysis
