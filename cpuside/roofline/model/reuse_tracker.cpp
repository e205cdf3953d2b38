#include "cpuside/roofline/model/locator.h"

#include <cstdlib>
#include <utility>

namespace perfcast::roofline {

using cachesim::ReuseDistances;
using machines::CorePrefetcher;

void Locator::look_ahead(const trace::Node& node, Location& location) {
  constexpr int64_t longest_stride = 4096;
  int64_t step = core_.line;
  if (core_.prefetcher == CorePrefetcher::stream) {
    if (node.instruction >= streams_.size()) streams_.resize(node.instruction + 1);
    Stream& stream = streams_[node.instruction];
    const uint64_t before = std::exchange(stream.address, node.address);
    const auto stride = static_cast<int64_t>(node.address - before);
    if (std::exchange(stream.stride, stride) != stride || std::abs(stride) >= longest_stride ||
        before >> line_shift_ == node.address >> line_shift_)
      return;
    step = std::abs(stride) > step ? stride : stride < 0 ? -step : step;
  }
  location.ahead =
      distances_.number_of((node.address + step * core_.prefetch_distance) >> line_shift_);
  location.ahead_distance = distances_.distance(location.ahead);
}

void Locator::locate(std::span<const trace::Node> nodes, std::vector<Location>& locations) {
  locations.clear();
  for (const trace::Node& node : nodes) {
    if (node.work != trace::Work::load && node.work != trace::Work::store) continue;
    Location& location = locations.emplace_back();
    const uint64_t first = node.address >> line_shift_;
    const uint64_t last = (node.address + node.bytes - 1) >> line_shift_;
    location.last_line = location.line = distances_.number_of(first);
    location.distance = distances_.use(location.line);
    // An access that straddles lines is served by the level of the farthest.
    for (uint64_t line = first + 1; line <= last; ++line) {
      location.last_line = distances_.number_of(line);
      location.distance = std::max(location.distance, distances_.use(location.last_line));
    }
    if (location.distance == ReuseDistances::never_used) {
      ++reuse_.beyond;
    } else {
      const size_t bin = cachesim::ReuseHistogram::bin_of(location.distance - 1);
      if (bin >= reuse_.reads.size()) reuse_.reads.resize(bin + 1);
      ++reuse_.reads[bin];
    }
    if (core_.prefetcher != CorePrefetcher::none) look_ahead(node, location);
  }
}

}  // namespace perfcast::roofline
