#include "cachesim/set_padding.h"

#include <algorithm>
#include <vector>

#include "cachesim/set_index.h"

namespace perfcast::cachesim {

std::optional<SetPadding> padding_for_sets(uint64_t stride, const machines::CacheLevel& level) {
  if (stride <= level.line) return std::nullopt;
  const SetIndex set_of(level);
  // It takes as many rows as there are sets, so at best each row has a set of its own.
  const auto sets_used = [&](uint64_t step) -> uint64_t {
    std::vector<char> used(level.sets());
    for (uint64_t row = 0; row < used.size(); ++row) used[set_of(row * step / level.line)] = 1;
    return std::ranges::count(used, 1);
  };
  SetPadding best{.sets_used = sets_used(stride)};
  uint64_t most = 0;
  for (uint64_t padding = level.line; padding <= 4 * level.line; padding += level.line) {
    const uint64_t used = sets_used(stride + padding);
    if (4 * used <= 5 * most) continue;
    most = used;
    best.padding = padding;
  }
  return most >= 2 * best.sets_used ? std::optional(best) : std::nullopt;
}

}  // namespace perfcast::cachesim
