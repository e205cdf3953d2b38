// Subscripts and loop bounds, as sums of products.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace perfcast::cache {

// A product of names, sorted. Loop counters are i0, i1, ..., and loop invariants are p0, p1, ...
using Monomial = std::vector<std::string>;
using Polynomial = std::map<Monomial, int64_t>;  // no coefficient is 0

inline bool is_counter(const std::string& name) { return name[0] == 'i'; }

// Empty if the value is unknown, and so could be any integer.
using Symbolic = std::optional<Polynomial>;

Polynomial constant(int64_t value);
// left + factor * right
Symbolic sum(Symbolic left, const Symbolic& right, int64_t factor = 1);
// Unknown if it multiplies two counters.
Symbolic product(const Symbolic& left, const Symbolic& right);
// Whether it is known and involves no counter.
bool is_invariant(const Symbolic& value);

}  // namespace perfcast::cache
