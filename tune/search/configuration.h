// One point of the search: a schedule, and the choices that turn it into loops.
#pragma once

#include <array>
#include <string>

#include "tune/search/chernikova.h"

namespace perfcast::loop {

// A generator of the polyhedron that a row came from, times its weight.
struct Summand {
  enum class Kind : uint8_t { vertex, ray, line };
  Kind kind = Kind::vertex;
  Vector vector;
  int64_t scale = 1;  // a vertex is vector / scale
  int64_t numerator = 1;
  int64_t denominator = 1;
};

struct Row {
  explicit Row(Vector vertex) : Row(std::vector<Summand>{{.vector = std::move(vertex)}}) {}
  // Throws TooHard.
  explicit Row(std::vector<Summand> parts);

  std::vector<Summand> summands;
  Vector coefficients;  // their sum, scaled to the smallest integers
};
using Rows = std::vector<Row>;

inline constexpr unsigned most_loops = 8;

// A band follows the tuning of its heaviest statement. The arrays go by the loop's depth.
struct Tuning {
  enum class Split : uint8_t { never, in_tile, innermost };
  std::array<unsigned, most_loops> tile{};        // 0: not tiled
  std::array<unsigned, most_loops> jam{};         // 0: not unrolled
  std::array<unsigned, most_loops> order{};       // inside a tile; the highest is innermost
  std::array<unsigned, most_loops> tile_order{};  // of the tiles
  unsigned apart = most_loops;  // from this depth on the statement has loops of its own
  Split split = Split::never;   // where else statements get their own loops
  bool parallel = false;
  bool wavefront = false;  // of tiles, if no loop is parallel
  bool dynamic = false;
  bool simd = false;
  bool skew = false;  // the jammed copies form a wavefront too
};

struct Genome {
  Rows rows;
  std::vector<Tuning> tunings;  // of each statement
  bool privatised = false;
  std::string origin;  // "isl", "row crossover"
};

}  // namespace perfcast::loop
