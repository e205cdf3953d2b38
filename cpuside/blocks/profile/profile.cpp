#include "cpuside/blocks/profile/profile.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "cpuside/blocks/profile/splitter.h"

namespace perfcast::blocks {
namespace {

// MCA's time grows with a block's length, and some generated code has enormous ones.
constexpr size_t most_predicted_instructions = 5000;

struct Object {
  std::optional<Binary> binary;
  std::optional<BlockSplitter> splitter;
  std::string unusable;  // why there is no splitter
};

class Profiler {
 public:
  Profiler(const Samples& samples, const std::string& cpu) : samples_(samples), cpu_(cpu) {}

  Profile run() && {
    Profile profile{.method = samples_.method, .event = samples_.event, .notes = samples_.notes};
    for (const Sample& sample : samples_.samples) total_ += sample.weight;
    for (const Sample& sample : samples_.samples) {
      profile.samples += sample.count;
      add(sample);
    }
    for (auto& [place, found] : blocks_) {
      for (const auto& [caller, weight] : found.callers)
        found.block.callers.push_back({caller.first, caller.second, weight / found.block.weight});
      std::ranges::sort(found.block.callers, std::greater(),
                        [](const Caller& c) { return std::tie(c.share, c.function); });
      profile.blocks.push_back(std::move(found.block));
    }
    for (auto& [key, part] : unattributed_) profile.unattributed.push_back(std::move(part));
    for (const auto& [isa, target] : targets_) {
      profile.cpus[name_of(isa)] = target.cpu();
      if (!cpu_.empty() && target.cpu() != cpu_)
        profile.notes.push_back(fmt::format("{} does not run {} code, whose cycles are for {}.",
                                            cpu_, name_of(isa), target.cpu()));
    }
    sort_by_weight(profile);
    return profile;
  }

 private:
  struct Found {
    Block block;
    std::map<std::pair<std::string, std::string>, double> callers;
  };

  const LlvmTarget& target(Isa isa) { return targets_.try_emplace(isa, isa, cpu_).first->second; }

  Object& open(uint32_t number) {
    const auto [entry, added] = objects_.try_emplace(number);
    Object& object = entry->second;
    const SampledObject& sampled = samples_.objects.at(number);
    if (!added) return object;
    try {
      base::require(sampled.path != not_sampled,
                    "the sampler missed this time, or lost its samples");
      base::require(!sampled.path.starts_with('['), "its code is in no file");
      const Binary& binary = object.binary.emplace(sampled.path);
      // perf pads an identifier that is shorter than its field.
      base::require(sampled.build_id.empty() || sampled.build_id.starts_with(binary.build_id()),
                    "the file has been rebuilt since it was sampled");
      object.splitter.emplace(binary, target(binary.isa()));
    } catch (const base::Error& error) {
      object.unusable = error.what();
    }
    return object;
  }

  std::pair<const Function*, uint64_t> function_at(CodeLocation place) {
    const Object& object = open(place.object);
    if (!object.splitter) return {};
    const std::optional<uint64_t> address = samples_.objects[place.object].by_address
                                                ? place.offset
                                                : object.binary->address_of(place.offset);
    return {address ? object.binary->function_at(*address) : nullptr, address.value_or(0)};
  }

  Block describe(std::span<const InstructionExtent> instructions, const Function& function,
                 const Binary& binary) {
    const LlvmTarget& llvm = target(binary.isa());
    const uint64_t start = instructions[0].address;
    const std::span<const uint8_t> bytes = binary.bytes_at(start).first(
        instructions.back().address + instructions.back().size - start);
    Block block{.function = function.name(),
                .isa = name_of(binary.isa()),
                .address = start,
                .hex = fmt::format("{:02x}", fmt::join(bytes, "")),
                .ends_in_control_flow = instructions.back().is_control_flow};
    for (const InstructionExtent& extent : instructions) {
      const InstructionInfo info =
          llvm.describe(bytes.subspan(extent.address - start, extent.size), extent.address);
      const auto [file, line] = binary.line_at(extent.address);
      block.instructions.push_back({extent.address, extent.size, info.text, file, line});
      ++block.mix[info.kind];
      if (info.loads) ++block.mix["load"];
      if (info.stores) ++block.mix["store"];
    }
    try {
      const size_t body = body_hex(block).size() / 2;
      base::require(body > 0, "it is only a jump, a call or a return");
      base::require(instructions.size() <= most_predicted_instructions,
                    "it has more than {} instructions", most_predicted_instructions);
      block.cycles = llvm.cycles(bytes.first(body));
    } catch (const base::Error& error) {
      block.no_cycles = error.what();
    }
    return block;
  }

  void add(const Sample& sample) {
    const CodeLocation place = sample.stack.at(0);
    const std::string& path = samples_.objects[place.object].path;
    const double weight = total_ > 0 ? sample.weight / total_ : 0;
    const auto [function, address] = function_at(place);
    Object& object = open(place.object);
    if (function == nullptr) {
      const std::string reason =
          object.splitter ? "no symbol or unwind table covers it" : object.unusable;
      Unattributed& part = unattributed_.try_emplace({path, reason}, path, reason).first->second;
      part.samples += sample.count;
      part.weight += weight;
      return;
    }
    const auto& all = object.splitter->blocks(*function);
    const std::span<const InstructionExtent> instructions = *std::prev(
        std::ranges::upper_bound(all, address, {}, [](auto one) { return one[0].address; }));
    const auto [entry, added] = blocks_.try_emplace({path, instructions[0].address});
    Block& block = entry->second.block;
    if (added) block = describe(instructions, *function, *object.binary);
    block.object = path;
    block.samples += sample.count;
    block.weight += weight;
    std::prev(std::ranges::upper_bound(block.instructions, address, {}, &BlockInstruction::address))
        ->samples += sample.count;
    if (sample.stack.size() < 2 || weight == 0) return;
    // The call is just before its return address, which may be past the end of the caller.
    const CodeLocation from = sample.stack[1];
    const Function* caller = function_at({from.object, from.offset - 1}).first;
    entry->second.callers[{samples_.objects[from.object].path,
                           caller != nullptr ? caller->name() : "[unknown]"}] += weight;
  }

  const Samples& samples_;
  const std::string& cpu_;
  double total_ = 0;
  std::map<Isa, LlvmTarget> targets_;
  std::map<uint32_t, Object> objects_;
  std::map<std::pair<std::string, uint64_t>, Found> blocks_;
  std::map<std::pair<std::string, std::string>, Unattributed> unattributed_;
};

}  // namespace

Profile profile_of(const Samples& samples, const std::string& cpu) {
  return Profiler(samples, cpu).run();
}

}  // namespace perfcast::blocks
