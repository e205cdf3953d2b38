// The offline page that every verb's --html writes. docs/development/testing.md says how to add
// a view to it.
#pragma once

#include <map>
#include <optional>

#include "base/embedded.h"
#include "report/json.h"

namespace perfcast::report {

// A page stays under 10 MB if its data does not exceed this.
inline constexpr size_t page_data_limit = 9'400'000;

// `script` is the caller's views, as CMake's perfcast_page bundles them. Each view draws its
// section if `data` has its key. Strings may hold any bytes: they reach the reader as text.
std::string page(const std::string& title, Json data, std::span<const base::EmbeddedFile> script);

// What this value adds to a page.
size_t bytes_in_page(const Json& value);

// Holds each source text once, however many views use it.
class SourcePool {
 public:
  explicit SourcePool(size_t limit) : limit_(limit) {}

  // Its index in `texts`, or none if it would take the pool beyond its limit.
  std::optional<size_t> add(const std::string& text);
  const Json& texts() const { return texts_; }
  size_t bytes() const { return bytes_; }

 private:
  size_t limit_;
  size_t bytes_ = 0;
  Json texts_ = Json::array();
  std::map<std::string, std::optional<size_t>> indices_;
};

}  // namespace perfcast::report
