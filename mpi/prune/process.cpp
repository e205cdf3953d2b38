#include "mpi/prune/process.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InstIterator.h>

#include <map>

#include "mpi/pass/count.h"
#include "mpi/prune/externals.h"
#include "mpi/prune/globals.h"

namespace perfcast::mpi {

using namespace llvm;

namespace {

// Ours, and the functions that it stands for. Those may have further arguments, which it ignores.
constexpr std::array<std::pair<const char*, const char*>, 28> replacements{{
    {"exit", "exit _exit _Exit _FortranAExit"},
    {"atexit", "atexit"},
    {"cxa_atexit", "__cxa_atexit __cxa_thread_atexit"},
    {"fortran_end", "_FortranAProgramEndStatement"},
    {"fortran_stop", "_FortranAStopStatement"},
    {"fortran_stop_text", "_FortranAStopStatementText"},
    {"malloc", "malloc"},
    {"calloc", "calloc"},
    {"realloc", "realloc"},
    {"aligned_alloc", "aligned_alloc memalign"},
    {"posix_memalign", "posix_memalign"},
    {"free", "free _ZdlPv _ZdaPv _ZdlPvm _ZdaPvm"},
    {"new", "_Znwm _Znam"},
    {"rand", "rand"},
    {"random", "random"},
    {"srand", "srand srandom"},
    {"srand48", "srand48"},
    {"drand48", "drand48"},
    {"lrand48", "lrand48"},
    {"mrand48", "mrand48"},
    {"seed48", "seed48"},
    {"strtok", "strtok"},
    {"chdir", "chdir"},
    {"gethostname", "gethostname"},
    {"getpid", "getpid"},
    {"sleep", "sleep"},
    {"usleep", "usleep"},
    {"nanosleep", "nanosleep"},
}};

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

// By priority.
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

// They are weak, so the run-time's own take their place.
void define_stand_ins(Module& module) {
  for (Function& function : module) {
    if (instrument::mpi_call_of(&function).empty() && !function.getName().starts_with("OMPI_C_"))
      continue;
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
  for (const auto& [ours, theirs] : replacements) {
    for (const StringRef name : split(theirs, ' ')) {
      Function* function = module.getFunction(name);
      if (function == nullptr || !function->isDeclaration()) continue;
      function->replaceAllUsesWith(
          module.getOrInsertFunction(std::string("perfcast_") + ours, function->getFunctionType())
              .getCallee());
    }
  }
  module.getFunction("main")->setName("perfcast_main");
  define_constructors(module);
  make_globals_private(module, shared);
  define_stand_ins(module);
}

}  // namespace perfcast::mpi
