// MPI's reduction operations.

#include <complex>
#include <cstring>

#include "mpi/runtime/fortran_bindings.h"
#include "mpi/runtime/objects.h"

using namespace perfcast::mpi;

// X(what follows ompi_mpi_op_), in the order of their numbers in mpif.h.
#define OPERATIONS(X) \
  X(null)             \
  X(max)              \
  X(min)              \
  X(sum)              \
  X(prod) X(land) X(band) X(lor) X(bor) X(lxor) X(bxor) X(maxloc) X(minloc) X(replace) X(no_op)

namespace {
enum class Operation : uint8_t { OPERATIONS(PERFCAST_ENUMERATOR) };
}  // namespace

struct ompi_op_t {
  Operation operation = Operation::null;
  MPI_User_function* function = nullptr;
  bool fortran = false;
  int number = -1;
};

struct ompi_predefined_op_t : ompi_op_t {
  explicit ompi_predefined_op_t(Operation which) : ompi_op_t{which} {
    HandleTable<MPI_Op>::all().predefine(this, static_cast<int>(which));
  }
};

#define PREDEFINED(name) ompi_predefined_op_t ompi_mpi_op_##name(Operation::name);
OPERATIONS(PREDEFINED)

namespace {

template <class Value, class Index>
struct [[gnu::packed]] IndexedValue {
  Value value;
  Index index;
};

[[noreturn]] void mismatch() { fail("the operation is not defined for the datatype"); }

template <class Value, class Index>
IndexedValue<Value, Index> apply(Operation operation, IndexedValue<Value, Index> a,
                                 IndexedValue<Value, Index> b) {
  if (operation != Operation::maxloc && operation != Operation::minloc) mismatch();
  if (a.value == b.value) return a.index < b.index ? a : b;
  return (a.value > b.value) == (operation == Operation::maxloc) ? a : b;
}

template <class T>
T apply(Operation operation, T a, T b) {
  if (operation == Operation::sum) return a + b;
  if (operation == Operation::prod) return a * b;
  if constexpr (std::is_arithmetic_v<T>) {
    if (operation == Operation::max) return std::max(a, b);
    if (operation == Operation::min) return std::min(a, b);
  }
  if constexpr (std::is_integral_v<T>) {
    if (operation == Operation::land) return a != 0 && b != 0;
    if (operation == Operation::lor) return a != 0 || b != 0;
    if (operation == Operation::lxor) return (a != 0) != (b != 0);
    if (operation == Operation::band) return a & b;
    if (operation == Operation::bor) return a | b;
    if (operation == Operation::bxor) return a ^ b;
  }
  mismatch();
}

template <class T>
void apply_all(Operation operation, const std::string& left, std::string& right) {
  for (size_t at = 0; at < right.size(); at += sizeof(T)) {
    T a;
    T b;
    std::memcpy(&a, left.data() + at, sizeof(T));
    std::memcpy(&b, right.data() + at, sizeof(T));
    b = apply(operation, a, b);
    std::memcpy(right.data() + at, &b, sizeof(T));
  }
}

// The user's function expects the type's own layout.
void call_function(const ompi_op_t& op, const std::string& left, std::string& right, int count,
                   MPI_Datatype type) {
  const Layout& layout = *type->layout;
  const int64_t reach = (count - 1) * layout.extent();
  // It may copy whole elements, with their padding.
  const int64_t first = std::min(layout.lower, layout.true_lower) + std::min<int64_t>(reach, 0);
  const int64_t end = std::max(layout.upper, layout.true_upper) + std::max<int64_t>(reach, 0);
  // Pages that it does not touch cost nothing, however far apart a type's addresses are.
  const auto release = [](void* address) { std::free(address); };
  std::array<std::unique_ptr<void, decltype(release)>, 2> memory;
  std::array<Buffer, 2> buffers;
  for (size_t i = 0; i < 2; ++i) {
    memory.at(i).reset(std::malloc(end - first));
    if (!memory.at(i)) fail("there is no memory for the operation's datatype");
    buffers.at(i) = Buffer(static_cast<char*>(memory.at(i).get()) - first, count, type);
    buffers.at(i).unpack(i == 0 ? left : right);
  }
  MPI_Fint number = op.fortran ? MPI_Type_c2f(type) : 0;
  op.function(buffers[0].address, buffers[1].address, &count,
              op.fortran ? reinterpret_cast<MPI_Datatype*>(&number) : &type);
  right = buffers[1].packed();
}

}  // namespace

void perfcast::mpi::combine(MPI_Op op, const std::string& left, std::string& right, int count,
                            MPI_Datatype type) {
  if (left.size() != right.size()) fail("the ranks give different amounts of data");
  if (op == MPI_REPLACE) right = left;
  if (op == MPI_REPLACE || op == MPI_NO_OP) return;
  if (op->function != nullptr) {
    note_assumption(Note::Kind::user_reduction);
    return call_function(*op, left, right, count, type);
  }
#define APPLIER(name, ...) apply_all<__VA_ARGS__>,
  static constexpr std::array appliers{PERFCAST_ELEMENTS(APPLIER)};
  if (type->layout->element == Element::mixed) mismatch();
  appliers.at(static_cast<size_t>(type->layout->element) - 1)(op->operation, left, right);
}

bool perfcast::mpi::is_user_defined(MPI_Op op) { return op->function != nullptr; }

PERFCAST_DEFINE_CONVERSIONS(Op, MPI_Op)

int MPI_Reduce_local(const void* data, void* result, int count, MPI_Datatype type, MPI_Op op) {
  const Buffer to(result, count, type);
  std::string sum = to.packed();
  combine(op, Buffer(data, count, type).packed(), sum, count, type);
  to.unpack(sum);
  return MPI_SUCCESS;
}

int MPI_Op_create(MPI_User_function* function, int /*commutes*/, MPI_Op* op) {
  return set_result(op, new ompi_op_t{.function = function});
}

int MPI_Op_free(MPI_Op* op) {
  if (!is_user_defined(*op)) fail("after this call it freed a predefined operation");
  HandleTable<MPI_Op>::all().destroy(*op);
  return set_result(op, MPI_OP_NULL);
}

PERFCAST_FORTRAN(op_create) {
  fortran::integer(a[2]) = MPI_Op_c2f(
      new ompi_op_t{.function = reinterpret_cast<MPI_User_function*>(a[0]), .fortran = true});
  fortran::integer(a[3]) = MPI_SUCCESS;
}
