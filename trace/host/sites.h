// What the rewriter knows about one source file that it has rewritten. The table goes into the
// program as JSON, and from there into its recordings, so the keys are part of their format.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace perfcast::trace {

// An update, such as `a[i] += x`, counts as a load and a store.
enum class HostOp : uint8_t { load, store, update, allocation };

struct HostLoop {
  // The bits of `legality`: what the source proves, provided that no two variables alias.
  static constexpr uint32_t parallel = 1;          // the loop carries no dependence
  static constexpr uint32_t can_be_innermost = 2;  // in the perfect nest that it begins
  static constexpr uint32_t permutable = 4;        // that nest may be reordered, and so tiled
  static constexpr uint32_t perfect = 8;           // no statement stands between that nest's loops
  // The first three hold only if the rows that it writes do not overlap, as in a[i * stride + j].
  static constexpr uint32_t needs_disjoint_rows = 16;

  std::string variable;  // empty if it has no plain counter
  uint32_t line = 0;
  uint32_t legality = 0;

  bool operator==(const HostLoop&) const = default;
};

struct HostSite {
  HostOp op = HostOp::load;
  std::string file;
  uint32_t line = 0;
  std::string function;
  std::string text;             // "a[i][k]"
  std::string variable;         // "a"; for an allocation, the variable assigned, if any
  std::vector<HostLoop> loops;  // around it in its function, the outermost first
  std::string record;           // for a field of an array's element: the struct's name,
  std::string field;
  uint32_t record_bytes = 0;  // and its size
};

// Accesses that happen, or may, and leave no record.
struct Untraced {
  std::string file;
  uint32_t line = 0;  // 0 for the whole file
  std::string function;
  std::string reason;  // "inside std::sort"

  auto operator<=>(const Untraced&) const = default;
};

struct HostFile {
  std::string name;  // as sites give it
  std::string path;  // absolute
  std::string hash;  // base::hash_of its bytes
};

struct HostUnit {
  std::vector<HostFile> files;
  std::vector<HostSite> sites;
  std::vector<Untraced> untraced;
  std::vector<std::string> functions_wanted;  // by --function
  std::vector<std::string> functions_found;   // those of them that this file defines
};

std::string to_json_text(const HostUnit& unit);
// Throws base::Error.
HostUnit host_unit_from(const std::string& json);

}  // namespace perfcast::trace
