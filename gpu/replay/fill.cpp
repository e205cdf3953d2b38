#include "gpu/replay/fill.h"

#include <array>
#include <bit>
#include <cstring>
#include <fstream>

#include "base/error.h"
#include "base/hash.h"

namespace perfcast::replay {
namespace {

template <class T>
void generate(const Fill& content, std::span<uint8_t> bytes) {
  base::Random random(content.seed);
  const uint64_t count = bytes.size() / sizeof(T);
  for (uint64_t i = 0; i < count; ++i) {
    auto value = static_cast<T>(i);
    if (content.kind == Fill::Kind::random && std::is_integral_v<T>) {
      value = static_cast<T>(static_cast<unsigned __int128>(random.next()) * count >> 64);
    } else if (content.kind == Fill::Kind::random) {
      value = static_cast<T>(static_cast<float>(random.next() >> 40) * 0x1p-24F);
    }
    std::memcpy(&bytes[i * sizeof(T)], &value, sizeof value);
  }
}

using Generator = void(const Fill&, std::span<uint8_t>);

// Integers count as unsigned.
Generator* generator_for(const Fill& content) {
  constexpr std::array integers{generate<uint8_t>, generate<uint16_t>, generate<uint32_t>,
                                generate<uint64_t>};
  constexpr std::array reals{generate<uint8_t>, generate<_Float16>, generate<float>,
                             generate<double>};
  return (content.floating ? reals : integers).at(std::countr_zero(content.element_bytes));
}

}  // namespace

void fill(const Fill& content, std::span<uint8_t> bytes) {
  if (content.kind != Fill::Kind::file) return generator_for(content)(content, bytes);
  std::ifstream file(content.file, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(content.file_offset));
  file.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  base::require(file.good(), "cannot read {}, or it has changed", content.file);
}

}  // namespace perfcast::replay
