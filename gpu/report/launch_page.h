// One launch as the page shows it. report/page/types.d.ts describes the keys.
#pragma once

#include <map>

#include "analysis/report/json.h"

namespace perfcast::report {

// Holds each source text once, however many launches use it.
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

// A histogram's bins from `reuse_json`, as columns.
Json reuse_columns(const Json& histogram);

// `documented` is the launch's entry in `report_document`.
Json launch_for_page(Json documented, const LaunchReport& launch, const machines::Gpu& machine,
                     SourcePool& sources);

}  // namespace perfcast::report
