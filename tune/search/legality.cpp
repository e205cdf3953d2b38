#include "tune/search/legality.h"

#include <fmt/format.h>

namespace perfcast::tune {
namespace {

using Violation = std::optional<std::string>;

Violation unless_empty(const isl::union_map& pairs, const char* what) {
  if (pairs.is_empty()) return std::nullopt;
  const isl::map one = pairs.map_list().at(0);
  return fmt::format("{} {} {}, on which it depends", one.range_tuple_id().name(), what,
                     one.domain_tuple_id().name());
}

// `left` holds the dependences that no outer loop is known to carry. A tile's index is monotonic in
// its row, so it is enough to check the rows.
Violation check(const LoopPlan& plan, const Scop& scop, isl::union_map left, const Loop* outer) {
  if (plan.children.empty()) return unless_empty(left, "has no order with");
  if (!plan.loop) {
    for (const LoopPlan& child : plan.children) {
      const isl::union_set own = scop.domain(child.statements);
      const isl::union_map into = left.intersect_range(own);
      if (Violation violation = unless_empty(into.subtract_domain(own), "would run before"))
        return violation;
      if (Violation violation = check(child, scop, into, nullptr)) return violation;
      left = left.subtract_domain(own.universe());
    }
    return std::nullopt;
  }
  const Loop& loop = *plan.loop;
  const auto backward = [&](const Vector& row, const char* what) {
    const isl::multi_union_pw_aff time = scop.function(row, plan.statements);
    return unless_empty(
        isl::manage(isl_union_map_lex_gt_at_multi_union_pw_aff(left.copy(), time.copy())), what);
  };
  const bool wave = loop.role == Loop::Role::wavefront;
  // Along a dependence neither tile index decreases, so within one wavefront both are constant.
  const bool in_wave = outer != nullptr && outer->role == Loop::Role::wavefront &&
                       loop.role == Loop::Role::tile && outer->row == loop.row &&
                       outer->step == loop.step;
  Violation violation = backward(loop.row, "would run before");
  if (!violation && wave) violation = backward(loop.second, "would run before");
  if (!violation && (loop.parallel || loop.simd) && !in_wave)
    violation = backward(negated(loop.row), "would run beside");
  if (violation) return violation;
  if (loop.role == Loop::Role::jam || (!wave && loop.step == 1))
    left = left.eq_at(isl::multi_union_pw_aff(scop.function(loop.row, plan.statements)));
  return check(plan.children[0], scop, left, &loop);
}

}  // namespace

Violation violation_of(const LoopPlan& plan, const Scop& scop) {
  return check(plan, scop, scop.dependences, nullptr);
}

Violation violation_of(const isl::union_map& schedule, const Scop& scop) {
  const isl::union_set instances =
      scop.domain(scop.space.all_statements()).intersect_params(scop.context);
  if (!instances.is_subset(schedule.domain()) ||
      !schedule.intersect_domain(instances).is_single_valued())
    return "it does not schedule every statement instance exactly once";
  const isl::union_map forward =
      isl::manage(isl_union_map_lex_lt_union_map(schedule.copy(), schedule.copy()));
  return unless_empty(scop.dependences.subtract(forward), "would not run after");
}

}  // namespace perfcast::tune
