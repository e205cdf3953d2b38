// Draws legal schedules, row by row. A row is a vertex of its polyhedron plus a few rays and lines.
#pragma once

#include <optional>

#include "base/hash.h"
#include "tune/search/genome.h"
#include "tune/search/settings.h"
#include "tune/search/space.h"

namespace perfcast::loop {

class Dice : public base::Random {
 public:
  using Random::Random;
  double share() { return static_cast<double>(next() >> 11) * 0x1p-53; }
  bool chance(double likelihood) { return share() < likelihood; }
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

// Its functions throw TooHard.
class Sampler {
 public:
  Sampler(const Space& space, const Sampling& options, Dice& dice)
      : space(space), dice(dice), options_(options) {}

  Rows schedule();
  // Keeps the rows as far as they are legal, draws more until every dependence is carried, and
  // completes them to full rank.
  Rows finish(const Rows& start);
  // Appends rows until nothing is left of those dependences.
  void carry(Rows& rows, const Faces& wanted);
  // One row that respects `faces`, and carries those of `wanted` that can be carried.
  Row draw(const Faces& faces, const Faces& wanted);
  // What the first `count` rows leave; none if one of them is not legal.
  std::optional<Faces> left_by(const Rows& rows, size_t count) const;
  int64_t weight(Summand::Kind kind, int64_t denominator = 1);

  const Space& space;
  Dice& dice;
  size_t bounded = 0;  // rows that are the original's, because their polyhedron was too large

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

// The faces of `before` of whose dependences nothing is left in `after`.
Faces carried_between(const Faces& before, const Faces& after);

}  // namespace perfcast::loop
