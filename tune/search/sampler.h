// Draws legal schedules, row by row. A row is a vertex of its polyhedron plus a few rays and lines.
#pragma once

#include <optional>

#include "base/hash.h"
#include "tune/search/configuration.h"
#include "tune/search/space.h"

namespace perfcast::tune {

class Rng : public base::Random {
 public:
  using Random::Random;
  double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }
  bool chance(double likelihood) { return uniform() < likelihood; }
  int between(int least, int most) { return least + static_cast<int>(below(most - least + 1)); }
  template <class List>
  const auto& pick(const List& list) {
    return std::data(list)[below(std::size(list))];
  }
  template <class T>
  void shuffle(std::vector<T>& list) {
    for (size_t i = list.size(); i > 1; --i) std::swap(list[i - 1], list[below(i)]);
  }
};

// Its functions throw TooComplex.
class Sampler {
 public:
  Sampler(const ScheduleSpace& space, const Sampling& options, Rng& rng)
      : space(space), rng(rng), options_(options) {}

  Rows schedule() { return finish({}); }
  // Keeps the rows as far as they are legal, draws more until every dependence is carried, and
  // completes them to full rank.
  Rows finish(const Rows& start);
  // Appends rows until the dependences of `wanted` are fully carried.
  void carry(Rows& rows, const Faces& wanted);
  // Draws a row that is legal for `faces`, and carries those of `wanted` that can be carried.
  Row draw(const Faces& faces, const Faces& wanted);
  // What the first `count` rows, which must be legal, leave uncarried.
  Faces uncarried_after(const Rows& rows, size_t count) const;
  int64_t weight(Summand::Kind kind, int64_t denominator = 1);

  const ScheduleSpace& space;
  Rng& rng;
  size_t fallback_rows = 0;  // taken from the original, because their polyhedron was too large

 private:
  const std::optional<Cone>& weak_cone(const Faces& faces);
  void require_carried(Cone& cone, const Face& face) const;
  Row original_row(const Faces& faces);
  void add_some(std::vector<Summand>& summands, std::vector<Vector> generators, Summand::Kind kind);
  void complete(Rows& rows);

  Sampling options_;
  int rays_ = 2;
  int lines_ = 2;
  std::map<std::string, std::optional<Cone>> cones_;
};

// The faces of `before` whose dependences are fully carried in `after`.
Faces carried_between(const Faces& before, const Faces& after);

}  // namespace perfcast::tune
