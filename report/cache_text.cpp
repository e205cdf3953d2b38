#include "report/cache_text.h"

#include <fmt/format.h>

#include <numeric>

#include "base/text.h"
#include "report/table.h"

namespace perfcast::report {

using fmt::format;

std::vector<uint64_t> misses_by_size(const cachesim::ReuseHistogram& histogram) {
  std::vector<uint64_t> misses(histogram.reads.size());
  std::exclusive_scan(histogram.reads.rbegin(), histogram.reads.rend(), misses.rbegin(),
                      histogram.beyond);
  return misses;
}

std::vector<std::string> level_cells(const cachesim::LevelCounts& level) {
  const uint64_t misses = level.misses();
  return {count_text(level.reads()),       percent(level.read_hits, level.reads()),
          count_text(level.writes()),      percent(level.write_hits, level.writes()),
          count_text(level.write_backs),   percent(level.cold, misses),
          percent(level.capacity, misses), percent(level.conflict, misses)};
}

std::string dram_text(const cachesim::DramCounts& dram) {
  return format("  DRAM: {} read, {} written.\n", base::format_bytes(dram.read_bytes),
                base::format_bytes(dram.write_bytes));
}

// Every other bin's limit is a power of two.
std::string reuse_text(const cachesim::ReuseHistogram& histogram,
                       const machines::CacheLevel& level) {
  const uint64_t reads =
      std::accumulate(histogram.reads.begin(), histogram.reads.end(), histogram.beyond);
  if (reads == 0) return "";
  const std::vector<uint64_t> misses = misses_by_size(histogram);
  Table table({level.name + " reuse distance", "reads", "as a cache", "would miss", ""}, 1);
  uint64_t from = 0;
  uint64_t missed = reads;
  for (size_t bin = 0; bin < misses.size(); ++bin) {
    const uint64_t limit = cachesim::ReuseHistogram::limit(bin);
    if (bin % 2 == 0 && bin > 0 && bin + 1 < misses.size()) continue;
    if (misses[bin] < missed) {
      table.add({format("{} to {} lines", from, limit - 1), percent(missed - misses[bin], reads),
                 base::format_bytes(limit * level.line), percent(misses[bin], reads),
                 format("{:<30}", std::string(30 * misses[bin] / reads, '#'))});
    }
    from = limit;
    missed = misses[bin];
  }
  table.add({format("{} or more, or first use", from), percent(missed, reads)});
  return "\n" + table.text(2);
}

}  // namespace perfcast::report
