#include "cpuside/roofline/dag/function_choice.h"

#include <fmt/ranges.h>

#include <numeric>

#include "base/text.h"

namespace perfcast::trace {
namespace {

size_t edit_distance(const std::string& a, const std::string& b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j)
      diagonal = std::exchange(
          row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)}));
  }
  return row.back();
}

std::string nearest(const std::string& name, const std::set<std::string>& others) {
  std::multimap<size_t, std::string> ranked;
  for (const std::string& other : others)
    ranked.emplace(edit_distance(base::lower_case(name), base::lower_case(other)), other);
  std::vector<std::string> first;
  for (auto entry = ranked.begin(); entry != ranked.end() && first.size() < 3; ++entry)
    first.push_back(entry->second);
  return fmt::format("{}", fmt::join(first, ", "));
}

}  // namespace

std::string FunctionChoice::choose(const DagModule& module) {
  // Debug information has only the last part of a name.
  std::string last = name_.substr(0, name_.find_first_of("(<"));
  last.erase(0, last.rfind(':') + 1);
  const auto short_name = [](const FunctionNames& names) {
    return names.shorter.empty() ? names.full : names.shorter[0];
  };
  std::string chosen;
  for (const DagFunction& function : module.functions) {
    const bool matches = answers_to(function.names, name_);
    if (matches) ++matches_[function.names.full];
    chosen += static_cast<char>(matches);
    others_.insert(short_name(function.names));
    for (const std::string& inner : function.inlined) {
      if (answers_to({.symbol = inner.substr(0, inner.find('<')),
                      .ignores_case = function.names.ignores_case},
                     last))
        inlined_into_.insert(function.names.full);
    }
  }
  for (const FunctionNames& names : module.removed) {
    removed_ |= answers_to(names, name_);
    others_.insert(short_name(names));
  }
  // An ambiguous name will be refused, so the app need not be slowed for it.
  return matches_.size() > 1 ? std::string(chosen.size(), 0) : chosen;
}

std::string FunctionChoice::conclude(bool was_called, const base::ExitStatus& app,
                                     std::vector<std::string>& notes) const {
  std::vector<std::string> names;
  for (const auto& [name, modules] : matches_) names.push_back(name);
  base::require(names.size() <= 1,
                "{} is overloaded; give --function one of these, in quotes:\n  {}", name_,
                fmt::join(names, "\n  "));
  base::require(
      !names.empty() || removed_ || !inlined_into_.empty(),
      "no function is named {} in the code that was built for this; the nearest names are {}",
      name_, nearest(name_, others_));
  const std::string remedy = fmt::format(
      "build with `perfcast cc --for roofline --function {} ...`, or mark it "
      "__attribute__((noinline))",
      name_);
  if (was_called) {
    if (!inlined_into_.empty())
      notes.push_back(
          fmt::format("Its calls from {} may have been inlined, and are then left out; {}.",
                      fmt::join(inlined_into_, ", "), remedy));
    return names[0];
  }
  base::require(inlined_into_.empty(), "{} was inlined into {}; {}", name_,
                fmt::join(inlined_into_, ", "), remedy);
  base::require(!names.empty(), "{} was inlined or optimised away; use its result, and {}", name_,
                remedy);
  base::fail(
      "{} was never called{}; if the source does call it, the compiler has removed that call or a "
      "child process made it",
      names[0], app.ok() ? "" : fmt::format(" before the app ended ({})", app.describe()));
}

}  // namespace perfcast::trace
