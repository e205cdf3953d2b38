// MPI's predefined datatypes, for the run-time that defines them and the slice that follows them.
#pragma once

#include <cstdint>

namespace perfcast::mpi {

// X(element, the C++ type with which mpi/runtime/reductions.cpp computes). `raw` is for MPI_BYTE
// and MPI_PACKED, which may hold anything. content_of relies on this order.
#define PERFCAST_ELEMENTS(X)               \
  X(raw, uint8_t)                          \
  X(i8, int8_t)                            \
  X(u8, uint8_t)                           \
  X(i16, int16_t)                          \
  X(u16, uint16_t)                         \
  X(i32, int32_t)                          \
  X(u32, uint32_t)                         \
  X(i64, int64_t)                          \
  X(u64, uint64_t)                         \
  X(i16_int, IndexedValue<int16_t, int>)   \
  X(i64_int, IndexedValue<int64_t, int>)   \
  X(two_i32, IndexedValue<int, int>)       \
  X(f32, float)                            \
  X(f64, double)                           \
  X(f80, long double)                      \
  X(complex32, std::complex<float>)        \
  X(complex64, std::complex<double>)       \
  X(complex80, std::complex<long double>)  \
  X(two_f32, IndexedValue<float, float>)   \
  X(two_f64, IndexedValue<double, double>) \
  X(f32_int, IndexedValue<float, int>)     \
  X(f64_int, IndexedValue<double, int>)    \
  X(f80_int, IndexedValue<long double, int>)
#define PERFCAST_ENUMERATOR(name, ...) name,
enum class Element : uint8_t { mixed, PERFCAST_ELEMENTS(PERFCAST_ENUMERATOR) };

// What a message holds, as bits. A send and a receive match only if they share one.
enum Content : uint8_t { floats = 1, integers = 2, any_content = 3 };

constexpr Content content_of(Element element) {
  if (element <= Element::raw || element >= Element::f32_int) return any_content;
  return element >= Element::f32 ? floats : integers;
}

}  // namespace perfcast::mpi

// X(what follows ompi_mpi_, mpif.h's number, element, bytes, alignment, bytes of a pair's index)
#define PERFCAST_PREDEFINED_TYPES(X)                 \
  X(byte, 1, raw, 1, 1, 0)                           \
  X(packed, 2, raw, 1, 1, 0)                         \
  X(character, 5, u8, 1, 1, 0)                       \
  X(logical, 6, i32, 4, 4, 0)                        \
  X(integer, 7, i32, 4, 4, 0)                        \
  X(integer1, 8, i8, 1, 1, 0)                        \
  X(integer2, 9, i16, 2, 2, 0)                       \
  X(integer4, 10, i32, 4, 4, 0)                      \
  X(integer8, 11, i64, 8, 8, 0)                      \
  X(real, 13, f32, 4, 4, 0)                          \
  X(real4, 14, f32, 4, 4, 0)                         \
  X(real8, 15, f64, 8, 8, 0)                         \
  X(dblprec, 17, f64, 8, 8, 0)                       \
  X(cplex, 18, complex32, 8, 4, 0)                   \
  X(complex8, 19, complex32, 8, 4, 0)                \
  X(complex16, 20, complex64, 16, 8, 0)              \
  X(dblcplex, 22, complex64, 16, 8, 0)               \
  X(2real, 23, two_f32, 4, 4, 4)                     \
  X(2dblprec, 24, two_f64, 8, 8, 8)                  \
  X(2integer, 25, two_i32, 4, 4, 4)                  \
  X(logical1, 29, i8, 1, 1, 0)                       \
  X(logical2, 30, i16, 2, 2, 0)                      \
  X(logical4, 31, i32, 4, 4, 0)                      \
  X(logical8, 32, i64, 8, 8, 0)                      \
  X(wchar, 33, i32, 4, 4, 0)                         \
  X(char, 34, i8, 1, 1, 0)                           \
  X(unsigned_char, 35, u8, 1, 1, 0)                  \
  X(signed_char, 36, i8, 1, 1, 0)                    \
  X(short, 37, i16, 2, 2, 0)                         \
  X(unsigned_short, 38, u16, 2, 2, 0)                \
  X(int, 39, i32, 4, 4, 0)                           \
  X(unsigned, 40, u32, 4, 4, 0)                      \
  X(long, 41, i64, 8, 8, 0)                          \
  X(unsigned_long, 42, u64, 8, 8, 0)                 \
  X(long_long_int, 43, i64, 8, 8, 0)                 \
  X(unsigned_long_long, 44, u64, 8, 8, 0)            \
  X(float, 45, f32, 4, 4, 0)                         \
  X(double, 46, f64, 8, 8, 0)                        \
  X(long_double, 47, f80, 16, 16, 0)                 \
  X(float_int, 48, f32_int, 4, 4, 4)                 \
  X(double_int, 49, f64_int, 8, 8, 4)                \
  X(longdbl_int, 50, f80_int, 16, 16, 4)             \
  X(long_int, 51, i64_int, 8, 8, 4)                  \
  X(2int, 52, two_i32, 4, 4, 4)                      \
  X(short_int, 53, i16_int, 2, 4, 4)                 \
  X(cxx_bool, 54, u8, 1, 1, 0)                       \
  X(cxx_cplex, 55, complex32, 8, 4, 0)               \
  X(cxx_dblcplex, 56, complex64, 16, 8, 0)           \
  X(cxx_ldblcplex, 57, complex80, 32, 16, 0)         \
  X(int8_t, 58, i8, 1, 1, 0)                         \
  X(uint8_t, 59, u8, 1, 1, 0)                        \
  X(int16_t, 60, i16, 2, 2, 0)                       \
  X(uint16_t, 61, u16, 2, 2, 0)                      \
  X(int32_t, 62, i32, 4, 4, 0)                       \
  X(uint32_t, 63, u32, 4, 4, 0)                      \
  X(int64_t, 64, i64, 8, 8, 0)                       \
  X(uint64_t, 65, u64, 8, 8, 0)                      \
  X(aint, 66, i64, 8, 8, 0)                          \
  X(offset, 67, i64, 8, 8, 0)                        \
  X(c_bool, 68, u8, 1, 1, 0)                         \
  X(c_float_complex, 69, complex32, 8, 4, 0)         \
  X(c_double_complex, 70, complex64, 16, 8, 0)       \
  X(c_long_double_complex, 71, complex80, 32, 16, 0) \
  X(count, 72, i64, 8, 8, 0)
