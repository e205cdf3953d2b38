#include "cpuside/blocks/profile/decoder.h"

#include <capstone/capstone.h>

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace perfcast::blocks {
namespace {

enum class Flow : uint8_t { none, jump, call, stop };

// Follows the instructions in the order of their addresses, and gathers what may be tables.
struct FlowReader {
  DecodedFunction& decoded;
  std::set<uint64_t> references;
  bool jumps_indirectly = false;

  // AArch64 builds addresses in registers, and its tables have entries of several sizes.
  std::map<unsigned, uint64_t> constants;
  JumpTable pending;
  uint64_t bound = UINT64_MAX;

  void add_target(Flow flow, std::optional<uint64_t> target) {
    if (target) (flow == Flow::jump ? decoded.jump_targets : decoded.call_targets).insert(*target);
    jumps_indirectly |= flow == Flow::jump && !target;
  }

  Flow read_x86(const cs_insn& instruction) {
    const auto groups = std::span(instruction.detail->groups, instruction.detail->groups_count);
    const auto in = [&](uint8_t group) { return std::ranges::count(groups, group) > 0; };
    const unsigned id = instruction.id;
    if (in(CS_GRP_RET) || in(CS_GRP_IRET) || in(CS_GRP_INT) || id == X86_INS_UD2 ||
        id == X86_INS_HLT)
      return Flow::stop;
    const Flow flow = in(CS_GRP_CALL)                                 ? Flow::call
                      : in(CS_GRP_JUMP) || in(CS_GRP_BRANCH_RELATIVE) ? Flow::jump
                                                                      : Flow::none;
    std::optional<uint64_t> immediate;
    for (const cs_x86_op& operand :
         std::span(instruction.detail->x86.operands, instruction.detail->x86.op_count)) {
      if (operand.type == X86_OP_IMM) immediate = operand.imm;
      if (operand.type != X86_OP_MEM) continue;
      if (operand.mem.base == X86_REG_RIP && id == X86_INS_LEA)
        references.insert(instruction.address + instruction.size + operand.mem.disp);
      if (operand.mem.base == X86_REG_INVALID && operand.mem.index != X86_REG_INVALID)
        references.insert(operand.mem.disp);
    }
    if (flow != Flow::none) add_target(flow, immediate);
    if (immediate && id == X86_INS_MOV) references.insert(*immediate);
    return flow;
  }

  // adrp and add give the table, adr the base; a load takes the entry, and an add scales it.
  void follow_table(const cs_insn& instruction, std::span<const cs_arm64_op> operands) {
    const unsigned id = instruction.id;
    const auto constant = [&](unsigned name) {
      return constants.contains(name) ? constants[name] : 0;
    };
    const bool loads = id == ARM64_INS_LDRB || id == ARM64_INS_LDRH || id == ARM64_INS_LDRSW ||
                       id == ARM64_INS_LDR;
    if (instruction.detail->arm64.update_flags && !operands.empty()) {
      const bool compares = id == ARM64_INS_CMP || id == ARM64_INS_SUB;
      bound =
          compares && operands.back().type == ARM64_OP_IMM ? operands.back().imm + 1 : UINT64_MAX;
    } else if (id == ARM64_INS_ADRP || id == ARM64_INS_ADR) {
      constants[operands[0].reg] = operands[1].imm;
      if (id == ARM64_INS_ADR) references.insert(operands[1].imm);
    } else if (id == ARM64_INS_ADD && operands[2].type == ARM64_OP_IMM &&
               constant(operands[1].reg) != 0) {
      references.insert(constants[operands[0].reg] = constant(operands[1].reg) + operands[2].imm);
    } else if (loads && operands[1].type == ARM64_OP_MEM &&
               operands[1].mem.index != ARM64_REG_INVALID) {
      pending = {constant(operands[1].mem.base), id == ARM64_INS_LDRB   ? 1U
                                                 : id == ARM64_INS_LDRH ? 2U
                                                                        : 4U};
      pending.entries = bound;
    } else if (id == ARM64_INS_ADD && operands[2].type == ARM64_OP_REG) {
      pending.base = constant(operands[1].reg);
      pending.shift = operands[2].shift.value;
      pending.is_signed = operands[2].ext >= ARM64_EXT_SXTB || pending.entry_bytes == 4;
    } else if (id == ARM64_INS_BR && pending.address != 0 && pending.base != 0) {
      references.erase(pending.base);  // which need not be a target itself
      decoded.tables.push_back(std::exchange(pending, {}));
      bound = UINT64_MAX;
    }
  }

  Flow read_aarch64(const cs_insn& instruction) {
    const auto operands =
        std::span(instruction.detail->arm64.operands, instruction.detail->arm64.op_count);
    follow_table(instruction, operands);
    Flow flow = Flow::jump;
    switch (instruction.id) {
      case ARM64_INS_RET:
      case ARM64_INS_BRK:
      case ARM64_INS_SVC: return Flow::stop;
      case ARM64_INS_BL:
      case ARM64_INS_BLR: flow = Flow::call; break;
      case ARM64_INS_B:
      case ARM64_INS_BR:
      case ARM64_INS_CBZ:
      case ARM64_INS_CBNZ:
      case ARM64_INS_TBZ:
      case ARM64_INS_TBNZ: break;
      default: return Flow::none;
    }
    add_target(flow, operands.back().type == ARM64_OP_IMM
                         ? std::optional<uint64_t>(operands.back().imm)
                         : std::nullopt);
    return flow;
  }
};

}  // namespace

Decoder::Decoder(Isa isa, const LlvmTarget& llvm) : isa_(isa), llvm_(llvm) {
  const cs_err error = isa == Isa::x86_64 ? cs_open(CS_ARCH_X86, CS_MODE_64, &capstone_)
                                          : cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &capstone_);
  base::require(error == CS_ERR_OK, "Capstone cannot decode {}: {}", name_of(isa),
                cs_strerror(error));
  cs_option(capstone_, CS_OPT_DETAIL, CS_OPT_ON);
}

Decoder::~Decoder() { cs_close(&capstone_); }

DecodedFunction Decoder::decode(std::span<const uint8_t> bytes, uint64_t address) const {
  const std::unique_ptr<cs_insn, void (*)(cs_insn*)> instruction(
      cs_malloc(capstone_), [](cs_insn* one) { cs_free(one, 1); });
  DecodedFunction decoded;
  FlowReader reader{decoded};
  while (!bytes.empty()) {
    InstructionExtent extent{address, llvm_.length(bytes)};
    const uint8_t* next = bytes.data();
    size_t left = bytes.size();
    uint64_t after = address;
    if (cs_disasm_iter(capstone_, &next, &left, &after, instruction.get()) &&
        instruction->size == extent.size) {
      extent.is_control_flow =
          (isa_ == Isa::x86_64 ? reader.read_x86(*instruction)
                               : reader.read_aarch64(*instruction)) != Flow::none;
    } else if (extent.size != 0) {
      // Jumps with a newer prefix or with pointer authentication, which are all indirect.
      const std::string kind = llvm_.describe(bytes.first(extent.size), address).kind;
      extent.is_control_flow = kind == "branch" || kind == "call";
      reader.jumps_indirectly |= kind == "branch";
    } else {
      extent = {address,
                static_cast<uint32_t>(std::min<size_t>(isa_ == Isa::x86_64 ? 1 : 4, bytes.size())),
                true};
    }
    decoded.instructions.push_back(extent);
    address += extent.size;
    bytes = bytes.subspan(extent.size);
  }
  for (const uint64_t reference :
       reader.jumps_indirectly ? reader.references : std::set<uint64_t>()) {
    if (std::ranges::count(decoded.tables, reference, &JumpTable::address) == 0)
      decoded.tables.push_back({reference});
  }
  return decoded;
}

}  // namespace perfcast::blocks
