#include "mpi/build.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Object/ObjectFile.h>

#include "base/error.h"
#include "instrument/mpi/count.h"
#include "mpi/close_loops.h"
#include "mpi/externals.h"
#include "mpi/globals.h"
#include "mpi/hints.h"
#include "mpi/process.h"
#include "mpi/prune.h"

namespace perfcast::mpi {

using namespace llvm;

namespace {

// Empty if there is none.
std::string ir_of(const base::Path& file) {
  auto object = expectedToOptional(object::ObjectFile::createObjectFile(file.string()));
  if (!object) return "";
  for (const object::SectionRef& section : object->getBinary()->sections()) {
    if (expectedToOptional(section.getName()) == StringRef(instrument::ir_section))
      return expectedToOptional(section.getContents()).value_or("").str();
  }
  return "";
}

std::unique_ptr<Module> link(StringRef ir, LLVMContext& context) {
  std::string messages;
  context.setDiagnosticHandlerCallBack(
      [](const DiagnosticInfo* diagnostic, void* text) {
        raw_string_ostream stream(*static_cast<std::string*>(text));
        DiagnosticPrinterRawOStream printer(stream);
        diagnostic->print(printer);
      },
      &messages);
  auto whole = std::make_unique<Module>("prediction", context);
  Linker linker(*whole);
  while (ir.size() > 8) {
    const uint64_t size = support::endian::read64le(ir.data());
    auto part = parseBitcodeFile({ir.substr(8, size), "an object's IR"}, context);
    if (!part)
      base::fail("an object's IR is damaged; build it again: {}", toString(part.takeError()));
    if (linker.linkInModule(std::move(*part)))
      base::fail("the objects' IR cannot be linked: {}", messages);
    ir = ir.substr(alignTo(8 + size, 8));
  }
  context.setDiagnosticHandlerCallBack(nullptr);
  for (GlobalAlias& alias : make_early_inc_range(whole->aliases())) {
    alias.replaceAllUsesWith(alias.getAliasee());
    alias.eraseFromParent();
  }
  return whole;
}

class Builder {
 public:
  explicit Builder(Module& module) : module_(module) {}

  // In this order: what is counted is the user's IR, and what is sliced has its counters and hints.
  std::vector<std::string> build(Hints hints, bool foreign) {
    const Functions entries = entries_of(foreign);
    for (Function& function : module_) count(function);
    read_pragmas(hints);
    std::vector<std::string> warnings;
    unsigned applied = 0;
    for (const auto& [place, iterations] : hints) {
      if (applied < instrument::most_hints && apply_hint(module_, place, applied)) {
        describe("hint", place, std::to_string(iterations));
        ++applied;
      } else {
        warnings.push_back(place +
                           ": the hint is not used: no loop there ends on one floating-point "
                           "comparison. Of several, name the line of one with --iterations");
      }
    }
    const Slice kept = slice(module_, entries);
    explain(kept, foreign);
    StripDebugInfo(module_);
    const std::vector<Function*> whole = add_pruned_twins(module_, kept, entries);
    redirect_process(module_);
    LLVMContext& context = module_.getContext();
    export_constant(module_, "perfcast_needed_channels",
                    ConstantInt::get(Type::getInt64Ty(context), kept.channels));
    export_constant(module_, "perfcast_description",
                    ConstantDataArray::getString(context, description_));
    std::string faults;
    raw_string_ostream stream(faults);
    if (verifyModule(module_, &stream))
      throw std::logic_error("the prediction's IR is not valid: " + faults);
    close_loops(module_, whole);
    return warnings;
  }

 private:
  void describe(const char* kind, const std::string& first, const std::string& second) {
    description_ += std::string(kind) + '\0' + first + '\0' + second + '\0';
  }

  Functions entries_of(bool foreign) const {
    Functions entries;
    for (const Function& function : module_) {
      const bool only_called = all_of(function.uses(), [](const Use& use) {
        const auto* call = dyn_cast<CallBase>(use.getUser());
        return call != nullptr && call->isCallee(&use);
      });
      if (!function.isDeclaration() && (!only_called || function.getName() == "main" ||
                                        (foreign && !function.hasLocalLinkage())))
        entries.insert(&function);
    }
    return entries;
  }

  void count(Function& function) {
    std::map<const Loop*, uint32_t> numbers;
    const auto number = [&](const Loop* region) {
      const auto [entry, added] = numbers.try_emplace(region, regions_);
      if (!added) return entry->second;
      base::require(++regions_ < instrument::most_regions,
                    "the program has too many loops and functions");
      const DISubprogram* source = function.getSubprogram();
      describe("region", source != nullptr ? source->getName().str() : demangle(function.getName()),
               region != nullptr ? instrument::place_of(region->getStartLoc()) : "");
      return entry->second;
    };
    const auto element = [&](IRBuilder<>& builder, const char* array, Type* type, uint64_t index) {
      return builder.CreateConstGEP1_64(
          type, module_.getOrInsertGlobal(array, ArrayType::get(type, instrument::most_regions)),
          index);
    };
    // Marks are cleared only in calls, so the rest of a function needs one only where it goes on.
    const auto mark = [&](IRBuilder<>& builder, const Loop* region) {
      builder.CreateStore(builder.getInt8(1),
                          element(builder, "perfcast_marks", builder.getInt8Ty(),
                                  number(region) / instrument::regions_per_mark));
    };
    const auto add = [&](IRBuilder<>& builder, const Loop* region, Value* count) {
      instrument::add_to(builder,
                         element(builder, "perfcast_counts", builder.getInt64Ty(), number(region)),
                         count);
      if (region != nullptr) mark(builder, region);
    };
    const auto enter = [&](IRBuilder<>& builder, const Loop* region) {
      builder.CreateStore(builder.getInt32(number(region)),
                          module_.getOrInsertGlobal("perfcast_region", builder.getInt32Ty()), true);
      if (region == nullptr) mark(builder, region);
    };
    instrument::count_instructions(function, {add, enter});
  }

  // The rewriter leaves each as a string, "file:line=count". Options win.
  void read_pragmas(Hints& hints) const {
    for (const GlobalVariable& global : module_.globals()) {
      if (!global.getName().contains("perfcast_pragma_")) continue;
      const auto [place, count] =
          cast<ConstantDataArray>(global.getInitializer())->getAsCString().rsplit('=');
      if (none_of(hints, [&, at = place](const auto& given) {
            return ("/" + at.str()).ends_with("/" + given.first);
          }))
        hints.emplace(place, std::stoull(count.str()));
    }
  }

  void explain(const Slice& kept, bool foreign) {
    for (const std::string& place : kept.tests) describe("kept", place, "");
    for (const std::string& place : kept.clocks)
      describe("assumption", place,
               "control may depend on this clock, whose readings are not the cluster's");
    for (const Function& function : module_) {
      const auto call =
          find_if(function.users(), [](const User* user) { return isa<CallBase>(user); });
      if (call == function.user_end() || !is_in_other_library(function)) continue;
      describe("assumption", instrument::place_of(cast<CallBase>(*call)->getDebugLoc()),
               demangle(function.getName()) +
                   " has no IR: all ranks share its variables, and are given the time that it took "
                   "in the measured ones");
    }
    if (foreign)
      describe("not modelled", "",
               "Objects without IR are not counted, and all ranks share their variables.");
    if (module_.getFunction("__kmpc_fork_call") != nullptr ||
        module_.getFunction("pthread_create") != nullptr)
      describe("not modelled", "",
               "The program uses threads, but each rank is predicted with one.");
    if (module_.getFunction("_FortranARandomNumber") != nullptr)
      describe("assumption", "", "all ranks draw from one stream of RANDOM_NUMBER");
  }

  Module& module_;
  std::string description_;
  uint32_t regions_ = 0;
};

}  // namespace

bool carries_ir(const base::Path& object) { return !ir_of(object).empty(); }

std::vector<std::string> build_prediction(const base::Path& program, Hints hints, bool foreign,
                                          const base::Path& bitcode) {
  LLVMContext context;
  const std::unique_ptr<Module> module = link(ir_of(program), context);
  const Function* main = module->getFunction("main");
  base::require(main != nullptr && !main->isDeclaration(),
                "the main program was not compiled by `perfcast cc --for mpi-predict`; build all "
                "its files again");
  std::vector<std::string> warnings = Builder(*module).build(std::move(hints), foreign);
  std::string text;
  raw_string_ostream stream(text);
  WriteBitcodeToFile(*module, stream);
  base::write_file(bitcode, text);
  return warnings;
}

}  // namespace perfcast::mpi
