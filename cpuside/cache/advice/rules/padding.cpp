// The rows of an array, or the arrays of a loop, start in the same few sets and evict each other
// there while the rest of the cache stands empty.

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "cpuside/cache/advice/helpers.h"

namespace perfcast::cache {
namespace {

// The least stride that passes over a line; 0 if there is none.
int64_t row_of(uint32_t array, const Nest& nest, int64_t line) {
  int64_t row = 0;
  for (const NestStream& stream : nest.streams) {
    for (const int64_t stride : stream.strides) {
      if (stream.array == array && std::abs(stride) > line && (row == 0 || std::abs(stride) < row))
        row = std::abs(stride);
    }
  }
  return row;
}

// Adds the stream's array to the names, in order.
void note_array(const NestStream& stream, std::vector<std::string>& names,
                const Evidence& evidence) {
  const std::string name = array_of(stream.ref, evidence);
  if (std::ranges::count(names, name) == 0) names.push_back(name);
}

Finding pad_rows(const Nest& nest, int64_t padding, const Evidence& evidence) {
  const NestStream& worst = nest.worst();
  const int64_t line = evidence.cpu.levels[0].line;
  const int64_t row = row_of(worst.array, nest, line);
  if (row == 0) return {};
  Nest padded = nest;
  std::vector<std::string> names;
  for (NestStream& stream : padded.streams) {
    if (row_of(stream.array, nest, line) != row) continue;
    note_array(stream, names, evidence);
    stream.address += (stream.address - nest.start_of(stream.array) + row / 2) / row * padding;
    for (int64_t& stride : stream.strides) stride += stride / row * padding;
  }
  Finding finding = finding_at(rules::padding, worst.ref, saved_by(padded, evidence), evidence);
  finding.evidence =
      fmt::format("Rows that are {} bytes apart fall into the same sets.", base::with_commas(row));
  finding.change =
      fmt::format("Pad each row of {} from {} to {}, and skip the padding in every use.",
                  code_list(names), elements(row, worst.size), elements(row + padding, worst.size));
  return finding;
}

Finding stagger_arrays(const Nest& nest, const Evidence& evidence) {
  const uint32_t line = evidence.cpu.levels[0].line;
  Nest staggered = nest;
  std::vector<std::string> names;
  for (NestStream& stream : staggered.streams) {
    note_array(stream, names, evidence);
    stream.address += uint64_t{stream.array} * line;
  }
  if (names.size() < 2) return {};
  Finding finding =
      finding_at(rules::padding, nest.worst().ref, saved_by(staggered, evidence), evidence);
  finding.evidence = "The loop's arrays pass through the same sets at the same time.";
  finding.change = fmt::format("Offset each of {} by {} bytes more than the one before.",
                               code_list(names), line);
  return finding;
}

Findings check(const Nest& nest, const Evidence& evidence) {
  const uint64_t misses = l1_misses(nest.traffic);
  const uint64_t conflicts = nest.traffic.levels[0].conflict;
  if (4 * conflicts < misses) return {};
  const int64_t line = evidence.cpu.levels[0].line;
  Finding best;
  for (const Finding& cure : {pad_rows(nest, line, evidence), pad_rows(nest, 2 * line, evidence),
                              stagger_arrays(nest, evidence)}) {
    if (cure.saving.amount > best.saving.amount + misses / 20) best = cure;
  }
  if (3 * best.saving.amount < misses) return {};
  best.evidence = fmt::format(
      "{}, and a fully associative cache would avoid {:.0f}% of the loop's misses. {}",
      how_it_misses(nest.worst().ref, evidence), 100.0 * conflicts / misses, best.evidence);
  return {best};
}

}  // namespace

const Rule rules::padding{{"padding"}, check};

}  // namespace perfcast::cache
