#include "mpi/externals.h"

#include <dlfcn.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Instructions.h>

#include "instrument/mpi/count.h"

namespace perfcast::mpi {

using namespace llvm;

namespace {

// A word that ends in * matches the start of a name.
bool is_among(StringRef name, StringRef words) {
  return any_of(split(words, ' '), [&](StringRef word) {
    return word.consume_back("*") ? name.starts_with(word) : name == word;
  });
}

// Each of a chain of << gives its stream back.
bool goes_to_console(const Value* stream) {
  while (const auto* call = dyn_cast<CallBase>(stream)) {
    if (call->arg_empty()) return false;
    stream = call->getArgOperand(0);
  }
  return is_among(stream->getName(), "_ZSt4cout _ZSt4cerr _ZSt4clog");
}

bool goes_to_unit(const Value* statement) {
  const auto* begin = dyn_cast<CallBase>(statement);
  return begin != nullptr && callee_of(*begin) != nullptr &&
         is_among(callee_of(*begin)->getName(),
                  "_FortranAioBeginExternal* _FortranAioBeginUnformatted*");
}

}  // namespace

Function* callee_of(const CallBase& call) { return dyn_cast<Function>(call.getCalledOperand()); }

// This process has libc, libm and libstdc++ too.
bool is_in_other_library(const Function& function) {
  const StringRef name = function.getName();
  return function.isDeclaration() && !function.isIntrinsic() &&
         instrument::mpi_call_of(&function).empty() &&
         !is_among(name, "_Fortran* __* omp_* atexit perfcast*") &&
         ::dlsym(RTLD_DEFAULT, name.str().c_str()) == nullptr;
}

Effect effect_of(const CallBase& call) {
  const Function* callee = callee_of(call);
  if (callee == nullptr) return Effect::unknown;
  const StringRef name = callee->getName();
  if (is_among(name,
               "MPI_Wtime mpi_wtime_ time clock clock_gettime gettimeofday getrusage times "
               "omp_get_wtime _FortranACpuTime _FortranASystemClock* _ZNSt6chrono*"))
    return Effect::clock;
  if (!instrument::mpi_call_of(callee).empty()) return Effect::mpi;
  if ((instrument::looks_like_maths(callee) && !is_in_other_library(*callee)) ||
      is_among(
          name,
          "_FortranASumReal* _FortranAMaxvalReal* _FortranAMinvalReal* _FortranADotProductReal* "
          "__muldc3 __divdc3 __mulsc3 __divsc3"))
    return Effect::pure;
  if (is_among(name, "printf fprintf __printf_chk __fprintf_chk fwrite") ||
      (name.starts_with("_FortranAioOutput") && goes_to_unit(call.getArgOperand(0))) ||
      (name.starts_with("_ZNSo") && goes_to_console(call.getArgOperand(0))))
    return Effect::output;
  if (is_among(name, "posix_memalign _FortranAAllocatableAllocate _FortranAPointerAllocate"))
    return Effect::allocates;
  if (is_among(
          name,
          "malloc calloc aligned_alloc free _Znw* _Zna* _Zdl* _Zda* str* ato* getenv getopt* puts "
          "putc* fput* fget* fread fopen* fclose fflush scanf fscanf sscanf __isoc* exit abort "
          "__assert_fail __cxa_atexit __cxa_guard* _ZSt16__ostream_insert* "
          "_ZNSt8ios_base* _ZNKSt5ctype* _FortranAAllocatableSetBounds "
          "_FortranAAllocatableDeallocate _FortranAPointerSetBounds _FortranAPointerDeallocate "
          "_FortranAioBegin* _FortranAioEnd* _FortranAioInput* _FortranAioSet* _FortranAioEnable* "
          "_FortranAStop* _FortranAProgram* _FortranAGetCommand* _FortranAGetEnv* "
          "_FortranAReportFatal*") ||
      (name.starts_with("_ZSt") && name.contains("__throw_")))
    return Effect::no_floats;
  return Effect::unknown;
}

std::optional<Payload> payload_of(const CallBase& call) {
  using instrument::Channel;
  const std::string name = instrument::mpi_call_of(callee_of(call));
  if (is_among(name, "send ssend rsend bsend isend issend irsend send_init"))
    return Payload{Channel::point_to_point, 0};
  if (is_among(name, "recv irecv recv_init")) return Payload{Channel::point_to_point, {}, 0};
  if (name == "sendrecv") return Payload{Channel::point_to_point, 0, 5};
  if (name == "sendrecv_replace") return Payload{Channel::point_to_point, 0, 0};
  if (name == "bcast") return Payload{Channel::broadcast, 0, 0};
  if (is_among(name, "reduce allreduce scan exscan reduce_scatter*"))
    return Payload{Channel::reduction, 0, 1};
  if (is_among(name, "gather gatherv scatter allgather allgatherv alltoall"))
    return Payload{Channel::exchange, 0, 3};
  if (is_among(name, "scatterv alltoallv")) return Payload{Channel::exchange, 0, 4};
  return std::nullopt;
}

}  // namespace perfcast::mpi
