#include "tune/search/legality.h"

#include <fmt/format.h>

namespace perfcast::loop {
namespace {

using Fault = std::optional<std::string>;

Fault unless_empty(const isl::union_map& pairs, const char* what) {
  if (pairs.is_empty()) return std::nullopt;
  const isl::map one = pairs.map_list().at(0);
  return fmt::format("{} {} {}, on which it depends", one.range_tuple_id().name(), what,
                     one.domain_tuple_id().name());
}

// `left` holds the pairs that no outer loop is known to separate. A tile's number never falls when
// its row grows, so it is enough to look at the rows.
Fault check(const Plan& plan, const Model& model, isl::union_map left, const Loop* outer) {
  if (plan.children.empty()) return unless_empty(left, "has no order with");
  if (!plan.loop) {
    for (const Plan& child : plan.children) {
      const isl::union_set own = model.domain(child.statements);
      const isl::union_map into = left.intersect_range(own);
      if (Fault fault = unless_empty(into.subtract_domain(own), "would run before")) return fault;
      if (Fault fault = check(child, model, into, nullptr)) return fault;
      left = left.subtract_domain(own.universe());
    }
    return std::nullopt;
  }
  const Loop& loop = *plan.loop;
  const auto backward = [&](const Vector& row) {
    const isl::multi_union_pw_aff time = model.function(row, plan.statements);
    return isl::manage(isl_union_map_lex_gt_at_multi_union_pw_aff(left.copy(), time.copy()));
  };
  const bool wave = loop.role == Loop::Role::wave;
  if (Fault fault = unless_empty(backward(loop.row), "would run before")) return fault;
  if (wave) {
    if (Fault fault = unless_empty(backward(loop.second), "would run before")) return fault;
  }
  // Two tile numbers that never fall, and whose sum stays the same, both stay the same.
  const bool in_wave = outer != nullptr && outer->role == Loop::Role::wave &&
                       loop.role == Loop::Role::tile && outer->row == loop.row &&
                       outer->step == loop.step;
  if ((loop.parallel || loop.simd) && !in_wave) {
    if (Fault fault =
            unless_empty(backward(combination(-1, loop.row, 0, loop.row)), "would run beside"))
      return fault;
  }
  if (loop.role == Loop::Role::jam || (!wave && loop.step == 1))
    left = left.eq_at(isl::multi_union_pw_aff(model.function(loop.row, plan.statements)));
  return check(plan.children[0], model, left, &loop);
}

}  // namespace

Fault fault_of(const Plan& plan, const Model& model) {
  return check(plan, model, model.dependences, nullptr);
}

Fault fault_of(const isl::union_map& schedule, const Model& model) {
  const isl::union_set instances =
      model.domain(model.space.everything()).intersect_params(model.context);
  if (!instances.is_subset(schedule.domain()) ||
      !schedule.intersect_domain(instances).is_single_valued())
    return "it does not give every instance one time";
  const isl::union_map forward =
      isl::manage(isl_union_map_lex_lt_union_map(schedule.copy(), schedule.copy()));
  return unless_empty(model.dependences.subtract(forward), "would not run after");
}

}  // namespace perfcast::loop
