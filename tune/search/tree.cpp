#include "tune/search/tree.h"

#include <algorithm>

namespace perfcast::loop {
namespace {

class Builder {
 public:
  Builder(const Genome& genome, const Space& space) : genome_(genome), space_(space) {}

  Tree build(const Statements& statements, const Faces& faces, size_t r, Ranks ranks,
             unsigned depth) const {
    const auto sequence = [&](const std::vector<Statements>& groups) {
      Tree tree{statements};
      for (const Statements& group : groups)
        tree.children.push_back(build(group, among(faces, group), r, ranks, depth));
      return tree;
    };
    const bool injective =
        std::ranges::all_of(statements, [&](unsigned s) { return ranks.is_full(s); });
    if (injective && statements.size() == 1) return {statements};
    const std::vector<Statements> parts = components(statements, faces);
    if (injective && parts.size() > 1) return sequence(parts);
    if (const auto groups = distributed(parts, depth); groups.size() > 1) return sequence(groups);

    for (; r < genome_.rows.size(); ++r) {
      const Vector row = simplified(r, statements);
      if (!space_.respects(row, faces)) break;
      if (const auto groups = ordered_by(row, statements); groups.size() > 1)
        return sequence(groups);
      if (!ranks.add(row, statements)) {
        if (space_.is_parallel(row, faces)) continue;
        if (parts.size() > 1) return sequence(parts);
      }
      Tree tree{statements, {row}};
      Faces left = space_.narrowed(row, faces);
      while (++r < genome_.rows.size()) {
        const Vector next = simplified(r, statements);
        if (std::ranges::count(next, 0) == std::ssize(next)) continue;
        if (!space_.respects(next, faces) || ordered_by(next, statements).size() > 1 ||
            distributed(components(statements, left), depth + tree.band.size()).size() > 1 ||
            !ranks.add(next, statements))
          break;
        tree.band.push_back(next);
        left = space_.narrowed(next, left);
      }
      tree.children.push_back(build(statements, left, r, ranks, depth + tree.band.size()));
      return tree;
    }
    throw TooHard("the rows break a dependence");
  }

 private:
  Vector simplified(size_t r, const Statements& statements) const {
    const Vector& row = genome_.rows[r].coefficients;
    Vector result(row.size());
    const unsigned first = statements[0];
    for (const unsigned s : statements) {
      for (unsigned k = 0; k < space_.depth(s); ++k)
        result[space_.counter(s, k)] = row[space_.counter(s, k)];
      for (unsigned p = 0; p < space_.parameters(); ++p)
        result[space_.parameter(s, p)] =
            row[space_.parameter(s, p)] - row[space_.parameter(first, p)];
      result[space_.constant(s)] = row[space_.constant(s)] - row[space_.constant(first)];
    }
    return reduced(result);
  }

  // Neighbours stay together unless one of them is to have its own loops at this depth.
  std::vector<Statements> distributed(const std::vector<Statements>& parts, unsigned depth) const {
    std::vector<Statements> groups;
    bool open = false;
    for (const Statements& part : parts) {
      const bool alone =
          std::ranges::any_of(part, [&](unsigned s) { return genome_.tunings[s].apart <= depth; });
      if (alone || !open) groups.emplace_back();
      groups.back().insert(groups.back().end(), part.begin(), part.end());
      std::ranges::sort(groups.back());
      open = !alone;
    }
    return groups;
  }

  // The most groups of which the row puts each wholly before the next.
  std::vector<Statements> ordered_by(const Vector& row, const Statements& statements) const {
    std::vector<Dependence> edges;  // from a statement to each that it is not wholly after
    for (const unsigned a : statements) {
      for (const unsigned b : statements) {
        if (a != b && !space_.precedes(row, b, a)) edges.push_back({a, b});
      }
    }
    Faces faces;
    for (const Dependence& edge : edges) faces.push_back({&edge});
    return components(statements, faces);
  }

  const Genome& genome_;
  const Space& space_;
};

}  // namespace

Tree tree_of(const Genome& genome, const Space& space) {
  return Builder(genome, space).build(space.everything(), space.faces(), 0, Ranks(space), 0);
}

}  // namespace perfcast::loop
