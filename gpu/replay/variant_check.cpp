#include "gpu/replay/variant_check.h"

#include <algorithm>
#include <fstream>

#include "base/error.h"
#include "base/text.h"
#include "gpu/replay/comparison.h"
#include "gpu/replay/written.h"
#include "trace/recording/blobs.h"

namespace perfcast::replay {
namespace {

using trace::Status;
using trace::Verdict;

// The reference runs once, so it may cover more of what other variants will write.
constexpr Budget variant_budget{.whole = 150'000'000, .sample = 20'000'000};
constexpr Budget reference_budget{.whole = 300'000'000, .sample = 100'000'000};

// A reference's file is a Header, a Buffer for each Memory, and then Blocks in order.
struct Header {
  uint64_t ran;
  uint64_t whole;
  uint64_t least_bytes;
  uint64_t buffers;
};
struct Buffer {
  uint64_t size;
  uint64_t randomised;
};
struct Block {
  uint64_t memory = 0;
  uint64_t number = 0;
  ByteMask mask;
  std::array<uint8_t, block_bytes> bytes{};
};

template <class T>
bool read(std::istream& file, T& value) {
  return file.read(reinterpret_cast<char*>(&value), sizeof value).good();
}
template <class T>
void write(std::ostream& file, const T& value) {
  file.write(reinterpret_cast<const char*>(&value), sizeof value);
}

Verdict too_long() { return {Status::ran, "the launch is too long, and cannot be run in part"}; }

// Compares chosen bytes of a run's outputs.
class BlockComparison {
 public:
  BlockComparison(const VariantRun& run, Replay& replay, const char* other)
      : run_(run), plan_(replay.plan()), outputs_(replay.outputs()), other_(other) {
    for (size_t i = 0; i < run.launch.memories.size(); ++i)
      views_.push_back(views_of(i, run.launch, run.kernel));
  }

  void compare(BlockId id, const ByteMask& mask, const uint8_t* theirs) {
    if (mask.none()) return;
    any_ = true;
    const uint64_t start = id.second * block_bytes;
    const uint8_t* ours = outputs_ + plan_.memory_offsets[id.first];
    const uint64_t size = std::min(block_bytes, run_.launch.memories[id.first].size - start);
    if (std::equal(theirs, theirs + size, ours + start)) return;
    std::string merged(size, 0);
    for (uint64_t i = 0; i < size; ++i)
      merged[i] = static_cast<char>(mask[i] ? theirs[i] : ours[start + i]);
    comparison_.compare(views_[id.first], ours, start, merged);
  }

  // A sample cannot see outputs that are missing, so it goes by how much its groups write.
  Verdict verdict(const Written& written, bool whole, uint64_t their_least_bytes) const {
    Verdict verdict = comparison_.verdict();
    if (verdict.status == Status::differs || whole) return verdict;
    if (written.most_bytes < 0.9 * their_least_bytes) {
      return {Status::differs, fmt::format("it writes about {}, where {} wrote {} or more",
                                           base::format_bytes(written.most_bytes), other_,
                                           base::format_bytes(their_least_bytes))};
    }
    if (!any_) return {Status::ran, "the work-groups that were run have no output in common"};
    verdict.reason = "the outputs of only some work-groups were compared";
    return verdict;
  }

 private:
  const VariantRun& run_;
  const Plan& plan_;
  const uint8_t* outputs_;
  const char* other_;
  Comparison comparison_{run_.tolerance, other_};
  std::vector<std::vector<View>> views_;
  bool any_ = false;
};

// A launch's Memories before it ran, each loaded when it is first needed.
class InitialContents {
 public:
  InitialContents(const Inputs& inputs, const trace::Launch& launch, const Plan& plan)
      : inputs_(inputs), launch_(launch), plan_(plan) {}

  const uint8_t* of(size_t memory) {
    if (!loaded_[memory]) load_memory(inputs_, launch_, plan_, memory, pages_);
    loaded_[memory] = true;
    return pages_.data() + plan_.memory_offsets[memory];
  }

 private:
  const Inputs& inputs_;
  const trace::Launch& launch_;
  const Plan& plan_;
  Pages pages_{plan_.bytes};
  std::vector<bool> loaded_ = std::vector<bool>(launch_.memories.size());
};

// A buffer that the kernel also writes may be a sum that must start at zero, so it is left alone if
// there are other inputs. Integers that decide accesses must make sense, and are always left alone.
std::vector<Buffer> choose_buffers(const VariantRun& run) {
  std::vector<Buffer> buffers;
  for (const trace::Memory& memory : run.launch.memories) buffers.push_back({memory.size, 0});
  bool has_inputs = false;
  for (const bool also_written : {false, true}) {
    if (also_written && has_inputs) break;
    for (const auto& [site, index] : run.kernel.refs) {
      const trace::Region& region = run.kernel.regions[index];
      if (run.kernel.sites[site].op != trace::Op::load || region.argument < 0 ||
          (region.stored_type != trace::ScalarType::none) != also_written)
        continue;
      const trace::Argument& argument = run.launch.arguments[region.argument];
      if (argument.kind != trace::Argument::Kind::buffer) continue;
      const Fill& fill = run.inputs.fills[argument.memory];
      const bool randomised = fill.by_default && (fill.floating || !region.affects_accesses);
      buffers[argument.memory].randomised = randomised ? 1 : 0;
      has_inputs |= randomised || fill.kind != Fill::Kind::zeros;
    }
  }
  return buffers;
}

std::vector<Fill> fills_for(const VariantRun& run, std::span<const Buffer> buffers) {
  std::vector<Fill> fills(run.inputs.fills.begin(), run.inputs.fills.end());
  for (size_t i = 0; i < fills.size(); ++i) {
    if (buffers[i].randomised != 0) fills[i].kind = Fill::Kind::random;
  }
  return fills;
}

}  // namespace

Verdict compare_with_app(const VariantRun& run) {
  if (!run.launch.not_checkable.empty()) return {Status::ran, run.launch.not_checkable};
  Replay replay(run.engine, run.inputs, run.launch, run.kernel);
  const Written written = run_groups(replay, run.launch, run.kernel, variant_budget);
  if (written.whole) return replay.check_outputs(run.tolerance);
  if (written.groups == 0 || !replay.plan().svm_pointers.empty()) return too_long();
  BlockComparison comparison(run, replay, "the app");
  InitialContents initial(run.inputs, run.launch, replay.plan());
  uint64_t changed = 0;
  for (size_t i = 0; i < run.launch.memories.size(); ++i) {
    const trace::Memory& memory = run.launch.memories[i];
    const auto first = written.blocks.lower_bound({i, 0});
    const auto last = written.blocks.lower_bound({i + 1, 0});
    if (first == last && memory.after == memory.before) continue;
    const Pages after(memory.size);
    uint8_t* next = after.data();
    trace::stream_blob(run.inputs.recording, memory.after, memory.size,
                       [&](std::string_view piece) { next = std::ranges::copy(piece, next).out; });
    const uint8_t* before = initial.of(i);
    for (uint64_t at = 0; at < memory.size; ++at) changed += before[at] != after.data()[at] ? 1 : 0;
    for (const auto& [id, mask] : std::ranges::subrange(first, last))
      comparison.compare(id, mask, after.data() + id.second * block_bytes);
  }
  return comparison.verdict(written, false, changed);
}

void keep_as_reference(const VariantRun& run, const base::Path& file) {
  const std::vector<Buffer> buffers = choose_buffers(run);
  const std::vector<Fill> fills = fills_for(run, buffers);
  const Inputs inputs{"", fills};
  Replay replay(run.engine, inputs, run.launch, run.kernel);
  const Written written = run_groups(replay, run.launch, run.kernel, reference_budget);
  const uint8_t* outputs = replay.outputs();
  std::ofstream out(file, std::ios::binary);
  write(out, Header{written.groups, written.whole ? 1U : 0U, written.least_bytes, buffers.size()});
  for (const Buffer& buffer : buffers) write(out, buffer);
  for (const auto& [id, mask] : written.blocks) {
    Block block{id.first, id.second, mask};
    const uint64_t start = id.second * block_bytes;
    std::copy_n(outputs + replay.plan().memory_offsets[id.first] + start,
                std::min(block_bytes, buffers[id.first].size - start), block.bytes.begin());
    write(out, block);
  }
  base::require(out.flush().good(), "cannot write its outputs to {}", file.string());
}

Verdict compare_with_reference(const VariantRun& run, const base::Path& file) {
  std::ifstream in(file, std::ios::binary);
  Header header{};
  base::require(read(in, header), "cannot read the first variant's outputs in {}", file.string());
  if (header.ran == 0) return too_long();
  std::vector<Buffer> buffers(header.buffers);
  for (Buffer& buffer : buffers) read(in, buffer);
  if (!std::ranges::equal(buffers, run.launch.memories, {}, &Buffer::size, &trace::Memory::size))
    return {Status::ran, "its buffers differ in size from the first variant's"};

  const std::vector<Fill> fills = fills_for(run, buffers);
  const Inputs inputs{"", fills};
  Replay replay(run.engine, inputs, run.launch, run.kernel);
  Written written = run_groups(replay, run.launch, run.kernel, variant_budget);
  if (written.groups == 0) return too_long();
  BlockComparison comparison(run, replay, "the first variant");
  for (Block block; read(in, block);) {
    const BlockId id{block.memory, block.number};
    const auto own = written.blocks.find(id);
    if (own == written.blocks.end() && !written.whole) continue;
    comparison.compare(id, written.whole ? block.mask : block.mask & own->second,
                       block.bytes.data());
    if (own != written.blocks.end()) own->second &= ~block.mask;
  }
  // What is left was written by this variant alone.
  InitialContents initial(inputs, run.launch, replay.plan());
  for (const auto& [id, mask] : written.blocks) {
    if (header.whole != 0 && mask.any())
      comparison.compare(id, mask, initial.of(id.first) + id.second * block_bytes);
  }
  return comparison.verdict(written, written.whole && header.whole != 0, header.least_bytes);
}

}  // namespace perfcast::replay
