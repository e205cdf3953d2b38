#include "cpuside/cache/rewrite/polynomial.h"

#include <algorithm>
#include <iterator>

namespace perfcast::cache {

Polynomial constant(int64_t value) { return value != 0 ? Polynomial{{{}, value}} : Polynomial(); }

Symbolic sum(Symbolic left, const Symbolic& right, int64_t factor) {
  if (!left || !right) return std::nullopt;
  for (const auto& [names, coefficient] : *right) {
    int64_t term = 0;
    int64_t& total = (*left)[names];
    if (__builtin_mul_overflow(coefficient, factor, &term) ||
        __builtin_add_overflow(total, term, &total))
      return std::nullopt;
    if (total == 0) left->erase(names);
  }
  return left;
}

Symbolic product(const Symbolic& left, const Symbolic& right) {
  if (!left || !right || left->size() * right->size() > 64) return std::nullopt;
  Symbolic result = Polynomial();
  for (const auto& [first, factor] : *left) {
    for (const auto& [second, coefficient] : *right) {
      Monomial names;
      std::ranges::merge(first, second, std::back_inserter(names));
      if (std::ranges::count_if(names, is_counter) > 1) return std::nullopt;
      result = sum(result, Polynomial{{names, coefficient}}, factor);
    }
  }
  return result;
}

bool is_invariant(const Symbolic& value) {
  return value && std::ranges::none_of(*value, [](const auto& term) {
           return std::ranges::any_of(term.first, is_counter);
         });
}

}  // namespace perfcast::cache
