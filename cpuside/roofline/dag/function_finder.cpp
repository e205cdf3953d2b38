#include "cpuside/roofline/dag/function_finder.h"

#include <fmt/ranges.h>
#include <llvm/ADT/StringRef.h>

namespace perfcast::roofline {
namespace {

std::string nearest(const std::string& name, const std::set<std::string>& others) {
  std::multimap<size_t, std::string> ranked;
  for (const std::string& other : others)
    ranked.emplace(llvm::StringRef(name).edit_distance_insensitive(other), other);
  std::vector<std::string> first;
  for (auto entry = ranked.begin(); entry != ranked.end() && first.size() < 3; ++entry)
    first.push_back(entry->second);
  return fmt::format("{}", fmt::join(first, ", "));
}

}  // namespace

std::string FunctionFinder::select(const DagModule& module) {
  // Debug information has only the last part of a name.
  std::string last = name_.substr(0, name_.find_first_of("(<"));
  last.erase(0, last.rfind(':') + 1);
  const auto short_name = [](const FunctionNames& names) {
    return names.shorter.empty() ? names.full : names.shorter[0];
  };
  std::string chosen;
  for (const DagFunction& function : module.functions) {
    const bool matches = !is_parallel_region(function.names) && matches_name(function.names, name_);
    if (matches) matches_.insert(function.names.full);
    chosen += static_cast<char>(is_parallel_region(function.names) ? protocol::Role::region
                                : matches                          ? protocol::Role::chosen
                                                                   : protocol::Role::other);
    others_.insert(short_name(function.names));
    for (const std::string& inner : function.inlined) {
      if (matches_name({.symbol = inner.substr(0, inner.find('<')),
                        .ignores_case = function.names.ignores_case},
                       last))
        inlined_into_.insert(function.names.full);
    }
  }
  for (const FunctionNames& names : module.removed) {
    removed_ |= matches_name(names, name_);
    others_.insert(short_name(names));
  }
  // An ambiguous name will be refused, so the app need not be slowed for it.
  return matches_.size() > 1 ? std::string(chosen.size(), 0) : chosen;
}

void FunctionFinder::resolve(bool was_called, TracedRun& run) const {
  base::require(matches_.size() <= 1,
                "{} is overloaded; give --function one of these, in quotes:\n  {}", name_,
                fmt::join(matches_, "\n  "));
  base::require(!matches_.empty() || removed_ || !inlined_into_.empty(),
                "no function is named {} in the code that was built for the roofline; the nearest "
                "names are {}",
                name_, nearest(name_, others_));
  if (was_called) {
    run.given_name = name_;
    run.function = *matches_.begin();
    run.inlined_into = inlined_into_;
    return;
  }
  base::require(inlined_into_.empty(), "{} was inlined into {}; {}", name_,
                fmt::join(inlined_into_, ", "), inlining_remedy(name_));
  base::require(!matches_.empty(), "{} was inlined or optimised away; use its result, and {}",
                name_, inlining_remedy(name_));
  base::fail(
      "{} was never called{}; if the source does call it, the compiler has removed that call or a "
      "child process made it",
      *matches_.begin(), run.app.ok() ? "" : " before the app ended (" + run.app.describe() + ")");
}

std::string inlining_remedy(const std::string& name) {
  return "build with `perfcast cc --for roofline --function " + name +
         " ...`, or mark it __attribute__((noinline))";
}

}  // namespace perfcast::roofline
