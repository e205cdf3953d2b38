#include "cpuside/blocks/profile/llvm_target.h"

#include <fmt/ranges.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCDisassembler/MCDisassembler.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/MCA/Context.h>
#include <llvm/MCA/InstrBuilder.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/Host.h>

#include <mutex>

#include "base/error.h"

namespace perfcast::blocks {

using namespace llvm;

namespace {

constexpr unsigned iterations = 100;

const Target& find_target(const std::string& triple) {
  static std::once_flag once;
  std::call_once(once, [] {
    InitializeAllTargetInfos();
    InitializeAllTargetMCs();
    InitializeAllDisassemblers();
    InitializeAllTargetMCAs();
  });
  std::string why;
  const Target* target = TargetRegistry::lookupTarget(triple, why);
  base::require(target != nullptr, "this LLVM cannot disassemble {}: {}", triple, why);
  return *target;
}

bool starts_with_any(StringRef text, std::initializer_list<StringRef> starts) {
  return any_of(starts, [&](StringRef start) { return text.starts_with(start); });
}

// LLVM does not say what an instruction computes, so we tell it from the mnemonic and registers.
std::string kind_of(StringRef text, Isa isa) {
  auto [mnemonic, operands] = text.split(' ');
  if (starts_with_any(mnemonic, {"nop", "endbr", "prefetch", "prfm", "vzero", "hint", "bti"}) ||
      mnemonic.contains("fence"))
    return "other";
  if (isa == Isa::aarch64) {
    if (starts_with_any(mnemonic, {"ld", "st", "mov", "fmov"})) return "move";
    if (operands.starts_with("v") || operands.starts_with("z")) return "vector";
    return starts_with_any(mnemonic, {"f", "scvtf", "ucvtf"}) ? "float" : "integer";
  }
  if (starts_with_any(mnemonic, {"mov", "vmov", "push", "vbroadcast", "vpbroadcast"}) ||
      mnemonic.drop_back() == "pop")
    return "move";
  if (mnemonic.starts_with("f")) return "float";
  if (!operands.contains("mm")) return "integer";
  const bool scalar = !starts_with_any(mnemonic, {"p", "vp"}) &&
                      (mnemonic.ends_with("ss") || mnemonic.ends_with("sd") ||
                       mnemonic.contains("si2") || mnemonic.contains("2si"));
  return scalar ? "float" : "vector";
}

}  // namespace

struct LlvmTarget::Parts {
  explicit Parts(Isa isa) : isa(isa) {}

  // LLVM takes a `lock` that comes first for an instruction of its own.
  SmallVector<MCInst, 2> decode(std::span<const uint8_t> bytes, uint32_t& length) const {
    SmallVector<MCInst, 2> parts;
    length = 0;
    do {
      uint64_t size = 0;
      if (disassembler->getInstruction(parts.emplace_back(), size,
                                       ArrayRef(bytes.data(), bytes.size()).drop_front(length), 0,
                                       nulls()) == MCDisassembler::Fail) {
        length = 0;
        return {};
      }
      length += size;
    } while (info->getName(parts.back().getOpcode()).ends_with("_PREFIX") && length < bytes.size());
    return parts;
  }

  Isa isa;
  std::string triple = isa == Isa::x86_64 ? "x86_64-linux-gnu" : "aarch64-linux-gnu";
  const Target& target = find_target(triple);
  std::unique_ptr<MCRegisterInfo> registers{target.createMCRegInfo(triple)};
  std::unique_ptr<MCAsmInfo> syntax{target.createMCAsmInfo(*registers, triple, {})};
  std::unique_ptr<MCInstrInfo> info{target.createMCInstrInfo()};
  std::unique_ptr<MCInstrAnalysis> analysis{target.createMCInstrAnalysis(info.get())};
  std::unique_ptr<MCSubtargetInfo> any_cpu{
      target.createMCSubtargetInfo(triple, "", isa == Isa::x86_64 ? "" : "+all")};
  MCContext context{Triple(triple), syntax.get(), registers.get(), any_cpu.get()};
  std::unique_ptr<MCDisassembler> disassembler{target.createMCDisassembler(*any_cpu, context)};
  std::unique_ptr<MCInstPrinter> printer{
      target.createMCInstPrinter(Triple(triple), 0, *syntax, *info, *registers)};
  std::unique_ptr<MCSubtargetInfo> chosen_cpu;
};

LlvmTarget::LlvmTarget(Isa isa, const std::string& cpu) : parts_(std::make_unique<Parts>(isa)) {
  cpu_ = isa == Isa::x86_64 ? "x86-64" : "generic";
  for (const std::string& name : {sys::getHostCPUName().str(), cpu}) {
    for (const SubtargetSubTypeKV& known : parts_->any_cpu->getAllProcessorDescriptions()) {
      if (name == known.Key && known.SchedModel->hasInstrSchedModel()) cpu_ = name;
    }
  }
  parts_->chosen_cpu.reset(parts_->target.createMCSubtargetInfo(parts_->triple, cpu_, ""));
  parts_->printer->setPrintBranchImmAsAddress(isa == Isa::x86_64);
}

LlvmTarget::~LlvmTarget() = default;

uint32_t LlvmTarget::length(std::span<const uint8_t> bytes) const {
  uint32_t length = 0;
  parts_->decode(bytes, length);
  return length;
}

InstructionInfo LlvmTarget::describe(std::span<const uint8_t> bytes, uint64_t address) const {
  uint32_t length = 0;
  const auto parts = parts_->decode(bytes, length);
  if (parts.empty()) return {fmt::format(".byte {:#x}", fmt::join(bytes, ", ")), "other"};
  std::string printed;
  raw_string_ostream stream(printed);
  // On x86 a branch's distance counts from its end.
  for (const MCInst& part : parts)
    parts_->printer->printInst(&part, address + (parts_->isa == Isa::x86_64 ? length : 0), "",
                               *parts_->any_cpu, stream);
  SmallVector<StringRef> words;
  SplitString(printed, words);
  const MCInstrDesc& facts = parts_->info->get(parts.back().getOpcode());
  InstructionInfo description{join(words, " "), "", facts.mayLoad(), facts.mayStore()};
  description.kind = facts.isCall() ? "call"
                     : facts.isBranch() || facts.isReturn()
                         ? "branch"
                         : kind_of(description.text, parts_->isa);
  return description;
}

double LlvmTarget::cycles(std::span<const uint8_t> bytes) const {
  const MCSubtargetInfo& cpu = *parts_->chosen_cpu;
  const MCInstrInfo& info = *parts_->info;
  std::vector<MCInst> code;
  for (uint32_t length = 0; !bytes.empty(); bytes = bytes.subspan(length)) {
    append_range(code, parts_->decode(bytes, length));
    base::require(length > 0, "LLVM cannot decode one of its instructions");
  }
  const mca::InstrumentManager instruments(cpu, info);
  mca::InstrBuilder builder(cpu, info, *parts_->registers, parts_->analysis.get(), instruments,
                            100);
  std::unique_ptr<mca::InstrPostProcess> finisher(parts_->target.createInstrPostProcess(cpu, info));
  SmallVector<std::unique_ptr<mca::Instruction>> lowered;
  for (const MCInst& instruction : code) {
    auto made = expectedToOptional(builder.createInstruction(instruction, {}));
    base::require(made.has_value(), "LLVM's model of {} lacks {}", cpu_,
                  info.getName(instruction.getOpcode()).str());
    if (finisher) finisher->postProcessInstruction(*made, instruction);
    lowered.push_back(std::move(*made));
  }
  mca::CircularSourceMgr source(lowered, iterations);
  mca::CustomBehaviour behaviour(cpu, source, info);
  mca::Context context(*parts_->registers, cpu);
  Expected<unsigned> total =
      context.createDefaultPipeline({0, 0, 0, 0, 0, 0, true}, source, behaviour)->run();
  if (!total) base::fail("{}", toString(total.takeError()));
  return static_cast<double>(*total) / iterations;
}

}  // namespace perfcast::blocks
