#include "interpose/sources.h"

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"
#include "interpose/failures.h"
#include "trace/recording/blobs.h"
#include "trace/recording/folder.h"

namespace perfcast::interpose {
namespace {

constexpr std::string_view cache_part = "binaries";

// Each field is its length, a colon and its bytes, which need not be UTF-8.
std::string pack(const std::vector<SourceUnit>& units) {
  std::string packed;
  const auto put = [&](std::string_view field) {
    packed.append(std::to_string(field.size())).append(":").append(field);
  };
  for (const SourceUnit& unit : units) {
    put(unit.text);
    put(unit.options);
    put(unit.directory);
    for (const auto& [path, text] : unit.headers) {
      put(path);
      put(text);
    }
    put("");
  }
  return packed;
}

std::vector<SourceUnit> unpack(std::string_view packed) {
  const auto take = [&] {
    const size_t colon = packed.find(':');
    const std::optional<uint64_t> size = base::parse_count(packed.substr(0, colon));
    base::require(colon != std::string_view::npos && size && *size < packed.size() - colon,
                  "damaged sources");
    std::string field(packed.substr(colon + 1, *size));
    packed.remove_prefix(colon + 1 + *size);
    return field;
  };
  std::vector<SourceUnit> units;
  while (!packed.empty()) {
    SourceUnit& unit = units.emplace_back(SourceUnit{take(), take(), take()});
    for (std::string path = take(); !path.empty(); path = take()) unit.headers[path] = take();
  }
  return units;
}

}  // namespace

SharedSources make_sources(std::vector<SourceUnit> units) {
  std::string identity = base::hash_of(pack(units));
  return std::make_shared<Sources>(Sources{std::move(units), "", std::move(identity)});
}

SharedSources missing_sources(std::string why, std::string identity) {
  return std::make_shared<Sources>(Sources{{}, std::move(why), std::move(identity)});
}

void remember_binary(const std::string& hash, const Sources& sources) {
  const std::optional<base::Path> cache = base::cache_directory(cache_part);
  if (!cache) return;
  const WriteSignalsBlocked blocked;
  std::error_code ignored;
  std::filesystem::create_directory(*cache / trace::blobs_folder, ignored);
  try {
    base::replace_file(*cache / hash, trace::store_blob(*cache, pack(sources.units)));
  } catch (const base::Error&) {
    return;  // a later run will say that the source is unknown
  }
}

SharedSources recall_binary(const std::string& hash) {
  const std::optional<base::Path> cache = base::cache_directory(cache_part);
  if (!cache) return nullptr;
  try {
    auto units = unpack(trace::read_text_blob(*cache, base::read_file(*cache / hash)));
    return units.empty() ? nullptr : make_sources(std::move(units));
  } catch (const base::Error&) {
    return nullptr;
  }
}

}  // namespace perfcast::interpose
