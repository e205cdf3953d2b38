#include "mpi/prune/build.h"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Verifier.h>

#include "base/error.h"
#include "mpi/pass/count.h"
#include "mpi/prune/close_loops.h"
#include "mpi/prune/externals.h"
#include "mpi/prune/globals.h"
#include "mpi/prune/hints.h"
#include "mpi/prune/process.h"
#include "mpi/prune/prune.h"

namespace perfcast::mpi {

using namespace llvm;

namespace {

// A program may wrap MPI's calls, and reach them by their other names (MPI 3.1, 14.2).
void resolve_profiling_names(Module& module, const LinkInputs& inputs) {
  for (Function& function : module) {
    const std::string name = function.getName().str();
    if (!function.isDeclaration() && is_among(name, "MPI_* mpi_*") &&
        !inputs.foreign_uses.contains(name))
      function.setName("own." + name);
  }
  for (Function& function : make_early_inc_range(module)) {
    if (!function.isDeclaration() || !is_among(function.getName(), "PMPI_* pmpi_*")) continue;
    function.replaceAllUsesWith(
        module.getOrInsertFunction(function.getName().substr(1), function.getFunctionType())
            .getCallee());
    function.eraseFromParent();
  }
}

class Builder {
 public:
  Builder(Module& module, const LinkInputs& inputs)
      : module_(module),
        inputs_(inputs),
        starts_threads_(uses_any(
            module, "pthread_create thrd_create _ZNSt6thread15_M_start* __kmpc_fork_call")) {}

  // In this order: what is counted is the user's IR, and what is sliced has its counters and hints.
  std::vector<std::string> build(Hints hints) {
    const Functions entries = find_entries();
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
    explain(kept);
    const std::set<std::string> shared = find_shared_variables();
    StripDebugInfo(module_);
    const std::vector<Function*> whole = add_pruned_twins(module_, kept, entries);
    redirect_process(module_, shared);
    LLVMContext& context = module_.getContext();
    export_constant(module_, "perfcast_needed_channels",
                    ConstantInt::get(Type::getInt64Ty(context), kept.channels));
    export_constant(module_, "perfcast_starts_threads",
                    ConstantInt::get(Type::getInt64Ty(context), starts_threads_ ? 1 : 0));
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

  Functions find_entries() const {
    // Code that we cannot read may call any function. A library may have some beside its IR.
    const bool any_is_named =
        inputs_.has_assembly || uses_any(module_, "dlopen dlmopen dlsym dlvsym") ||
        any_of(module_, [&](const Function& one) {
          return one.isDeclaration() && inputs_.library_symbols.contains(one.getName().str()) &&
                 is_in_other_library(one);
        });
    Functions entries;
    for (const Function& function : module_) {
      const bool is_named = any_is_named || inputs_.foreign_uses.contains(function.getName().str());
      if (!function.isDeclaration() && (!is_only_called(function) || function.getName() == "main" ||
                                        (is_named && !function.hasLocalLinkage())))
        entries.insert(&function);
    }
    return entries;
  }

  // Code without IR has one copy of each variable, so ranks would change each other's.
  std::set<std::string> find_shared_variables() {
    const auto refuse = [&](const std::string& file, const std::string& why) {
      describe("one rank", "",
               fmt::format("{} {}, which all ranks would share; compile it with `perfcast cc --for "
                           "mpi-predict` too",
                           file, why));
    };
    std::set<std::string> shared;
    for (const GlobalObject& object : module_.global_objects()) {
      const std::string name = object.getName().str();
      const auto* variable = dyn_cast<GlobalVariable>(&object);
      if (const auto owner = inputs_.foreign_state.find(name);
          owner != inputs_.foreign_state.end() && !object.use_empty() &&
          is_in_other_library(object))
        refuse(owner->second, "has variables of its own");
      const auto user = inputs_.foreign_uses.find(name);
      if (user == inputs_.foreign_uses.end() || variable == nullptr || variable->isDeclaration() ||
          variable->hasLocalLinkage() || variable->isConstant() || name.starts_with("mpi_fortran_"))
        continue;
      shared.insert(name);
      refuse(user->second, "uses the variable " + demangle(name));
    }
    return shared;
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
      Value* counter = element(builder, "perfcast_counts", builder.getInt64Ty(), number(region));
      if (starts_threads_) {
        builder.CreateAtomicRMW(AtomicRMWInst::Add, counter, count, {}, AtomicOrdering::Monotonic);
      } else {
        instrument::add_to(builder, counter, count);
      }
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

  void explain(const Slice& kept) {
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
    if (starts_threads_ && !uses_any(module_, "__kmpc_fork_call"))
      describe("not modelled", "",
               "A rank's threads are counted, and run on this machine's cores.");
    if (uses_any(module_, "__kmpc_fork_call"))
      describe("not modelled", "",
               "The program uses OpenMP, but each rank is predicted with one thread.");
    if (uses_any(module_, "dlopen dlmopen"))
      describe("assumption", "",
               "what dlopen loads is not counted, and all ranks share its variables");
    if (uses_any(module_, "setenv putenv unsetenv initstate setstate"))
      describe("assumption", "", "no rank reads what another gives to setenv or setstate");
  }

  Module& module_;
  const LinkInputs& inputs_;
  bool starts_threads_;
  std::string description_;
  uint32_t regions_ = 0;
};

}  // namespace

std::optional<std::vector<std::string>> build_prediction(const LinkInputs& inputs, Hints hints,
                                                         const base::Path& bitcode) {
  LLVMContext context;
  const std::unique_ptr<Module> module = link_ir(inputs, context);
  resolve_profiling_names(*module, inputs);
  if (!module->empty() &&
      none_of(*module, [](const Function& one) { return !instrument::mpi_call_of(&one).empty(); }))
    return std::nullopt;
  const Function* main = module->getFunction("main");
  base::require(main != nullptr && !main->isDeclaration(),
                "the main program was not compiled by `perfcast cc --for mpi-predict`; build all "
                "its files again");
  std::vector<std::string> warnings = Builder(*module, inputs).build(std::move(hints));
  std::string text;
  raw_string_ostream stream(text);
  WriteBitcodeToFile(*module, stream);
  base::write_file(bitcode, text);
  return warnings;
}

}  // namespace perfcast::mpi
