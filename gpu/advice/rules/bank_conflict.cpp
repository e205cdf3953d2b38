// A warp's lanes need different words of one bank of local memory. Paddings are tried on every
// access to the array, so the one that is advised does not move the conflict to another line.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "gpu/advice/helpers.h"

namespace perfcast::gpu {
namespace {

constexpr uint64_t most_padding = 16;  // elements

struct Padding {
  Relayout change;
  double transactions = 0;
};

// The least padding among the best.
Padding best_padding(const Buffer& array, const std::set<uint64_t>& rows, uint32_t element,
                     const Evidence& evidence) {
  Padding best{{}, static_cast<double>(traffic_of(array).transactions)};
  for (uint64_t padding = element; padding <= most_padding * element; padding += element) {
    for (const uint64_t row : rows) {
      if (2 * padding > row) continue;
      Padding tried{{row, padding}};
      for (const Access& access : array)
        tried.transactions += cost_after(tried.change, access, evidence);
      if (tried.transactions < 0.95 * best.transactions) best = tried;
    }
  }
  return best;
}

Findings check(const Evidence& evidence) {
  const machines::LocalMemory& local = evidence.machine.local;
  const uint64_t all_banks = local.banks * local.bank_bytes;
  Findings findings;
  for (const Buffer& array : buffers_in(trace::Space::local, evidence)) {
    const sched::Traffic traffic = traffic_of(array);
    if (2 * traffic.transactions < 3 * traffic.ideal) continue;
    uint32_t element = local.bank_bytes;  // less would not move a row to another bank
    for (const Access& access : array) element = std::max(element, access.bytes);
    std::set<uint64_t> rows;
    for (const Access& access : array) {
      for (const uint64_t stride : access.strides()) {
        if (stride % element == 0 && stride > 2 * element && rows.size() < 4) rows.insert(stride);
      }
    }
    // Longer rows are a change of one number, so they are preferred if nearly as good.
    const Padding by_row = best_padding(array, rows, element, evidence);
    const Padding by_index = best_padding(array, {all_banks}, element, evidence);
    const bool has_rows =
        by_row.transactions <= by_index.transactions + 0.15 * traffic.transactions;
    const auto& [change, cost] = has_rows ? by_row : by_index;
    if (3 * cost > 2 * traffic.transactions) continue;

    const uint64_t saved = std::llround(traffic.transactions - cost);
    const Access& worst = *std::ranges::max_element(array, {}, &Access::excess);
    const uint32_t size = worst.bytes;
    Finding finding = finding_at(rules::bank_conflict, array, &Access::excess);
    const int64_t step = std::abs(worst.pattern.item_steps[0].value_or(0));
    finding.evidence = fmt::format(
        "{}A warp's request to {} takes {} passes through the {} banks where {} would do.",
        step > size ? fmt::format("Neighbouring work-items are {} apart. ", elements(step, size))
                    : "",
        as_code(finding.buffer), per_request(worst.traffic.transactions, worst.traffic),
        local.banks, per_request(worst.traffic.ideal, worst.traffic));
    finding.change =
        has_rows
            ? fmt::format("Pad each row of {} from {} to {}.", as_code(finding.buffer),
                          elements(change.row, size), elements(change.row + change.padding, size))
            : fmt::format(
                  "Leave {} unused after every {}: index {} with i + i / {}{}, and "
                  "make it that much longer.",
                  elements(change.padding, size), change.row / size, as_code(finding.buffer),
                  change.row / size,
                  change.padding == size ? "" : fmt::format(" * {}", change.padding / size));
    finding.saving = {saved, "wavefronts", saved * all_banks};
    findings.push_back(finding);
  }
  return significant(findings, 0.05, all_traffic(evidence));
}

}  // namespace

const Rule rules::bank_conflict{{"bank-conflict"}, check};

}  // namespace perfcast::gpu
