#include "cachesim/set_padding.h"

#include <algorithm>
#include <vector>

#include "cachesim/set_index.h"

namespace perfcast::cachesim {

std::optional<SetPadding> padding_for_sets(uint64_t stride, const machines::CacheLevel& level) {
  if (stride <= level.line) return std::nullopt;
  const cachesim::SetIndex set_of(level);
  // As many rows as there are sets could have one each.
  const auto sets_used = [&](uint64_t step) -> uint64_t {
    std::vector<char> used(level.sets());
    for (uint64_t row = 0; row < used.size(); ++row) used[set_of(row * step / level.line)] = 1;
    return std::ranges::count(used, 1);
  };
  SetPadding cure{.sets_used = sets_used(stride)};
  uint64_t most = 0;
  for (uint64_t padding = level.line; padding <= 4 * level.line; padding += level.line) {
    const uint64_t used = sets_used(stride + padding);
    if (4 * used <= 5 * most) continue;
    most = used;
    cure.padding = padding;
  }
  return most >= 2 * cure.sets_used ? std::optional(cure) : std::nullopt;
}

}  // namespace perfcast::cachesim
