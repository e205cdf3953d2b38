#include "tune/search/sampler.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace perfcast::tune {

using Kind = Summand::Kind;

Row::Row(std::vector<Summand> parts) : summands(std::move(parts)) {
  int64_t common = 1;
  for (const Summand& summand : summands) {
    const int64_t own = product(summand.scale, summand.denominator);
    common = product(common / std::gcd(common, own), own);
  }
  coefficients.resize(summands.at(0).vector.size());
  for (const Summand& summand : summands) {
    const int64_t factor = product(summand.numerator, common / summand.scale / summand.denominator);
    coefficients = combination(1, coefficients, factor, summand.vector);
  }
  coefficients = reduced(coefficients);
}

Faces carried_between(const Faces& before, const Faces& after) {
  Faces carried = before;
  std::erase_if(carried, [&](const Face& face) {
    return std::ranges::count(after, face.dependence, &Face::dependence) != 0;
  });
  return carried;
}

Faces Sampler::uncarried_after(const Rows& rows, size_t count) const {
  Faces faces = space.faces();
  for (size_t r = 0; r < count; ++r) faces = space.uncarried(rows[r].coefficients, faces);
  return faces;
}

// The rows that give no pair a negative distance. The last coordinate makes it a polyhedron.
const std::optional<Cone>& Sampler::weak_cone(const Faces& faces) {
  std::string key;
  for (const Face& face : faces) {
    key += std::to_string(face.dependence - space.dependences.data()) + ':' +
           std::to_string(std::hash<decltype(face.generators)>()(face.generators)) + ' ';
  }
  if (cones_.size() > 256) cones_.clear();
  const auto [entry, added] = cones_.try_emplace(key);
  if (!added) return entry->second;
  std::set<Vector> constraints;
  for (const auto& [dependence, generators] : faces) {
    for (size_t i = 0; i < dependence->generators.size(); ++i) {
      if (generators[i])
        constraints.insert(reduced(space.constraint(*dependence, dependence->generators[i])));
    }
  }
  // Equalities first, and then the sparse constraints: that keeps the intermediate cones small.
  std::multimap<std::pair<bool, size_t>, Vector> ordered;
  for (Vector constraint : constraints) {
    const Vector opposite = negated(constraint);
    const bool equality = constraints.contains(opposite);
    if (equality && opposite < constraint) continue;
    const std::pair rank{!equality, constraint.size() - std::ranges::count(constraint, 0)};
    constraint.push_back(0);
    ordered.emplace(rank, constraint);
  }
  try {
    Cone cone(space.columns() + 1);
    Vector last(space.columns() + 1);
    last.back() = 1;
    cone.add(last);
    for (const auto& [rank, constraint] : ordered) {
      cone.add(constraint);
      if (!rank.first) cone.add(negated(constraint));
    }
    entry->second = cone;
  } catch (const TooComplex&) {
    entry->second.reset();
  }
  return entry->second;
}

// Adds "distance >= 1", unless no row would be left.
void Sampler::require_carried(Cone& cone, const Face& face) const {
  std::vector<Vector> constraints;
  for (size_t i = 0; i < face.dependence->generators.size(); ++i) {
    const Vector& vertex = face.dependence->generators[i];
    if (!face.generators[i] || vertex.back() == 0) continue;
    Vector& constraint = constraints.emplace_back(space.constraint(*face.dependence, vertex));
    constraint.push_back(0);
    if (std::ranges::none_of(cone.rays(), [&](auto& ray) { return dot(constraint, ray) > 0; }))
      return;
    constraint.back() = -vertex.back();
  }
  for (const Vector& constraint : constraints) cone.add(constraint);
}

Row Sampler::original_row(const Faces& faces) {
  for (const Vector& row : space.original) {
    if (!space.is_parallel(row, faces)) return Row(row);
  }
  throw TooComplex("no schedule row carries the remaining dependences");
}

int64_t Sampler::weight(Kind kind, int64_t denominator) {
  const unsigned range = kind == Kind::line ? options_.line_weights : options_.ray_weights;
  const int64_t size = 1 + rng.below(range * denominator);
  return kind == Kind::line && rng.chance(0.5) ? -size : size;
}

void Sampler::add_some(std::vector<Summand>& summands, std::vector<Vector> generators, Kind kind) {
  const int limit = kind == Kind::ray ? rays_ : lines_;
  rng.shuffle(generators);
  if (limit != Sampling::all)
    generators.resize(std::min<size_t>(generators.size(), rng.between(0, limit)));
  for (Vector& generator : generators) {
    generator.pop_back();
    summands.push_back({.kind = kind, .vector = generator, .numerator = weight(kind)});
  }
}

Row Sampler::draw(const Faces& faces, const Faces& wanted) {
  std::optional<Cone> cone = weak_cone(faces);
  try {
    for (size_t i = 0; cone && i < wanted.size(); ++i) require_carried(*cone, wanted[i]);
  } catch (const TooComplex&) {
    cone.reset();
  }
  if (!cone) {
    ++fallback_rows;
    return original_row(faces);
  }
  std::vector<Vector> vertices;
  std::vector<Vector> rays;
  for (const Vector& ray : cone->rays()) (ray.back() > 0 ? vertices : rays).push_back(ray);
  const Vector& vertex = rng.pick(vertices);
  std::vector<Summand> summands{
      {.vector = Vector(vertex.begin(), vertex.end() - 1), .scale = vertex.back()}};
  add_some(summands, rays, Kind::ray);
  add_some(summands, cone->lines(), Kind::line);
  return Row(summands);
}

void Sampler::carry(Rows& rows, const Faces& wanted) {
  Faces faces = uncarried_after(rows, rows.size());
  RowSpan spanned(space);
  const Statements all = space.all_statements();
  for (const Row& row : rows) spanned.add(row.coefficients, all);
  for (int idle = 0; carried_between(wanted, faces).size() < wanted.size();) {
    Faces chosen = faces;
    rng.shuffle(chosen);
    chosen.resize(idle > 2 || rng.chance(options_.carry) ? 1 + rng.below(chosen.size()) : 0);
    const Row row = idle > 8 ? original_row(faces) : draw(faces, chosen);
    const Faces left = space.uncarried(row.coefficients, faces);
    const bool carries = generator_count(left) < generator_count(faces);
    idle = carries ? 0 : idle + 1;
    if (spanned.add(row.coefficients, all) || carries) rows.push_back(row);
    faces = left;
  }
}

// Nothing is left to carry, so any row is legal.
void Sampler::complete(Rows& rows) {
  RowSpan spanned(space);
  const Statements all = space.all_statements();
  for (const Row& row : rows) spanned.add(row.coefficients, all);
  while (!std::ranges::all_of(all, [&](unsigned s) { return spanned.is_full(s); })) {
    Vector row(space.columns());
    for (const unsigned s : all) {
      while (!spanned.is_full(s)) {
        const size_t column = space.counter(s, rng.below(space.depth(s)));
        row[column] = lines_ == Sampling::all ? weight(Kind::line) : 1;
        if (spanned.add(row, {&s, 1})) break;
        row[column] = 0;
      }
    }
    rows.emplace_back(row);
  }
}

Rows Sampler::finish(const Rows& start) {
  const auto limit = [&](int option) {
    return option == Sampling::any ? rng.between(1, space.columns()) : option;
  };
  rays_ = limit(options_.rays);
  lines_ = limit(options_.lines);
  Rows rows;
  Faces faces = space.faces();
  for (size_t r = 0; r < start.size() && space.is_legal(start[r].coefficients, faces); ++r) {
    faces = space.uncarried(start[r].coefficients, faces);
    rows.push_back(start[r]);
  }
  carry(rows, faces);
  complete(rows);
  return rows;
}

}  // namespace perfcast::tune
