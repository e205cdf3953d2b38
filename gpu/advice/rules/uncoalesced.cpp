// A warp's lanes touch global memory with gaps between them, so most of each sector is not used.

#include <fmt/format.h>

#include <cmath>

#include "gpu/advice/helpers.h"

namespace perfcast::gpu {
namespace {

using fmt::format;

bool is_unit(const std::optional<int64_t>& step, const Access& access) {
  return step && std::abs(*step) == access.bytes;
}

// Another access that is contiguous now, and would not be with the two dimensions swapped.
const Access* harmed_by_swap(const std::vector<Buffer>& buffers, size_t dimension,
                             const Access& cured) {
  for (const Buffer& buffer : buffers) {
    for (const Access& other : buffer) {
      const std::optional<int64_t>& across = other.pattern.item_steps[dimension];
      if (is_unit(other.pattern.item_steps[0], other) && across &&
          std::abs(*across) > other.bytes && 4 * other.traffic.requests >= cured.traffic.requests)
        return &other;
    }
  }
  return nullptr;
}

std::string change_for(const Access& access, const Buffer& buffer,
                       const std::vector<Buffer>& buffers, uint64_t stride) {
  const std::string name = as_code(access.region.name);
  for (size_t d = 1; d < 3; ++d) {
    if (!is_unit(access.pattern.item_steps[d], access)) continue;
    if (const Access* other = harmed_by_swap(buffers, d, access)) {
      return format(
          "get_global_id(0) should vary fastest in its index, where get_global_id({}) does now. "
          "Swapping the two would scatter {} instead, so turn a tile in local memory, or store {} "
          "transposed.",
          d, as_code(other->region.name), name);
    }
    return format(
        "get_global_id(0) should vary fastest in its index, where get_global_id({0}) does now: "
        "swap the roles of dimensions 0 and {0}, in the kernel and in its launch sizes.",
        d);
  }
  const int64_t loop_step = std::abs(access.pattern.loop_step.value_or(0));
  if (loop_step != 0 && static_cast<uint64_t>(loop_step) < stride) {
    return format(
        "get_global_id(0) should vary fastest in its index, where the loop counter does now. Store "
        "{} transposed, in all the code that uses it.",
        name);
  }
  if (access.region.declared_type == trace::ScalarType::none) {
    return format(
        "Split {} into one array for each field, so that get_global_id(0) varies fastest in each.",
        name);
  }
  if (buffer.size() > 1 && stride <= 16 * access.bytes) {
    return format(
        "Move each work-item's neighbouring elements as one vector (vload, vstore), or give each "
        "an array of its own, so that get_global_id(0) varies fastest.");
  }
  return format(
      "Lay {} out so that get_global_id(0) varies fastest: work-item i + 1 should take the element "
      "after work-item i's.",
      name);
}

std::string widen_group(const Evidence& evidence) {
  const uint32_t width = evidence.machine.warp_width;
  if (evidence.launch.kernel.depends_on_local_size ||
      evidence.launch.layout.range.global[0] % width != 0) {
    return format(
        "Rewrite the kernel for work-groups that are {} wide in dimension 0, which is the one that "
        "varies fastest. Changing only the launch could change its results.",
        width);
  }
  return format("Make the local size {} in dimension 0, which is the one that varies fastest.",
                width);
}

// The cause, and the change.
std::pair<std::string, std::string> diagnose(const Access& access, const Buffer& buffer,
                                             const std::vector<Buffer>& buffers,
                                             const Evidence& evidence) {
  const trace::Index3& local = evidence.launch.layout.range.local;
  const std::optional<int64_t>& step = access.pattern.item_steps[0];
  const std::string name = as_code(access.region.name);
  if (access.warps.empty()) {
    return {
        format("The work-groups that were studied for strides do not reach this use of {}.", name),
        "Let get_global_id(0) vary fastest in its index."};
  }
  const bool narrow = local[0] < evidence.machine.warp_width && local[1] * local[2] > 1;
  if (narrow && step && std::abs(*step) <= access.bytes) {
    return {format("The work-group is only {} wide, so a warp {} pieces of several rows of {}.",
                   local[0], verb(access.site.op), name),
            widen_group(evidence)};
  }
  if (!step || std::abs(*step) <= access.bytes) {
    return {format("Neighbouring work-items touch {} with no fixed stride.", name),
            "Sort or renumber the data, so that neighbouring work-items get neighbouring "
            "indices; the saving is the most that this could give."};
  }
  return {format("Each work-item {} {} {} from its neighbour: a stride of {} bytes.",
                 verb(access.site.op), name, elements(std::abs(*step), access.bytes), *step),
          change_for(access, buffer, buffers, std::abs(*step))};
}

Findings check(const Evidence& evidence) {
  struct Line {
    const Access* worst = nullptr;
    sched::Traffic traffic;
    double saved = 0;
  };
  const std::vector<Buffer> buffers = buffers_in(trace::Space::global, evidence);
  Findings findings;
  for (const Buffer& buffer : buffers) {
    std::map<std::pair<std::string, uint32_t>, Line> lines;
    for (const Access& access : buffer) {
      const double saved = access.excess() * scattered_share(access, evidence);
      if (saved == 0) continue;
      Line& line = lines[{access.site.file, access.site.line}];
      if (line.worst == nullptr || access.excess() > line.worst->excess()) line.worst = &access;
      line.traffic += access.traffic;
      line.saved += saved;
    }
    for (const auto& [place, line] : lines) {
      const auto [cause, change] = diagnose(*line.worst, buffer, buffers, evidence);
      const uint64_t saved = std::llround(line.saved);
      findings.push_back({&rules::uncoalesced,
                          place.first,
                          place.second,
                          buffer[0].region.name,
                          format("{} A warp's request takes {} sectors where {} would do.", cause,
                                 per_request(line.traffic.transactions, line.traffic),
                                 per_request(line.traffic.ideal, line.traffic)),
                          change,
                          {saved, "sectors", saved * evidence.machine.sector}});
    }
  }
  return significant(findings, 0.05, global_traffic(evidence));
}

}  // namespace

const Rule rules::uncoalesced{{"uncoalesced"}, check};

}  // namespace perfcast::gpu
