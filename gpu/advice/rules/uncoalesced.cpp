// A warp's lanes touch global memory with gaps between them, so most of each sector is not used.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/text.h"
#include "gpu/advice/helpers.h"

namespace perfcast::gpu {
namespace {

using fmt::format;

bool is_unit(const std::optional<int64_t>& step, const Access& access) {
  return step && std::abs(*step) == access.bytes;
}

// What the warp would touch if the kernel exchanged the ids of dimension 0 and another.
Rewrite swapped(const Access& access, size_t dimension, const trace::LaunchLayout& layout) {
  std::array<int64_t, 3> steps{};
  for (size_t d = 0; d < 3; ++d) steps[d] = std::abs(access.pattern.item_steps[d].value_or(0));
  std::swap(steps[0], steps[dimension]);
  return [steps, size = layout.range.local](sched::Request& warp) {
    for (size_t lane = 0; lane < warp.offsets.size(); ++lane) {
      if (warp.offsets[lane] == sched::Request::absent) continue;
      const size_t id = warp.first_lane + lane;
      warp.offsets[lane] = id % size[0] * steps[0] + id / size[0] % size[1] * steps[1] +
                           id / size[0] / size[1] * steps[2];
    }
  };
}

// Nothing, unless the exchange at least halves the launch's sectors.
std::optional<Reshaping> swap_of(size_t dimension, const std::vector<Buffer>& buffers,
                                 const Evidence& evidence) {
  Reshaping swap;
  int64_t all = 0;
  for (const Buffer& buffer : buffers) {
    for (const Access& access : buffer) {
      all += access.traffic.transactions;
      if (!access.pattern.item_steps[0] || !access.pattern.item_steps[dimension]) continue;
      swap.add(access,
               traffic_after(swapped(access, dimension, evidence.launch.layout), access, evidence));
    }
  }
  return 2 * swap.saved >= all ? std::optional(swap) : std::nullopt;
}

std::string change_for(const Access& access, const Buffer& buffer, uint64_t stride) {
  const std::string name = as_code(access.region.name);
  if (is_unit(access.pattern.item_steps[1], access) ||
      is_unit(access.pattern.item_steps[2], access))
    return "Transpose a tile through local memory, so that loads and stores are both contiguous.";
  const int64_t loop_step = std::abs(access.pattern.loop_step.value_or(0));
  if (loop_step != 0 && static_cast<uint64_t>(loop_step) < stride) {
    return format(
        "Interleave the work-items' parts of {0}, so that neighbours take neighbouring elements in "
        "each iteration. If {0} is a matrix, store it transposed.",
        name);
  }
  if (access.region.declared_type == trace::ScalarType::none)
    return format("Split {} into one array for each field (a struct of arrays).", name);
  // The work-item uses all that lies between it and its neighbour.
  if (stride <= 16 * access.bytes && stride <= buffer.size() * access.bytes) {
    return std::has_single_bit(stride) ? "Move each work-item's neighbouring elements at once, "
                                         "through a pointer to a vector type."
                                       : "Let each work-item move four of its records as a few "
                                         "aligned vectors, or give each field an array of its own.";
  }
  return format("Lay {} out so that work-item i + 1 takes the element after work-item i's.", name);
}

void widen_group(Finding& finding, const Evidence& evidence) {
  const uint32_t width = evidence.machine.warp_width;
  const trace::LaunchLayout& layout = evidence.launch.layout;
  if (evidence.launch.kernel.depends_on_local_size || layout.range.global[0] % width != 0) {
    finding.change = format(
        "Rewrite the kernel for work-groups that are {} wide in dimension 0. Changing only the "
        "launch could change its results.",
        width);
    return;
  }
  const uint64_t rows = std::gcd(layout.range.global[1], std::max(1U, layout.lanes() / width));
  finding.change = format("Use a local size of {}x{}.", width, rows);
  finding.trial = {.local_size = format("{},{}", width, rows)};
}

// The cause and the change.
Finding diagnose(const Access& access, const Buffer& buffer, const Evidence& evidence) {
  const trace::Index3& local = evidence.launch.layout.range.local;
  const std::optional<int64_t>& step = access.pattern.item_steps[0];
  const bool contiguous = step && std::abs(*step) <= access.bytes;
  Finding finding{&rules::uncoalesced, access.site.file, access.site.line, access.region.name};
  if (access.warps.empty()) {
    finding.evidence =
        "Its stride is unknown, because the sampled work-groups do not reach this line.";
    finding.change = "Let neighbouring work-items take neighbouring elements.";
  } else if (contiguous && local[0] < evidence.machine.warp_width && local[1] * local[2] > 1) {
    finding.evidence =
        format("The work-group is only {} wide, so a warp {} pieces of several rows.", local[0],
               verb(access.site.op));
    widen_group(finding, evidence);
  } else if ((!step || contiguous) && is_unit(access.pattern.item_steps[1], access)) {
    finding.evidence = "Its index varies fastest with the id of dimension 1.";
    finding.change = "Exchange the ids of dimensions 0 and 1 in this index.";
  } else if (!step || contiguous) {
    finding.evidence = "Neighbouring work-items have no fixed stride.";
    finding.change =
        "Sort or renumber the data, so that neighbouring work-items get neighbouring indices. The "
        "saving is the most that this could give.";
  } else {
    finding.evidence =
        format("Neighbouring work-items are {} apart, a stride of {} bytes.",
               elements(std::abs(*step), access.bytes), base::with_commas(std::abs(*step)));
    finding.change = change_for(access, buffer, std::abs(*step));
  }
  return finding;
}

sched::Traffic ideal_traffic(const Access& access, const Evidence& evidence) {
  if (!access.warps.empty()) return traffic_after(packed(access.bytes), access, evidence);
  sched::Traffic traffic = access.traffic;
  traffic.transactions = traffic.ideal;
  traffic.lines = traffic.passes = std::max(
      traffic.requests, traffic.ideal * evidence.machine.sector / evidence.machine.levels[0].line);
  return traffic;
}

// Accesses that one change cures.
struct Group {
  Finding finding;
  const Access* worst = nullptr;
  Reshaping cure;
};

Proposal proposal_for(Group group, const Evidence& evidence) {
  const sched::Traffic& traffic = group.worst->traffic;
  Finding& finding = group.finding;
  finding.evidence = format("{} {} are uncoalesced: {} sectors per request (ideal: {}). {}",
                            accesses_to(group.worst->site.op), as_code(finding.buffer),
                            per_request(traffic.transactions, traffic),
                            per_request(traffic.ideal, traffic), finding.evidence);
  finding.saving = sectors_saved(group.cure.saved, evidence);
  return {finding, group.cure};
}

Proposals check(const Evidence& evidence) {
  const std::vector<Buffer> buffers = buffers_in(trace::Space::global, evidence);
  std::array<std::optional<Reshaping>, 3> swaps;
  std::array<bool, 3> tried{};
  // A change of the launch or of the ids cures every buffer at once.
  std::map<std::pair<std::string, std::string>, Group> groups;
  for (const Buffer& buffer : buffers) {
    for (const Access& access : buffer) {
      if (access.site.op == trace::Op::atomic || scattered_share(access, evidence) == 0) continue;
      // A lookup in a table that L1 holds is as good as such a lookup gets.
      if (!access.pattern.item_steps[0] && !access.warps.empty() &&
          evidence.launch.layout.regions[evidence.launch.kernel.refs[access.ref].region].size <=
              sched::tile_bytes)
        continue;
      Finding finding = diagnose(access, buffer, evidence);
      const std::optional<Reshaping>* swap = nullptr;
      for (size_t d = 1; d < 3 && swap == nullptr; ++d) {
        const auto& steps = access.pattern.item_steps;
        if (!steps[0] || !steps[d] || std::abs(*steps[d]) > access.bytes ||
            std::abs(*steps[0]) <= access.bytes)
          continue;
        if (!std::exchange(tried[d], true)) swaps[d] = swap_of(d, buffers, evidence);
        if (!swaps[d]) continue;
        swap = &swaps[d];
        finding.change = format(
            "Swap get_global_id(0) and get_global_id({0}){1}, and the two global sizes with them.",
            d, evidence.launch.kernel.depends_on_local_size ? ", or the local and group ids" : "");
      }
      const bool for_all =
          swap != nullptr || finding.trial.any() || finding.change.starts_with("Rewrite");
      Group& group = groups[{finding.change, for_all ? "" : finding.buffer}];
      if (group.worst == nullptr || access.excess() > group.worst->excess())
        std::tie(group.finding, group.worst) = std::pair(finding, &access);
      if (swap != nullptr) {
        group.cure = **swap;
      } else {
        group.cure.add(access, ideal_traffic(access, evidence));
      }
    }
  }
  Proposals proposals;
  for (auto& [key, group] : groups) proposals.push_back(proposal_for(std::move(group), evidence));
  return proposals;
}

}  // namespace

const Rule rules::uncoalesced{{"uncoalesced"}, check};

}  // namespace perfcast::gpu
