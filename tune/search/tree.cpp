#include "tune/search/tree.h"

#include <algorithm>

namespace perfcast::tune {
namespace {

class Builder {
 public:
  Builder(const Configuration& config, const ScheduleSpace& space)
      : config_(config), space_(space) {}

  ScheduleTree build(const Statements& statements, const Faces& faces, size_t r, RowSpan spanned,
                     unsigned depth) const {
    const auto sequence = [&](const std::vector<Statements>& groups) {
      ScheduleTree tree{statements};
      for (const Statements& group : groups)
        tree.children.push_back(build(group, within(faces, group), r, spanned, depth));
      return tree;
    };
    const bool injective =
        std::ranges::all_of(statements, [&](unsigned s) { return spanned.is_full(s); });
    if (injective && statements.size() == 1) return {statements};
    const std::vector<Statements> parts = components(statements, faces);
    if (injective && parts.size() > 1) return sequence(parts);
    if (const auto groups = distributed(parts, depth); groups.size() > 1) return sequence(groups);

    for (; r < config_.rows.size(); ++r) {
      const Vector row = simplified(r, statements);
      if (!space_.is_legal(row, faces)) break;
      if (const auto groups = ordered_by(row, statements); groups.size() > 1)
        return sequence(groups);
      if (!spanned.add(row, statements)) {
        if (space_.is_parallel(row, faces)) continue;
        if (parts.size() > 1) return sequence(parts);
      }
      ScheduleTree tree{statements, {row}};
      Faces left = space_.uncarried(row, faces);
      while (++r < config_.rows.size()) {
        const Vector next = simplified(r, statements);
        if (std::ranges::count(next, 0) == std::ssize(next)) continue;
        if (!space_.is_legal(next, faces) || ordered_by(next, statements).size() > 1 ||
            distributed(components(statements, left), depth + tree.band.size()).size() > 1 ||
            !spanned.add(next, statements))
          break;
        tree.band.push_back(next);
        left = space_.uncarried(next, left);
      }
      tree.children.push_back(build(statements, left, r, spanned, depth + tree.band.size()));
      return tree;
    }
    throw TooComplex("the rows break a dependence");
  }

 private:
  Vector simplified(size_t r, const Statements& statements) const {
    const Vector& row = config_.rows[r].coefficients;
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

  // Loop fission: adjacent components stay fused unless a tuning separates one at this depth.
  std::vector<Statements> distributed(const std::vector<Statements>& parts, unsigned depth) const {
    std::vector<Statements> groups;
    bool open = false;
    for (const Statements& part : parts) {
      const bool alone =
          std::ranges::any_of(part, [&](unsigned s) { return config_.tunings[s].apart <= depth; });
      if (alone || !open) groups.emplace_back();
      groups.back().insert(groups.back().end(), part.begin(), part.end());
      std::ranges::sort(groups.back());
      open = !alone;
    }
    return groups;
  }

  // The finest partition in which the row puts each group wholly before the next.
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

  const Configuration& config_;
  const ScheduleSpace& space_;
};

}  // namespace

ScheduleTree tree_of(const Configuration& config, const ScheduleSpace& space) {
  return Builder(config, space).build(space.all_statements(), space.faces(), 0, RowSpan(space), 0);
}

}  // namespace perfcast::tune
