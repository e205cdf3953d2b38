#include "gpu/predict/npy.h"

#include <cmath>
#include <fstream>
#include <regex>

#include "base/error.h"
#include "base/text.h"

namespace perfcast::gpu {

NpyArray open_npy(const base::Path& path) {
  constexpr uint32_t longest_header = 10'000;  // as numpy.load allows
  const std::string name = path;
  std::ifstream file(path, std::ios::binary);
  base::require(file && std::filesystem::is_regular_file(path),
                "cannot read {}: it is missing, or no plain file", name);
  std::string header(8, 0);
  file.read(header.data(), 8);
  base::require(header.starts_with("\x93NUMPY") && header[6] >= 1 && header[6] <= 3,
                "{} is not a NumPy array; write it with numpy.save", name);
  uint32_t length = 0;
  file.read(reinterpret_cast<char*>(&length), header[6] == 1 ? 2 : 4);
  header.resize(std::min(length, longest_header));
  file.read(header.data(), std::ssize(header));
  std::smatch shape;
  std::smatch type;
  base::require(file && length <= longest_header &&
                    std::regex_search(header, shape, std::regex(R"('shape': *\(([0-9, ]*)\))")),
                "{} is damaged: its header cannot be read", name);
  NpyArray array{.offset = static_cast<uint64_t>(file.tellg())};
  array.bytes = std::filesystem::file_size(path) - array.offset;
  double count = 1;
  for (const std::string& extent : base::split(shape[1].str(), ','))
    count *= base::parse_count(extent).value_or(1);
  base::require(count > 0, "{} holds an empty array", name);
  base::require(!std::regex_search(header, std::regex("'(>[a-z]|.O)[0-9]*'")),
                "{} holds big-endian numbers or Python objects; convert it with astype", name);
  if (std::regex_search(header, type, std::regex("'descr': *'.([fiucb])([0-9]{1,2})'"))) {
    array.kind = *type[1].first;
    array.element_bytes = std::stoul(type[2]);
  }
  base::require(array.kind != 0 ? array.bytes == count * array.element_bytes
                                : array.bytes > 0 && std::fmod(array.bytes, count) == 0,
                "{} is cut short or damaged: its {} bytes of data do not fit its shape", name,
                array.bytes);
  return array;
}

}  // namespace perfcast::gpu
