// Turns the constraints of a cone into its generators, by Chernikova's algorithm.
// A polyhedron is the cone with one more coordinate, which is positive in its vertices.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <vector>

namespace perfcast::tune {

using Vector = std::vector<int64_t>;

// A number overflowed 64 bits, or the work exceeded its limit. The search skips that schedule.
struct TooComplex : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// These four throw TooComplex.
int64_t product(int64_t a, int64_t b);
int64_t dot(const Vector& a, const Vector& b);
// x * a + y * b
Vector combination(int64_t x, const Vector& a, int64_t y, const Vector& b);
inline Vector negated(const Vector& a) { return combination(-1, a, 0, a); }
// Divided by the greatest common divisor.
Vector reduced(Vector vector);

class Cone {
 public:
  // Starts as the whole space.
  explicit Cone(size_t dimensions, size_t max_rays = 600);

  // Keeps the points x with constraint . x >= 0. After TooComplex the cone is as it was before.
  void add(const Vector& constraint);

  const std::vector<Vector>& lines() const { return lines_; }
  const std::vector<Vector>& rays() const { return rays_; }

 private:
  using Bits = std::vector<uint64_t>;

  bool cut_line(const Vector& constraint);
  void cut_rays(const Vector& constraint);
  bool adjacent(size_t first, size_t second, const Bits& common) const;
  void mark(Bits& bits, bool tight) const;

  size_t dimensions_;
  size_t max_rays_;
  size_t constraints_ = 0;  // those that were not redundant when they were added
  std::vector<Vector> lines_;
  std::vector<Vector> rays_;
  std::vector<Bits> tight_;  // for each ray, the constraints on which it lies
};

}  // namespace perfcast::tune
