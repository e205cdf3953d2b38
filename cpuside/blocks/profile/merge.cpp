#include <algorithm>

#include "cpuside/blocks/profile/profile.h"

namespace perfcast::blocks {

std::string body_hex(const Block& block) {
  return block.hex.substr(
      0, block.hex.size() - (block.ends_in_control_flow ? 2 * block.instructions.back().size : 0));
}

void sort_by_weight(Profile& profile) {
  std::ranges::sort(profile.blocks, {}, [](const Block& block) {
    return std::tuple<double, const std::string&, uint64_t>(-block.weight, block.object,
                                                            block.address);
  });
  std::ranges::sort(profile.unattributed, {}, [](const Unattributed& part) {
    return std::tuple(-part.weight, part.object, part.reason);
  });
}

// A merged block takes its address and its instructions from its heaviest occurrence.
Profile merge(const std::vector<std::pair<std::string, Profile>>& runs) {
  Profile merged;
  const auto sampled =
      std::ranges::count_if(runs, [](const auto& run) { return run.second.samples > 0; });
  std::map<std::pair<std::string, std::string>,
           std::vector<std::pair<const std::string*, const Block*>>>
      equal;
  for (const auto& [name, profile] : runs) {
    merged.method = profile.method;
    merged.event = profile.event;
    merged.samples += profile.samples;
    merged.cpus.insert(profile.cpus.begin(), profile.cpus.end());
    for (const std::string& note : profile.notes) {
      if (std::ranges::count(merged.notes, note) == 0) merged.notes.push_back(note);
    }
    for (const Block& block : profile.blocks)
      equal[{block.isa, body_hex(block).empty() ? block.hex : body_hex(block)}].emplace_back(
          &name, &block);
    for (const Unattributed& part : profile.unattributed) {
      auto same = std::ranges::find_if(merged.unattributed, [&](const Unattributed& other) {
        return other.object == part.object && other.reason == part.reason;
      });
      if (same == merged.unattributed.end())
        same = merged.unattributed.insert(same, {part.object, part.reason});
      same->samples += part.samples;
      same->weight += part.weight / sampled;
    }
  }
  for (auto& [bytes, found] : equal) {
    std::ranges::sort(found, {}, [](const auto& one) {
      return std::tuple(-one.second->weight, *one.first, one.second->address);
    });
    Block& block = merged.blocks.emplace_back(*found[0].second);
    block.samples = 0;
    block.weight = 0;
    for (BlockInstruction& instruction : block.instructions) instruction.samples = 0;
    for (const auto& [run, other] : found) {
      block.samples += other->samples;
      block.weight += other->weight / sampled;
      block.occurrences.push_back(
          {*run, other->object, other->function, other->address, other->weight / sampled});
      for (size_t i = 0; i < other->instructions.size(); ++i)
        block.instructions[std::min(i, block.instructions.size() - 1)].samples +=
            other->instructions[i].samples;
    }
  }
  sort_by_weight(merged);
  return merged;
}

}  // namespace perfcast::blocks
