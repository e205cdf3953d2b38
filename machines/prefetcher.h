// A hardware prefetcher. The cache report simulates those of the cache levels, and the roofline
// that of the core.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace perfcast::machines {

struct Prefetcher {
  enum class Kind : uint8_t { none, next_line, stride };

  Kind kind = Kind::none;
  uint32_t distance = 1;  // how many lines, or strides, it runs ahead

  // Only a core's prefetcher has these, with ERM's names and defaults. A cache's prefetcher sees
  // that cache's accesses and fills that cache. Levels 1 to 3 are the caches, and 4 is memory.
  uint32_t dispatch = 1;  // it runs after a miss in this level, or after any access if 0
  uint32_t target = 4;    // it fetches only lines that are in this level or deeper
  uint32_t level = 3;     // it brings them into this level

  bool enabled() const { return kind != Kind::none; }
};

// Released machine files and reports say "stride" of a cache and "stream" of a core.
enum class PrefetcherOf : uint8_t { cache, core };
constexpr std::array<std::string_view, 3> prefetcher_names(PrefetcherOf owner) {
  return {"none", "next-line", owner == PrefetcherOf::core ? "stream" : "stride"};
}
constexpr std::string_view name_of(const Prefetcher& prefetcher,
                                   PrefetcherOf owner = PrefetcherOf::cache) {
  return prefetcher_names(owner)[static_cast<size_t>(prefetcher.kind)];
}

}  // namespace perfcast::machines
