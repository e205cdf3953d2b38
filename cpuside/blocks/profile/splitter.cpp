// On x86-64, each address that a function with an indirect jump refers to is read as a table of
// pointers and as one of 32-bit distances, up to the first entry that is no instruction of the
// function. On AArch64 the table, its base, its entries' size and its bound are followed through
// the registers.

#include "cpuside/blocks/profile/splitter.h"

#include <algorithm>
#include <cstring>

namespace perfcast::blocks {
namespace {

std::optional<uint64_t> entry_of(const JumpTable& table, uint64_t index, const Binary& binary) {
  if (table.entry_bytes == 8) return binary.pointer_at(table.address + 8 * index);
  const std::span<const uint8_t> bytes = binary.bytes_at(table.address + index * table.entry_bytes);
  if (bytes.size() < table.entry_bytes) return std::nullopt;
  uint64_t value = 0;
  std::memcpy(&value, bytes.data(), table.entry_bytes);
  const uint64_t sign = table.is_signed ? 1ULL << (8 * table.entry_bytes - 1) : 0;
  return table.base + (((value ^ sign) - sign) << table.shift);
}

}  // namespace

const DecodedFunction& BlockSplitter::decoded(const Function& function) {
  const auto [entry, added] = decoded_.try_emplace(function.address);
  if (added)
    entry->second =
        decoder_.decode(binary_.bytes_at(function.address).first(function.end - function.address),
                        function.address);
  return entry->second;
}

bool BlockSplitter::is_instruction(uint64_t address) {
  const Function* function = binary_.function_at(address);
  return function != nullptr && std::ranges::binary_search(decoded(*function).instructions, address,
                                                           {}, &InstructionExtent::address);
}

// A table's length is not written anywhere. It ends where another begins, or at the first entry
// that is no instruction of the function or of a part that the function jumps to.
std::set<uint64_t> BlockSplitter::targets_of(const Function& function) {
  const DecodedFunction& code = decoded(function);
  std::set<uint64_t> targets = code.jump_targets;
  std::set<const Function*> near{&function};
  for (const uint64_t target : targets) near.insert(binary_.function_at(target));
  for (const Function* part : binary_.hot_and_cold_parts(function)) near.insert(part);
  std::set<uint64_t> starts{UINT64_MAX};
  for (const JumpTable& table : code.tables) starts.insert(table.address);
  const auto read = [&](const JumpTable& table) {
    const uint64_t room =
        (*starts.lower_bound(table.address + 1) - table.address) / table.entry_bytes;
    for (uint64_t i = 0; i < std::min(table.entries, room); ++i) {
      const std::optional<uint64_t> target = entry_of(table, i, binary_);
      const Function* owner = target ? binary_.function_at(*target) : nullptr;
      // A case that cannot happen points just past the function.
      if (target == function.end) continue;
      if (owner == nullptr || !near.contains(owner) || !is_instruction(*target)) break;
      targets.insert(*target);
    }
  };
  for (const JumpTable& table : code.tables) {
    if (table.entry_bytes != 0) {
      read(table);
    } else if (function.contains(table.address)) {
      targets.insert(table.address);  // a label whose address is taken
    } else {
      read({table.address, 8});
      read({table.address, 4, true, 0, table.address});
    }
  }
  return targets;
}

const std::vector<std::span<const InstructionExtent>>& BlockSplitter::blocks(
    const Function& function) {
  const auto [entry, added] = blocks_.try_emplace(function.address);
  if (!added) return entry->second;
  const DecodedFunction& code = decoded(function);
  std::set<uint64_t> leaders = targets_of(function);
  std::set<const Function*> neighbours;
  for (const uint64_t target : leaders) neighbours.insert(binary_.function_at(target));
  for (const Function* part : binary_.hot_and_cold_parts(function)) neighbours.insert(part);
  for (const Function* other : neighbours) {
    if (other != nullptr && other != &function) leaders.merge(targets_of(*other));
  }
  leaders.insert(code.call_targets.begin(), code.call_targets.end());
  size_t first = 0;
  for (size_t next = 1; next <= code.instructions.size(); ++next) {
    if (next < code.instructions.size() && !code.instructions[next - 1].is_control_flow &&
        !leaders.contains(code.instructions[next].address))
      continue;
    entry->second.push_back(std::span(code.instructions).subspan(first, next - first));
    first = next;
  }
  return entry->second;
}

}  // namespace perfcast::blocks
