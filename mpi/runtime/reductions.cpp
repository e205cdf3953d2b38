// MPI's operations.

#include <complex>
#include <cstring>

#include "mpi/runtime/fortran_bindings.h"
#include "mpi/runtime/objects.h"

using namespace perfcast::instrument;

namespace {

// In the order of their numbers in mpif.h.
enum class Operation : uint8_t {
  none,
  max,
  min,
  sum,
  prod,
  land,
  band,
  lor,
  bor,
  lxor,
  bxor,
  maxloc,
  minloc
};

}  // namespace

struct ompi_op_t {
  Operation operation = Operation::none;
  MPI_User_function* function = nullptr;
  bool fortran = false;
  int number = -1;
};

struct ompi_predefined_op_t : ompi_op_t {
  explicit ompi_predefined_op_t(Operation which) : ompi_op_t{which} {
    Numbers<ompi_op_t>::all().predefine(this, static_cast<int>(which));
  }
};

ompi_predefined_op_t ompi_mpi_op_null(Operation::none);
#define PREDEFINED(name) ompi_predefined_op_t ompi_mpi_op_##name(Operation::name)
PREDEFINED(max);
PREDEFINED(min);
PREDEFINED(sum);
PREDEFINED(prod);
PREDEFINED(land);
PREDEFINED(band);
PREDEFINED(lor);
PREDEFINED(bor);
PREDEFINED(lxor);
PREDEFINED(bxor);
PREDEFINED(maxloc);
PREDEFINED(minloc);

namespace {

template <class Value, class Index>
struct [[gnu::packed]] Located {
  Value value;
  Index index;
};

[[noreturn]] void mismatch() { fail("the operation is not defined for the datatype"); }

template <class Value, class Index>
Located<Value, Index> apply(Operation operation, Located<Value, Index> a, Located<Value, Index> b) {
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

void perfcast::instrument::combine(MPI_Op op, const std::string& left, std::string& right,
                                   int count, MPI_Datatype type) {
  if (left.size() != right.size()) fail("the ranks give different amounts of data");
  if (op->function != nullptr) {
    assume(
        "calls a function of the program, whose instructions a real run spreads over other ranks");
    return call_function(*op, left, right, count, type);
  }
  // In the order of Element.
  static constexpr std::array appliers{apply_all<uint8_t>,
                                       apply_all<int8_t>,
                                       apply_all<uint8_t>,
                                       apply_all<int16_t>,
                                       apply_all<uint16_t>,
                                       apply_all<int32_t>,
                                       apply_all<uint32_t>,
                                       apply_all<int64_t>,
                                       apply_all<uint64_t>,
                                       apply_all<Located<int16_t, int>>,
                                       apply_all<Located<int64_t, int>>,
                                       apply_all<Located<int, int>>,
                                       apply_all<float>,
                                       apply_all<double>,
                                       apply_all<long double>,
                                       apply_all<std::complex<float>>,
                                       apply_all<std::complex<double>>,
                                       apply_all<std::complex<long double>>,
                                       apply_all<Located<float, float>>,
                                       apply_all<Located<double, double>>,
                                       apply_all<Located<float, int>>,
                                       apply_all<Located<double, int>>,
                                       apply_all<Located<long double, int>>};
  static_assert(appliers.size() == static_cast<size_t>(Element::f80_int));
  if (type->layout->element == Element::mixed) mismatch();
  appliers.at(static_cast<size_t>(type->layout->element) - 1)(op->operation, left, right);
}

bool perfcast::instrument::is_user_defined(MPI_Op op) { return op->function != nullptr; }

MPI_Op MPI_Op_f2c(MPI_Fint number) { return Numbers<ompi_op_t>::all().object_of(number); }
MPI_Fint MPI_Op_c2f(MPI_Op op) { return Numbers<ompi_op_t>::all().number_of(op); }

int MPI_Op_create(MPI_User_function* function, int /*commutes*/, MPI_Op* op) {
  *op = new ompi_op_t{.function = function};
  return MPI_SUCCESS;
}

int MPI_Op_free(MPI_Op* op) {
  if (!is_user_defined(*op)) fail("after that it freed a predefined operation");
  Numbers<ompi_op_t>::all().destroy(*op);
  *op = MPI_OP_NULL;
  return MPI_SUCCESS;
}

PERFCAST_FORTRAN(op_create) {
  fortran::integer(a[2]) = MPI_Op_c2f(
      new ompi_op_t{.function = reinterpret_cast<MPI_User_function*>(a[0]), .fortran = true});
  fortran::integer(a[3]) = MPI_SUCCESS;
}
