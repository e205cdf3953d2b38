// Registers cannot be indexed, so a private array with a run-time index lives in off-chip memory.

#include <fmt/format.h>

#include "base/text.h"
#include "gpu/advice/helpers.h"

namespace perfcast::gpu {
namespace {

Findings check(const Evidence& evidence) {
  Findings findings;
  for (const Buffer& array : buffers_in(trace::Space::private_memory, evidence)) {
    const trace::Region& region = array[0].region;
    if (region.argument >= 0) continue;  // a struct passed by value is in constant memory
    Finding finding = finding_at(rules::private_array, array,
                                 [](const Access& access) { return access.traffic.accesses; });
    finding.saving.unit = "accesses";
    for (const Access& access : array) {
      finding.saving.amount += access.traffic.accesses;
      finding.saving.bytes += access.traffic.accesses * access.bytes;
    }
    finding.evidence = fmt::format(
        "The private array {} ({}) has an index that is known only at run time, so a GPU keeps it "
        "in off-chip memory instead of registers.",
        as_code(region.name), base::format_bytes(region.size));
    finding.change =
        region.size <= 256
            ? "Make every index a constant: give its loops fixed bounds and #pragma unroll, and "
              "replace a[i] by a loop over all k with `if (k == i)`."
            : "It is too large for registers: work on a small piece at a time in fully unrolled "
              "loops, or move it to local memory, with a part for each work-item.";
    findings.push_back(finding);
  }
  return significant(findings, 0.05, all_traffic(evidence));
}

}  // namespace

const Rule rules::private_array{{"private-array"}, check};

}  // namespace perfcast::gpu
