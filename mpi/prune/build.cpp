#include "mpi/prune/build.h"

#include <fmt/ranges.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Object/Archive.h>

#include "base/error.h"
#include "mpi/prune/globals.h"
#include "mpi/prune/hints.h"
#include "mpi/prune/openmp.h"
#include "mpi/prune/process.h"
#include "mpi/prune/prune.h"
#include "mpi/prune/step_loops.h"
#include "mpi/prune/streams.h"
#include "mpi/runtime/trace.h"

namespace perfcast::mpi {

using namespace llvm;

namespace {

// A program may wrap MPI's calls, and reach them by their other names (MPI 3.1, 14.2).
void resolve_profiling_names(Module& module, const LinkInputs& inputs) {
  for (Function& function : module) {
    const std::string name = function.getName().str();
    if (!function.isDeclaration() && matches_any(name, "MPI_* mpi_*") &&
        !inputs.foreign_uses.contains(name))
      function.setName("own." + name);
  }
  for (Function& function : make_early_inc_range(module)) {
    if (!function.isDeclaration() || !matches_any(function.getName(), "PMPI_* pmpi_*")) continue;
    function.replaceAllUsesWith(
        module.getOrInsertFunction(function.getName().substr(1), function.getFunctionType())
            .getCallee());
    function.eraseFromParent();
  }
}

std::vector<std::string> calls_missing_from(const base::Path& runtime, const Module& module) {
  const std::string bytes = base::read_file(runtime);
  auto archive = object::Archive::create({bytes, ""});
  if (!archive) base::fail("cannot read {}: {}", runtime.string(), toString(archive.takeError()));
  std::set<StringRef> defined;
  for (const object::Archive::Symbol& symbol : (*archive)->symbols())
    defined.insert(symbol.getName());
  std::vector<std::string> missing;
  for (const Function& function : module) {
    if (!mpi_call_of(&function).empty() && !function.use_empty() &&
        !defined.contains(function.getName()))
      missing.push_back(function.getName().str());
  }
  return missing;
}

class Builder {
 public:
  Builder(Module& module, const LinkInputs& inputs)
      : module_(module),
        inputs_(inputs),
        starts_threads_(uses_any(module, "pthread_create thrd_create _ZNSt6thread15_M_start*")),
        uses_openmp_(serialise_parallel_regions(module)) {}

  // The order matters: counting must see the user's own IR, and slicing must see the counters and
  // the hints.
  std::vector<std::string> build(IterationHints hints) {
    const Functions entries = find_entries();
    for (Function& function : module_) count(function);
    read_pragmas(hints);
    std::vector<std::string> warnings;
    unsigned applied = 0;
    for (const auto& [place, iterations] : hints) {
      if (applied < max_hints && apply_hint(module_, place, applied)) {
        describe("hint", place, "", iterations);
        ++applied;
      } else {
        warnings.push_back(place +
                           ": the hint is not used: no loop there ends on one floating-point "
                           "comparison. Of several, name the line of one with --iterations");
      }
    }
    const Communication communication(module_);
    for (const std::string& places : record_call_paths(module_, communication))
      describe("call", "", places);
    watch_step_loops(module_, communication);
    const Slice kept = slice(module_, entries);
    add_notes(kept);
    const std::set<std::string> shared = find_shared_variables();
    StripDebugInfo(module_);
    const std::vector<Function*> originals = add_pruned_clones(module_, kept, entries);
    redirect_process(module_, shared);
    export_constant(module_, "perfcast_needed_channels", kept.channels);
    export_constant(module_, "perfcast_starts_threads", starts_threads_ ? 1 : 0);
    export_constant(module_, "perfcast_description",
                    ConstantDataArray::getString(module_.getContext(), description_));
    std::string faults;
    raw_string_ostream stream(faults);
    if (verifyModule(module_, &stream))
      throw std::logic_error("the prediction's IR is not valid: " + faults);
    optimise_clones(module_, originals);
    return warnings;
  }

 private:
  // Appends a record to perfcast_description; see mpi/runtime/program.h.
  void describe(const char* record, const std::string& place, const std::string& text,
                uint64_t number = 0) {
    description_ += fmt::format("{1}{0}{2}{0}{3}{0}{4}{0}", '\0', record, place, text, number);
  }

  Functions find_entries() const {
    // Code without IR may call any function by name. Even a library with IR may contain such code.
    const bool any_is_named =
        inputs_.has_assembly || uses_any(module_, "dlopen dlmopen dlsym dlvsym") ||
        any_of(module_, [&](const Function& one) {
          return one.isDeclaration() && inputs_.library_symbols.contains(one.getName().str()) &&
                 is_third_party(one);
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
          owner != inputs_.foreign_state.end() && !object.use_empty() && is_third_party(object))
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
    if (function.isDeclaration()) return;
    std::map<const BasicBlock*, Streaming> streaming = streaming_in(function);
    std::map<const Loop*, uint32_t> numbers;
    std::vector<std::pair<std::string, std::vector<BasicBlock*>>> regions;  // a null loop has none
    const auto number = [&](const Loop* region) {
      const auto [entry, added] = numbers.try_emplace(region, regions_);
      if (!added) return entry->second;
      base::require(++regions_ < max_regions, "the program has too many loops and functions");
      regions.emplace_back();
      if (region != nullptr)
        regions.back() = {place_of(region->getStartLoc()), region->getBlocks()};
      return entry->second;
    };
    const auto element = [&](IRBuilder<>& builder, const char* array, Type* type, uint64_t index) {
      return builder.CreateConstGEP1_64(
          type, module_.getOrInsertGlobal(array, ArrayType::get(type, max_regions)), index);
    };
    // Only MPI calls clear the marks, so code outside loops needs one only where it resumes.
    const auto mark = [&](IRBuilder<>& builder, const Loop* region) {
      builder.CreateStore(builder.getInt8(1),
                          element(builder, "perfcast_marks", builder.getInt8Ty(),
                                  number(region) / regions_per_mark));
    };
    const auto add = [&](IRBuilder<>& builder, const Loop* region, Value* count) {
      Value* counter = element(builder, "perfcast_counts", builder.getInt64Ty(), number(region));
      if (starts_threads_) {
        builder.CreateAtomicRMW(AtomicRMWInst::Add, counter, count, {}, AtomicOrdering::Monotonic);
      } else {
        add_to(builder, counter, count);
      }
      if (region != nullptr) mark(builder, region);
    };
    const auto enter = [&](IRBuilder<>& builder, const Loop* region) {
      builder.CreateStore(builder.getInt32(number(region)),
                          module_.getOrInsertGlobal("perfcast_region", builder.getInt32Ty()), true);
      if (region == nullptr) mark(builder, region);
    };
    count_instructions(function, {add, enter});
    std::map<const BasicBlock*, size_t> owners;
    for (size_t i = 0; i < regions.size(); ++i) {
      for (const BasicBlock* block : regions[i].second) owners[block] = i;
    }
    std::vector<Streaming> sums(regions.size());
    const size_t rest =
        find_if(regions, [](const auto& one) { return one.second.empty(); }) - regions.begin();
    for (const auto& [block, own] : regions.empty() ? decltype(streaming)() : streaming) {
      Streaming& sum = sums.at(owners.try_emplace(block, rest).first->second);
      sum.bytes += own.bytes;
      sum.instructions += own.instructions;
    }
    const DISubprogram* source = function.getSubprogram();
    for (size_t i = 0; i < regions.size(); ++i) {
      describe("region", regions[i].first,
               source != nullptr ? source->getName().str() : demangle(function.getName()),
               1000 * sums[i].bytes / std::max(sums[i].instructions, 1.0));
    }
  }

  // The rewriter leaves each pragma as a string, "file:line=count". --iterations overrides it.
  void read_pragmas(IterationHints& hints) const {
    for (const GlobalVariable& global : module_.globals()) {
      if (!global.getName().contains("perfcast_pragma_")) continue;
      const StringRef pragma = cast<ConstantDataArray>(global.getInitializer())->getAsCString();
      const auto [place, count] = pragma.rsplit('=');
      if (none_of(hints, [&](const auto& given) { return is_named_by(place.str(), given.first); }))
        hints.emplace(place, std::stoull(count.str()));
    }
  }

  void add_notes(const Slice& kept) {
    const auto note = [&](Note::Kind kind, const std::string& place = "",
                          const std::string& subject = "") {
      describe("note", place, subject, static_cast<uint64_t>(kind));
    };
    for (const std::string& place : kept.float_tests) note(Note::Kind::float_test, place);
    for (const std::string& place : kept.clock_reads) note(Note::Kind::reads_clock, place);
    for (const Function& function : module_) {
      const auto call = find_if(function.users(), IsaPred<CallBase>);
      if (call == function.user_end() || !is_third_party(function)) continue;
      note(Note::Kind::library_call, place_of(cast<CallBase>(*call)->getDebugLoc()),
           demangle(function.getName()));
    }
    if (starts_threads_) note(Note::Kind::threads);
    if (uses_openmp_) note(Note::Kind::openmp);
    if (uses_any(module_, "dlopen dlmopen")) note(Note::Kind::uses_dlopen);
    if (uses_any(module_, "setenv putenv unsetenv initstate setstate"))
      note(Note::Kind::uses_setenv);
  }

  Module& module_;
  const LinkInputs& inputs_;
  bool starts_threads_;
  bool uses_openmp_;
  std::string description_;
  uint32_t regions_ = 0;
};

}  // namespace

std::optional<std::vector<std::string>> build_prediction(const LinkInputs& inputs,
                                                         IterationHints hints,
                                                         const base::Path& runtime,
                                                         const base::Path& bitcode) {
  LLVMContext context;
  const std::unique_ptr<Module> module = link_ir(inputs, context);
  resolve_profiling_names(*module, inputs);
  if (!module->empty() &&
      none_of(*module, [](const Function& one) { return !mpi_call_of(&one).empty(); }))
    return std::nullopt;
  const Function* main = module->getFunction("main");
  base::require(main != nullptr && !main->isDeclaration(),
                "the main program was not compiled by `perfcast cc --for mpi-predict`; build all "
                "its files again");
  const std::vector<std::string> missing = calls_missing_from(runtime, *module);
  std::vector<std::string> warnings = Builder(*module, inputs).build(std::move(hints));
  if (!missing.empty())
    warnings.push_back(
        fmt::format("a prediction will stop if it reaches one of these unsupported calls: {}",
                    fmt::join(missing, ", ")));
  std::string text;
  raw_string_ostream stream(text);
  WriteBitcodeToFile(*module, stream);
  base::write_file(bitcode, text);
  return warnings;
}

}  // namespace perfcast::mpi
