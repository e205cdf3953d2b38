// Turns the constraints of a cone into its generators, by Chernikova's algorithm.
// A polyhedron is the cone with one more coordinate, which is positive in its vertices.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <vector>

namespace perfcast::loop {

using Vector = std::vector<int64_t>;

// A number left 64 bits, or the work passed its bound. The search does without that schedule.
struct TooHard : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// These three throw TooHard.
int64_t product(int64_t a, int64_t b);
int64_t dot(const Vector& a, const Vector& b);
// x * a + y * b
Vector combination(int64_t x, const Vector& a, int64_t y, const Vector& b);
// Divided by the greatest common divisor.
Vector reduced(Vector vector);

class Cone {
 public:
  // The whole space.
  explicit Cone(size_t dimensions, size_t most_rays = 600);

  // Keeps the points x with constraint . x >= 0. After TooHard the cone is as it was before.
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
  size_t most_rays_;
  size_t constraints_ = 0;  // that were not redundant when they came
  std::vector<Vector> lines_;
  std::vector<Vector> rays_;
  std::vector<Bits> tight_;  // for each ray, the constraints on which it lies
};

}  // namespace perfcast::loop
