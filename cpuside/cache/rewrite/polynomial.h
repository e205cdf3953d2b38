// Subscripts and loop bounds, as sums of products.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace perfcast::rewriter {

// Sorted names. A counter's begins with `i`, and that of a value that the loop leaves alone with
// `p`.
using Monomial = std::vector<std::string>;
using Polynomial = std::map<Monomial, int64_t>;  // no coefficient is 0

inline bool is_counter(const std::string& name) { return name[0] == 'i'; }

// None stands for any integer.
using Value = std::optional<Polynomial>;

Polynomial constant(int64_t value);
// left + factor * right
Value sum(Value left, const Value& right, int64_t factor = 1);
// None if it multiplies two counters.
Value product(const Value& left, const Value& right);
// It is known, and has no counter.
bool is_invariant(const Value& value);

}  // namespace perfcast::rewriter
