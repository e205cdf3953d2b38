#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "cpuside/blocks/report/words.h"
#include "report/utf8.h"

namespace perfcast::blocks {
namespace {

struct Chosen {
  std::vector<const Block*> blocks;
  std::string left_out;
};

Chosen choose(const Profile& profile, bool only_predicted) {
  Chosen chosen;
  std::map<std::string, double> omitted;
  if (!profile.unattributed.empty()) omitted["in no block"] = all_unattributed(profile).weight;
  for (const Block& block : profile.blocks) {
    if (block.isa != profile.blocks[0].isa) {
      omitted["in " + block.isa + " code"] += block.weight;
    } else if (body_hex(block).empty()) {
      omitted["in blocks that are only a jump, a call or a return"] += block.weight;
    } else if (only_predicted && !block.cycles) {
      omitted["in blocks for which MCA predicts nothing"] += block.weight;
    } else {
      chosen.blocks.push_back(&block);
    }
  }
  double total = 0;
  std::vector<std::string> parts;
  for (const auto& [where, weight] : omitted) {
    total += weight;
    parts.push_back(weight_words(weight) + " " + where);
  }
  if (!parts.empty()) {
    chosen.left_out =
        fmt::format("leaves out {} of the weight: {}", weight_words(total), fmt::join(parts, "; "));
  }
  return chosen;
}

// The rank makes the name unique.
std::string region_name(const Block& block, size_t rank) {
  std::string name = block.function.substr(0, 60);
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return fmt::format("b{}_{}", rank, name);
}

}  // namespace

Export bhive_of(const Profile& profile) {
  const Chosen chosen = choose(profile, false);
  std::map<std::string, double> weights;
  for (const Block* block : chosen.blocks) weights[body_hex(*block)] += block->weight;
  std::vector<std::pair<std::string, double>> rows(weights.begin(), weights.end());
  std::ranges::sort(rows, [](const auto& a, const auto& b) {
    return std::tie(b.second, a.first) < std::tie(a.second, b.first);
  });
  Export result{.left_out = chosen.left_out};
  for (const auto& [hex, weight] : rows) result.text += fmt::format("{},{:.12f}\n", hex, weight);
  return result;
}

Export assembly_of(const Profile& profile) {
  const Chosen chosen = choose(profile, true);
  Export result{.left_out = chosen.left_out};
  for (const Block* block : chosen.blocks) {
    const std::string name = region_name(*block, block - profile.blocks.data() + 1);
    // Our own words come first, so that no name can be taken for a marker.
    result.text += fmt::format("# weight {:.6f}, {:.2f} cycles on {}: {} at {:#x} of {}\n",
                               block->weight, block->cycles.value_or(0),
                               profile.cpus.at(block->isa), report::utf8_line(block->function),
                               block->address, report::utf8_line(block->object));
    result.text += fmt::format("# LLVM-MCA-BEGIN {}\n", name);
    for (size_t i = 0; i < block->instructions.size() - (block->ends_in_control_flow ? 1 : 0); ++i)
      result.text += fmt::format("\t{}\n", block->instructions[i].text);
    result.text += fmt::format("# LLVM-MCA-END {}\n\n", name);
  }
  return result;
}

}  // namespace perfcast::blocks
