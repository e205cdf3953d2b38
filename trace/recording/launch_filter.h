// Chooses launches as Nsight Compute does: of those whose kernel's name matches, skip some, then
// take some. `record` and `report` use the same rule.
#pragma once

#include <regex.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace perfcast::trace {

class LaunchFilter {
 public:
  // `pattern` is a POSIX extended regular expression, found anywhere in the name; an empty one
  // matches all. Throws base::UsageError if it is malformed.
  LaunchFilter(const std::string& pattern, uint64_t skip, std::optional<uint64_t> count);

  bool matches(const std::string& kernel) const;
  // Call once for each matching launch, in order.
  bool take_next();

 private:
  std::shared_ptr<regex_t> pattern_;
  uint64_t skip_;
  std::optional<uint64_t> count_;
};

}  // namespace perfcast::trace
