#include "tune/search/chernikova.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace perfcast::tune {
namespace {

int64_t sum(int64_t a, int64_t b) {
  int64_t result = 0;
  if (__builtin_add_overflow(a, b, &result)) throw TooComplex("a coefficient is too large");
  return result;
}

}  // namespace

int64_t product(int64_t a, int64_t b) {
  int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result)) throw TooComplex("a coefficient is too large");
  return result;
}

int64_t dot(const Vector& a, const Vector& b) {
  int64_t result = 0;
  for (size_t i = 0; i < a.size(); ++i) result = sum(result, product(a[i], b[i]));
  return result;
}

Vector combination(int64_t x, const Vector& a, int64_t y, const Vector& b) {
  Vector result(a.size());
  for (size_t i = 0; i < a.size(); ++i) result[i] = sum(product(x, a[i]), product(y, b[i]));
  return result;
}

Vector reduced(Vector vector) {
  int64_t divisor = 0;
  for (size_t i = 0; i < vector.size() && divisor != 1; ++i) divisor = std::gcd(divisor, vector[i]);
  for (size_t i = 0; i < vector.size() && divisor > 1; ++i) vector[i] /= divisor;
  return vector;
}

Cone::Cone(size_t dimensions, size_t max_rays) : dimensions_(dimensions), max_rays_(max_rays) {
  for (size_t i = 0; i < dimensions; ++i) lines_.emplace_back(dimensions)[i] = 1;
}

void Cone::add(const Vector& constraint) {
  if (!cut_line(constraint)) cut_rays(constraint);
}

void Cone::mark(Bits& bits, bool tight) const {
  bits.resize(constraints_ / 64 + 1);
  bits[constraints_ / 64] |= uint64_t{tight} << (constraints_ % 64);
}

// A line that crosses the constraint's plane becomes a ray. The other generators are projected
// along it into the plane.
bool Cone::cut_line(const Vector& constraint) {
  const auto crossing =
      std::ranges::find_if(lines_, [&](const Vector& line) { return dot(constraint, line) != 0; });
  if (crossing == lines_.end()) return false;
  const Vector ray = combination(dot(constraint, *crossing) > 0 ? 1 : -1, *crossing, 0, *crossing);
  const int64_t height = dot(constraint, ray);
  std::vector<Vector> lines = lines_;
  std::vector<Vector> rays = rays_;
  lines.erase(lines.begin() + (crossing - lines_.begin()));
  for (std::vector<Vector>* generators : {&lines, &rays}) {
    for (Vector& generator : *generators) {
      if (const int64_t own = dot(constraint, generator); own != 0)
        generator = reduced(combination(height, generator, -own, ray));
    }
  }
  lines_ = std::move(lines);
  rays_ = std::move(rays);
  for (Bits& bits : tight_) mark(bits, true);
  rays_.push_back(ray);
  Bits& bits = tight_.emplace_back(constraints_ / 64 + 1);
  for (size_t i = 0; i < constraints_; ++i) bits[i / 64] |= uint64_t{1} << (i % 64);
  ++constraints_;
  return true;
}

// Two rays span an edge if no third lies on every constraint that both do.
bool Cone::adjacent(size_t first, size_t second, const Bits& common) const {
  size_t count = 0;
  for (const uint64_t word : common) count += std::popcount(word);
  if (count + lines_.size() + 2 < dimensions_) return false;
  for (size_t other = 0; other < rays_.size(); ++other) {
    if (other != first && other != second &&
        std::ranges::equal(common, tight_[other],
                           [](uint64_t ours, uint64_t theirs) { return (ours & ~theirs) == 0; }))
      return false;
  }
  return true;
}

void Cone::cut_rays(const Vector& constraint) {
  Vector heights;
  for (const Vector& ray : rays_) heights.push_back(dot(constraint, ray));
  if (std::ranges::all_of(heights, [](int64_t height) { return height >= 0; })) return;
  std::vector<Vector> rays;
  std::vector<Bits> tight;
  Bits common;
  for (size_t above = 0; above < rays_.size(); ++above) {
    if (heights[above] < 0) continue;
    rays.push_back(rays_[above]);
    mark(tight.emplace_back(tight_[above]), heights[above] == 0);
    for (size_t below = 0; below < rays_.size() && heights[above] > 0; ++below) {
      if (heights[below] >= 0) continue;
      common = tight_[above];
      for (size_t i = 0; i < common.size(); ++i) common[i] &= tight_[below][i];
      if (!adjacent(above, below, common)) continue;
      rays.push_back(
          reduced(combination(heights[above], rays_[below], -heights[below], rays_[above])));
      mark(tight.emplace_back(common), true);
      if (rays.size() > max_rays_) throw TooComplex("a polyhedron has too many generators");
    }
  }
  rays_ = std::move(rays);
  tight_ = std::move(tight);
  ++constraints_;
}

}  // namespace perfcast::tune
