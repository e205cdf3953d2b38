// A loop over an array of structs uses few of their fields, and the rest come with each line.

#include <fmt/format.h>

#include <algorithm>

#include "cachesim/lru_cache.h"
#include "cpuside/cache/advice/helpers.h"

namespace perfcast::cache {
namespace {

std::optional<Finding> split(uint32_t array, const Nest& nest, const Evidence& evidence) {
  std::vector<std::string> fields;
  std::vector<uint64_t> starts;  // by field
  uint64_t used = 0;
  uint64_t misses = 0;
  const NestStream* worst = nullptr;
  Nest apart = nest;
  for (size_t i = 0; i < nest.streams.size(); ++i) {
    const NestStream& stream = nest.streams[i];
    if (stream.array != array) continue;
    const trace::HostSite& site = site_of(stream.ref, evidence);
    const int64_t record = site.record_bytes;
    const auto in_records = [&](int64_t stride) { return stride % record == 0; };
    if (record == 0 || !std::ranges::all_of(stream.strides, in_records)) return std::nullopt;
    // By place and not by name, since `p[i].x[0]` and `p[i].x[1]` are one field.
    const uint64_t offset = stream.address - nest.start_of(array);
    const size_t part = std::ranges::find(starts, offset % record) - starts.begin();
    if (part == starts.size()) {
      starts.push_back(offset % record);
      used += stream.size;
    }
    if (std::ranges::count(fields, site.field) == 0) fields.push_back(site.field);
    misses += stream.misses;
    if (worst == nullptr || stream.misses > worst->misses) worst = &stream;
    // Far from everything, and each in another set.
    apart.streams[i].address = cachesim::address_limit / 2 +
                               part * ((uint64_t{1} << 32) + evidence.cpu.levels[0].line) +
                               offset / record * stream.size;
    for (int64_t& stride : apart.streams[i].strides) stride = stride / record * stream.size;
  }
  if (worst == nullptr) return std::nullopt;
  const trace::HostSite& site = site_of(worst->ref, evidence);
  if (std::abs(worst->strides[0]) != site.record_bytes || 2 * used > site.record_bytes)
    return std::nullopt;
  const uint64_t saved = saved_by(apart, evidence);
  if (3 * saved < misses) return std::nullopt;

  Finding finding = finding_at(rules::array_of_structs, worst->ref, saved, evidence);
  finding.evidence =
      fmt::format("{}: {} uses {} of the {} bytes of each {}.", how_it_misses(worst->ref, evidence),
                  loop_name(site.loops.back()), used, site.record_bytes,
                  site.record.empty() ? "struct" : as_code(site.record));
  finding.change = fmt::format("Move {} out of {}, {}into an array of its own.", code_list(fields),
                               as_code(finding.buffer), fields.size() == 1 ? "" : "each ");
  return finding;
}

Findings check(const Nest& nest, const Evidence& evidence) {
  Findings findings;
  const uint32_t last = std::ranges::max(nest.streams, {}, &NestStream::array).array;
  for (uint32_t array = 0; array <= last; ++array) {
    if (const std::optional<Finding> finding = split(array, nest, evidence))
      findings.push_back(*finding);
  }
  return findings;
}

}  // namespace

const Rule rules::array_of_structs{{"array-of-structs"}, check};

}  // namespace perfcast::cache
