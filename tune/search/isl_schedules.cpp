#include "tune/search/starts.h"

#include <isl/constraint.h>

#include <algorithm>
#include <numeric>

namespace perfcast::loop {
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

isl::basic_set with(isl::basic_set set, const Space& space, const Dependence& dependence,
                    bool carried) {
  for (const Vector& generator : dependence.generators)
    set = with(set, space.constraint(dependence, generator), carried ? generator.back() : 0);
  return set;
}

}  // namespace

std::vector<Rows> isl_schedules(const Model& model, uint64_t operations) {
  struct Way {
    int whole_component, serialise, outer_parallel, near;
  };
  isl_ctx* context = model.isl.get().get();
  std::vector<Rows> schedules;
  for (const Way way : {Way{0, 1, 0, 1}, {0, 0, 0, 1}, {1, 0, 0, 1}, {0, 0, 1, 1}, {0, 1, 0, 0}}) {
    isl_options_set_schedule_whole_component(context, way.whole_component);
    isl_options_set_schedule_serialize_sccs(context, way.serialise);
    isl_options_set_schedule_outer_coincidence(context, way.outer_parallel);
    isl_options_set_schedule_maximize_band_depth(context, 1);
    isl_options_set_schedule_max_coefficient(context, 8);
    isl_options_set_schedule_max_constant_term(context, 20);
    model.isl.allow(operations);
    try {
      auto wanted = isl::schedule_constraints::on_domain(model.domain(model.space.everything()))
                        .set_context(model.context)
                        .set_validity(model.dependences)
                        .set_coincidence(model.dependences);
      if (way.near != 0) wanted = wanted.set_proximity(model.dependences);
      const std::vector<Vector> rows = model.rows_of(wanted.compute_schedule().map());
      schedules.emplace_back(rows.begin(), rows.end());
    } catch (const isl::exception&) {
      continue;
    }
  }
  return schedules;
}

BoundedRegion::BoundedRegion(const Model& model) {
  const Space& space = model.space;
  isl::basic_set box = isl::manage(
      isl_basic_set_universe(isl_space_set_alloc(model.isl.get().get(), 0, space.columns())));
  for (size_t column = 0; column < space.columns(); ++column) {
    for (const int sign : {1, -1}) {
      Vector unit(space.columns());
      unit[column] = sign;
      box = with(box, unit, -1);
    }
  }
  std::multimap<double, const Dependence*, std::greater<>> left;
  for (const Dependence& dependence : space.dependences) {
    left.emplace(std::min(space.shapes[dependence.source].instances,
                          space.shapes[dependence.target].instances),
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

// One coefficient after another takes a value that leaves the others a choice.
Rows BoundedRegion::draw(Dice& dice) const {
  Rows rows;
  for (isl::basic_set set : rows_) {
    Vector row(set.tuple_dim());
    std::vector<size_t> columns(row.size());
    std::iota(columns.begin(), columns.end(), 0);
    dice.shuffle(columns);
    for (const size_t column : columns) {
      std::vector<int> values{-1, 0, 1};
      dice.shuffle(values);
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

}  // namespace perfcast::loop
