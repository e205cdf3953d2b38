#include "cpuside/cache/runtime/sources.h"

#include <fcntl.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <climits>
#include <cstdio>

#include "cpuside/cache/runtime/output.h"
#include "cpuside/cache/runtime/system.h"

namespace perfcast::instrument {
namespace {

constexpr int64_t largest_source = 64 << 20;

void store_if_unchanged(const char* path, std::string_view table) {
  const File file(path, O_RDONLY);
  const int64_t size = file.size();
  if (size <= 0 || size > largest_source) return;
  char* text = static_cast<char*>(map_pages(size));
  if (text == nullptr) return;
  const std::string_view bytes(text, file.read(text, size));
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  char digits[33];
  std::snprintf(digits, sizeof digits, "%016lx%016lx", hash.high64, hash.low64);
  if (table.find(digits) != std::string_view::npos) store_content(digits, bytes);
  unmap_pages(text, size);
}

}  // namespace

void store_sources(std::string_view table) {
  // A quote inside a JSON string is escaped, so these bytes can only be a key. A path with a
  // control character is misread, and its file is then reported as missing.
  constexpr std::string_view key = R"("path":")";
  static char path[PATH_MAX];
  for (size_t at = 0; (at = table.find(key, at)) != std::string_view::npos;) {
    size_t length = 0;
    for (at += key.size(); at + 1 < table.size() && table[at] != '"'; ++at) {
      if (table[at] == '\\') ++at;
      if (length + 1 < sizeof path) path[length++] = table[at];
    }
    path[length] = '\0';
    store_if_unchanged(path, table);
  }
}

}  // namespace perfcast::instrument
