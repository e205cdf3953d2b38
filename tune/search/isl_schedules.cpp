#include "tune/search/isl_schedules.h"

#include <isl/constraint.h>

#include <algorithm>
#include <numeric>

namespace perfcast::tune {
namespace {

// constraint . row >= least
isl::basic_set with(isl::basic_set set, const Vector& constraint, int64_t least) {
  isl_ctx* context = set.ctx().get();
  isl_constraint* added = isl_constraint_alloc_inequality(isl_basic_set_get_local_space(set.get()));
  for (size_t i = 0; i < constraint.size(); ++i) {
    if (constraint[i] == 0) continue;
    added = isl_constraint_set_coefficient_val(added, isl_dim_set, i,
                                               isl_val_int_from_si(context, constraint[i]));
  }
  added = isl_constraint_set_constant_val(added, isl_val_int_from_si(context, -least));
  return isl::manage(isl_basic_set_add_constraint(set.release(), added));
}

isl::basic_set with(isl::basic_set set, const ScheduleSpace& space, const Dependence& dependence,
                    bool carried) {
  for (const Vector& generator : dependence.generators)
    set = with(set, space.constraint(dependence, generator), carried ? generator.back() : 0);
  return set;
}

}  // namespace

std::vector<Rows> isl_schedules(const Scop& scop, uint64_t operations) {
  struct Strategy {
    int whole_component, serialise, outer_parallel, near;
  };
  isl_ctx* context = scop.isl.get().get();
  std::vector<Rows> schedules;
  for (const Strategy strategy :
       {Strategy{0, 1, 0, 1}, {0, 0, 0, 1}, {1, 0, 0, 1}, {0, 0, 1, 1}, {0, 1, 0, 0}}) {
    isl_options_set_schedule_whole_component(context, strategy.whole_component);
    isl_options_set_schedule_serialize_sccs(context, strategy.serialise);
    isl_options_set_schedule_outer_coincidence(context, strategy.outer_parallel);
    isl_options_set_schedule_maximize_band_depth(context, 1);
    isl_options_set_schedule_max_coefficient(context, 8);
    isl_options_set_schedule_max_constant_term(context, 20);
    scop.isl.allow(operations);
    try {
      auto wanted = isl::schedule_constraints::on_domain(scop.domain(scop.space.all_statements()))
                        .set_context(scop.context)
                        .set_validity(scop.dependences)
                        .set_coincidence(scop.dependences);
      if (strategy.near != 0) wanted = wanted.set_proximity(scop.dependences);
      const std::vector<Vector> rows = scop.rows_of(wanted.compute_schedule().map());
      schedules.emplace_back(rows.begin(), rows.end());
    } catch (const isl::exception&) {
      continue;
    }
  }
  return schedules;
}

LetseeSpace::LetseeSpace(const Scop& scop) {
  const ScheduleSpace& space = scop.space;
  isl::basic_set box = isl::manage(
      isl_basic_set_universe(isl_space_set_alloc(scop.isl.get().get(), 0, space.columns())));
  for (size_t column = 0; column < space.columns(); ++column) {
    for (const int sign : {1, -1}) {
      Vector unit(space.columns());
      unit[column] = sign;
      box = with(box, unit, -1);
    }
  }
  std::multimap<double, const Dependence*, std::greater<>> left;
  for (const Dependence& dependence : space.dependences) {
    left.emplace(
        std::min(space.work[dependence.source].instances, space.work[dependence.target].instances),
        &dependence);
  }
  while (!left.empty()) {
    isl::basic_set row = box;
    for (const auto& [traffic, dependence] : left) row = with(row, space, *dependence, false);
    const size_t carried = std::erase_if(left, [&](const auto& entry) {
      const isl::basic_set narrower = with(row, space, *entry.second, true);
      if (narrower.is_empty()) return false;
      row = narrower;
      return true;
    });
    if (carried == 0) break;
    rows_.push_back(row);
  }
}

// Fixes the coefficients one by one, each to a value that keeps the set non-empty.
Rows LetseeSpace::draw(Rng& rng) const {
  Rows rows;
  for (isl::basic_set set : rows_) {
    Vector row(set.tuple_dim());
    std::vector<size_t> columns(row.size());
    std::iota(columns.begin(), columns.end(), 0);
    rng.shuffle(columns);
    for (const size_t column : columns) {
      std::vector<int> values{-1, 0, 1};
      rng.shuffle(values);
      for (const int value : values) {
        const isl::basic_set fixed =
            isl::manage(isl_basic_set_fix_si(set.copy(), isl_dim_set, column, value));
        if (fixed.is_empty()) continue;
        set = fixed;
        row[column] = value;
        break;
      }
    }
    rows.emplace_back(row);
  }
  return rows;
}

}  // namespace perfcast::tune
