// Time steps are cut to about 200 million instances of the nest's statements, and sizes to 4
// billion.

#include "tune/measure/trial_sizes.h"

#include <algorithm>
#include <cmath>

namespace perfcast::tune {
namespace {

constexpr int64_t fewest_steps = 64;

// The product of the ranges of a set's dimensions; 0 if it is empty.
double box_of(const isl::set& set) {
  double volume = set.is_empty() ? 0 : 1;
  for (unsigned k = 0; k < set.tuple_dim() && volume > 0; ++k)
    volume *= set.dim_max_val(k).sub(set.dim_min_val(k)).num_si() + 1;
  return volume;
}

class Reducer {
 public:
  explicit Reducer(const Scop& scop) : scop_(scop) {
    for (size_t v = 0; v < scop.nest.variables.size(); ++v) {
      const isl::set elements = scop.elements(v, true, true);
      if (!elements.is_null() && elements.tuple_dim() > 0) arrays_.push_back(elements);
    }
  }

  double instances(const Vector& sizes) const {
    double sum = 0;
    for (size_t s = 0; s < scop_.statements.size(); ++s) {
      const isl::set& domain = scop_.statements[s].domain;
      sum += scop_.space.work[s].instances * box_of(domain.intersect_params(scop_.at(sizes))) /
             std::max(1.0, box_of(domain.intersect_params(scop_.typical)));
    }
    return sum;
  }

  double footprint(const Vector& sizes) const {
    double sum = 0;
    for (const isl::set& array : arrays_) sum += box_of(array.intersect_params(scop_.at(sizes)));
    return sum;
  }

  bool is_valid(const Vector& sizes) const {
    return scop_.at(sizes).is_subset(scop_.context) &&
           std::ranges::all_of(arrays_, [&](const isl::set& array) {
             const isl::set now = array.intersect_params(scop_.at(sizes));
             const isl::set saved = array.intersect_params(scop_.typical);
             return now.is_empty() ||
                    (!saved.is_empty() && now.dim_min_val(0).ge(saved.dim_min_val(0)) &&
                     now.dim_max_val(0).le(saved.dim_max_val(0)));
           });
  }

 private:
  const Scop& scop_;
  std::vector<isl::set> arrays_;
};

}  // namespace

TrialSizes reduced_sizes(const Scop& scop, double repeated, double most) {
  const Reducer reducer(scop);
  Vector sizes = scop.sizes.typical;
  const double all = reducer.instances(sizes);
  const auto take = [&](const Vector& smaller) {
    if (!reducer.is_valid(smaller) || reducer.instances(smaller) > 0.95 * reducer.instances(sizes))
      return false;
    sizes = smaller;
    return true;
  };
  for (size_t p = 0; p < sizes.size(); ++p) {
    const double excess = reducer.instances(sizes) / repeated;
    if (excess <= 1 || sizes[p] <= fewest_steps) continue;
    Vector smaller = sizes;
    smaller[p] = std::max<int64_t>(fewest_steps, std::llround(sizes[p] / excess));
    if (reducer.footprint(smaller) > 0.95 * reducer.footprint(sizes)) take(smaller);
  }
  while (reducer.instances(sizes) > most) {
    Vector smaller = sizes;
    for (int64_t& size : smaller) size -= size > 2 * fewest_steps ? size / 8 : 0;
    if (!take(smaller)) break;
  }
  return {sizes, reducer.instances(sizes) / std::max(1.0, all)};
}

}  // namespace perfcast::tune
