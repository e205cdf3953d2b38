#include "mpi/prune/process.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InstIterator.h>

#include <map>

#include "mpi/prune/externals.h"
#include "mpi/prune/globals.h"

namespace perfcast::mpi {

using namespace llvm;

namespace {

// Each of these is replaced by the run-time's perfcast_NAME.
constexpr const char* replaced =
    "exit atexit malloc calloc realloc aligned_alloc posix_memalign free rand random srand srand48 "
    "drand48 lrand48 mrand48 seed48 strtok chdir gethostname getpid sleep usleep nanosleep";
// A NAME, and other functions that perfcast_NAME replaces. It ignores any further arguments.
constexpr std::array<std::pair<const char*, const char*>, 9> aliases{{
    {"exit", "_exit _Exit _FortranAExit"},
    {"cxa_atexit", "__cxa_atexit __cxa_thread_atexit"},
    {"fortran_end", "_FortranAProgramEndStatement"},
    {"fortran_stop", "_FortranAStopStatement"},
    {"fortran_stop_text", "_FortranAStopStatementText"},
    {"aligned_alloc", "memalign"},
    {"free", "_ZdlPv _ZdaPv _ZdlPvm _ZdaPvm"},
    {"new", "_Znwm _Znam"},
    {"srand", "srandom"},
}};

void redirect(Module& module, StringRef name, StringRef ours) {
  Function* function = module.getFunction(name);
  if (function == nullptr || !function->isDeclaration()) return;
  function->replaceAllUsesWith(
      module.getOrInsertFunction("perfcast_" + ours.str(), function->getFunctionType())
          .getCallee());
}

void adapt_fortran_call(CallBase& call) {
  StringRef name = callee_of(call)->getName();
  Module& module = *call.getModule();
  IRBuilder<> builder(&call);
  const auto tell = [&](const char* function) {
    builder.CreateCall(
        module.getOrInsertFunction(function, builder.getVoidTy(), builder.getPtrTy()),
        call.getArgOperand(0));
  };
  if (name == "_FortranAAllocatableDeallocate" || name == "_FortranAPointerDeallocate") {
    tell("perfcast_fortran_deallocating");
  } else if (name == "_FortranAAllocatableAllocate" || name == "_FortranAPointerAllocate") {
    builder.SetInsertPoint(call.getNextNode());
    tell("perfcast_fortran_allocated");
  } else if (name == "_FortranAioSetFile" || name == "_FortranAioBeginInquireFile") {
    const unsigned first = name == "_FortranAioSetFile" ? 1 : 0;
    Value* path = builder.CreateCall(
        module.getOrInsertFunction("perfcast_fortran_file",
                                   StructType::get(builder.getPtrTy(), builder.getInt64Ty()),
                                   builder.getPtrTy(), builder.getInt64Ty()),
        {call.getArgOperand(first), call.getArgOperand(first + 1)});
    for (const unsigned part : {0, 1})
      call.setArgOperand(first + part, builder.CreateExtractValue(path, part));
  } else if (name.consume_front("_FortranAioBegin") && !name.starts_with("Internal") &&
             !is_contained({"OpenNewUnit", "InquireIoLength"}, name)) {
    Use& unit = call.getArgOperandUse(name.starts_with("ExternalFormatted") ? 3 : 0);
    unit.set(builder.CreateCall(
        module.getOrInsertFunction("perfcast_fortran_unit", unit->getType(), unit->getType()),
        unit.get()));
  }
}

IRBuilder<> begin(Function* function) {
  return IRBuilder<>(BasicBlock::Create(function->getContext(), "", function));
}

// Reads a list of constructors or destructors, and orders it by priority.
std::multimap<uint64_t, Function*> functions_in(Module& module, const char* name) {
  std::multimap<uint64_t, Function*> ordered;
  if (GlobalVariable* list = module.getNamedGlobal(name)) {
    for (const Value* entry : list->getInitializer()->operands()) {
      const auto* fields = cast<Constant>(entry);
      ordered.emplace(cast<ConstantInt>(fields->getOperand(0))->getZExtValue(),
                      cast<Function>(fields->getOperand(1)));
    }
  }
  return ordered;
}

void define_constructors(Module& module) {
  const auto constructors = functions_in(module, "llvm.global_ctors");
  const auto destructors = functions_in(module, "llvm.global_dtors");
  for (const char* name :
       {"llvm.global_ctors", "llvm.global_dtors", "llvm.used", "llvm.compiler.used"}) {
    if (GlobalVariable* list = module.getNamedGlobal(name)) list->eraseFromParent();
  }
  IRBuilder<> builder = begin(cast<Function>(
      module.getOrInsertFunction("perfcast_construct", Type::getVoidTy(module.getContext()))
          .getCallee()));
  for (const auto& [priority, function] : destructors) {
    builder.CreateCall(
        module.getOrInsertFunction("perfcast_atexit", builder.getInt32Ty(), builder.getPtrTy()),
        function);
  }
  for (const auto& [priority, function] : constructors) builder.CreateCall(function);
  builder.CreateRetVoid();
}

// The stubs are weak, so the run-time's own definitions replace them.
void define_stubs(Module& module) {
  for (Function& function : module) {
    if (mpi_call_of(&function).empty() && !function.getName().starts_with("OMPI_C_")) continue;
    function.setLinkage(GlobalValue::WeakAnyLinkage);
    IRBuilder<> builder = begin(&function);
    builder.CreateCall(
        module.getOrInsertFunction("perfcast_lacks", builder.getVoidTy(), builder.getPtrTy()),
        builder.CreateGlobalString(function.getName()));
    builder.CreateUnreachable();
  }
  for (GlobalVariable& global : module.globals()) {
    if (!global.isDeclaration() || !global.getName().starts_with("ompi_")) continue;
    Type* room = ArrayType::get(Type::getInt64Ty(module.getContext()), 64);
    auto* defined = new GlobalVariable(module, room, false, GlobalValue::WeakAnyLinkage,
                                       Constant::getNullValue(room));
    defined->takeName(&global);
    global.replaceAllUsesWith(defined);
  }
}

}  // namespace

void redirect_process(Module& module, const std::set<std::string>& shared) {
  std::vector<CallBase*> calls;
  for (Function& function : module) {
    for (Instruction& instruction : instructions(function)) {
      auto* call = dyn_cast<CallBase>(&instruction);
      if (call != nullptr && callee_of(*call) != nullptr) calls.push_back(call);
    }
  }
  for (CallBase* call : calls) adapt_fortran_call(*call);
  for (const StringRef name : split(replaced, ' ')) redirect(module, name, name);
  for (const auto& [ours, theirs] : aliases) {
    for (const StringRef name : split(theirs, ' ')) redirect(module, name, ours);
  }
  module.getFunction("main")->setName("perfcast_main");
  define_constructors(module);
  make_globals_private(module, shared);
  define_stubs(module);
}

}  // namespace perfcast::mpi
