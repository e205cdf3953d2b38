// The innermost loop jumps from line to line, while a loop around it would stay within each.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "cpuside/cache/advice/helpers.h"

namespace perfcast::cache {
namespace {

// Strides cannot tell two loops from one if the outer goes on where the inner ended, so the last
// subscript decides where there is one.
size_t source_loop(const trace::HostSite& site, size_t depth) {
  const size_t counted = site.loops.size() - 1 - depth;
  const size_t last = site.text.rfind("][");
  for (size_t loop = counted + 1; last != std::string::npos && loop-- > 0;) {
    if (base::has_word(site.text.substr(last), site.loops[loop].variable)) return loop;
  }
  return counted;
}

Nest with_innermost(size_t depth, Nest nest) {
  // In a triangle the inner loop starts one step on each time, which is no part of the outer's
  // stride.
  const int64_t skew = std::clamp<int64_t>(
      std::llround(1.0 * nest.worst().strides[depth] / nest.worst().strides[0]), -1, 1);
  for (NestStream& stream : nest.streams) stream.strides[depth] -= skew * stream.strides[0];
  const auto move = [&](auto& loops) {
    std::rotate(loops.begin(), loops.begin() + depth, loops.begin() + depth + 1);
  };
  move(nest.trips);
  for (NestStream& stream : nest.streams) move(stream.strides);
  return nest;
}

Findings check(const Nest& nest, const Evidence& evidence) {
  const NestStream& worst = nest.worst();
  const int64_t line = evidence.cpu.levels[0].line;
  const int64_t inner = std::abs(worst.strides[0]);
  Findings withheld;
  for (size_t depth = 1; depth < nest.depth && inner != 0; ++depth) {
    const Nest changed = with_innermost(depth, nest);
    const int64_t outer = std::abs(changed.worst().strides[0]);
    if (outer == 0 || outer >= std::min(line, inner)) continue;
    const uint64_t saved = saved_by(changed, evidence);
    if (2 * saved < l1_misses(nest.traffic)) continue;

    const trace::HostSite& site = site_of(worst.ref, evidence);
    const size_t moved = source_loop(site, depth);
    const std::string innermost = loop_name(site.loops.back());
    const std::string better = loop_name(site.loops[moved]);
    Finding finding = finding_at(rules::loop_interchange, worst.ref, saved, evidence);
    finding.evidence = fmt::format("{}: it moves {} bytes with each step of {}, but {} with {}.",
                                   how_it_misses(worst.ref, evidence), base::with_commas(inner),
                                   innermost, outer, better);
    if (!may_reorder(site, moved, trace::HostLoop::parallel | trace::HostLoop::can_be_innermost,
                     &nest, evidence)) {
      finding.rule = &rules::fixed_order;
      withheld = {finding};
      continue;
    }
    finding.change =
        fmt::format("Move {} inside {}.{}", better, innermost, how_to_split(site.loops[moved]));
    return {finding};
  }
  return withheld;
}

}  // namespace

const Rule rules::loop_interchange{{"loop-interchange"}, check};
const Rule rules::fixed_order{{"fixed-order"}};

}  // namespace perfcast::cache
