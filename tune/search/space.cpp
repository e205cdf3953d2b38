#include "tune/search/space.h"

#include <algorithm>
#include <numeric>

namespace perfcast::tune {

ScheduleSpace::ScheduleSpace(const std::vector<unsigned>& depths, unsigned parameters)
    : depths_(depths), first_{0}, parameters_(parameters) {
  for (const unsigned depth : depths) first_.push_back(first_.back() + depth);
}

Vector ScheduleSpace::counters_of(const Vector& row, unsigned statement) const {
  return {row.begin() + first_[statement], row.begin() + first_[statement + 1]};
}

Statements ScheduleSpace::all_statements() const {
  Statements all(statements());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Dependence ScheduleSpace::polyhedron(unsigned source, unsigned target,
                                     const std::vector<Vector>& constraints) const {
  Vector last(depth(source) + depth(target) + parameters_ + 1);
  last.back() = 1;
  Cone cone(last.size());
  cone.add(last);
  for (const Vector& constraint : constraints) cone.add(constraint);
  Dependence dependence{source, target, cone.rays()};
  for (const Vector& line : cone.lines()) {
    dependence.generators.push_back(line);
    dependence.generators.push_back(negated(line));
  }
  if (dependence.generators.size() > Dependence::max_generators)
    throw TooComplex("a dependence has too many generators");
  return dependence;
}

Faces ScheduleSpace::faces() const {
  Faces all;
  for (const Dependence& dependence : dependences) {
    Face& face = all.emplace_back();
    face.dependence = &dependence;
    for (size_t i = 0; i < dependence.generators.size(); ++i) face.generators.set(i);
  }
  return all;
}

Vector ScheduleSpace::constraint(const Dependence& dependence, const Vector& generator) const {
  Vector result(columns());
  const int64_t* next = generator.data();
  for (unsigned k = 0; k < depth(dependence.source); ++k)
    result[counter(dependence.source, k)] -= *next++;
  for (unsigned k = 0; k < depth(dependence.target); ++k)
    result[counter(dependence.target, k)] += *next++;
  for (unsigned p = 0; p < parameters_; ++p, ++next) {
    result[parameter(dependence.source, p)] -= *next;
    result[parameter(dependence.target, p)] += *next;
  }
  result[constant(dependence.source)] -= *next;
  result[constant(dependence.target)] += *next;
  return result;
}

// The dot product of the row and constraint(), without building that vector.
int64_t ScheduleSpace::distance(const Vector& row, const Dependence& dependence,
                                const Vector& generator) const {
  const unsigned source = dependence.source;
  const unsigned target = dependence.target;
  const int64_t* next = generator.data();
  int64_t total = 0;
  for (unsigned k = 0; k < depth(source); ++k) total -= product(row[counter(source, k)], *next++);
  for (unsigned k = 0; k < depth(target); ++k) total += product(row[counter(target, k)], *next++);
  for (unsigned p = 0; p < parameters_; ++p)
    total += product(row[parameter(target, p)] - row[parameter(source, p)], *next++);
  return total + product(row[constant(target)] - row[constant(source)], *next);
}

template <class Test>
bool ScheduleSpace::all_distances(const Vector& row, const Faces& faces, Test test) const {
  for (const auto& [dependence, generators] : faces) {
    for (size_t i = 0; i < dependence->generators.size(); ++i) {
      if (generators[i] && !test(distance(row, *dependence, dependence->generators[i])))
        return false;
    }
  }
  return true;
}

bool ScheduleSpace::is_legal(const Vector& row, const Faces& faces) const {
  return all_distances(row, faces, [](int64_t distance) { return distance >= 0; });
}

bool ScheduleSpace::is_parallel(const Vector& row, const Faces& faces) const {
  return all_distances(row, faces, [](int64_t distance) { return distance == 0; });
}

Faces ScheduleSpace::uncarried(const Vector& row, const Faces& faces) const {
  Faces left;
  for (Face face : faces) {
    const std::vector<Vector>& generators = face.dependence->generators;
    bool has_vertex = false;
    for (size_t i = 0; i < generators.size(); ++i) {
      if (face.generators[i] && distance(row, *face.dependence, generators[i]) != 0)
        face.generators.reset(i);
      has_vertex |= face.generators[i] && generators[i].back() > 0;
    }
    if (has_vertex) left.push_back(face);
  }
  return left;
}

bool ScheduleSpace::precedes(const Vector& row, unsigned first, unsigned second) const {
  if (!all_pairs_.contains({first, second})) {
    std::vector<Vector> constraints = domains[first];
    for (Vector& one : constraints) one.insert(one.begin() + depth(first), depth(second), 0);
    for (Vector one : domains[second]) {
      one.insert(one.begin(), depth(first), 0);
      constraints.push_back(one);
    }
    Dependence& pairs = all_pairs_[{first, second}];
    try {
      pairs = polyhedron(first, second, constraints);
    } catch (const TooComplex&) {
      pairs = polyhedron(first, second, {});  // then only constants can order these two
    }
  }
  const Dependence& pairs = all_pairs_.at({first, second});
  return std::ranges::all_of(pairs.generators, [&](const Vector& generator) {
    return distance(row, pairs, generator) >= (generator.back() > 0 ? 1 : 0);
  });
}

Faces within(const Faces& faces, const Statements& statements) {
  Faces inside;
  std::ranges::copy_if(faces, std::back_inserter(inside), [&](const Face& face) {
    return std::ranges::binary_search(statements, face.dependence->source) &&
           std::ranges::binary_search(statements, face.dependence->target);
  });
  return inside;
}

size_t generator_count(const Faces& faces) {
  size_t count = 0;
  for (const Face& face : faces) count += face.generators.count();
  return count;
}

std::vector<Statements> components(const Statements& statements, const Faces& faces) {
  constexpr size_t most = 256;
  std::vector<std::bitset<most>> reaches(statements.back() + 1);
  for (const unsigned statement : statements) reaches[statement].set(statement);
  for (const Face& face : faces) reaches[face.dependence->source].set(face.dependence->target);
  for (const unsigned via : statements) {
    for (const unsigned from : statements) {
      if (reaches[from][via]) reaches[from] |= reaches[via];
    }
  }
  std::vector<Statements> groups;
  for (Statements left = statements; !left.empty();) {
    const unsigned ready = *std::ranges::find_if(left, [&](unsigned one) {
      return std::ranges::all_of(
          left, [&](unsigned other) { return !reaches[other][one] || reaches[one][other]; });
    });
    Statements& group = groups.emplace_back();
    std::erase_if(left, [&](unsigned other) {
      if (reaches[other][ready]) group.push_back(other);
      return reaches[other][ready];
    });
  }
  return groups;
}

bool RowSpan::add(const Vector& row, std::span<const unsigned> statements) {
  bool grew = false;
  const auto leading = [](const Vector& vector) {
    return std::ranges::find_if(vector, [](int64_t x) { return x != 0; }) - vector.begin();
  };
  for (const unsigned statement : statements) {
    if (is_full(statement)) continue;
    Vector rest = space_->counters_of(row, statement);
    for (const Vector& base : bases_[statement]) {
      const size_t pivot = leading(base);
      if (rest[pivot] != 0) rest = reduced(combination(base[pivot], rest, -rest[pivot], base));
    }
    if (leading(rest) == std::ssize(rest)) continue;
    bases_[statement].push_back(rest);
    grew = true;
  }
  return grew;
}

}  // namespace perfcast::tune
