// For each pair of effects on one array, isl is asked whether two iterations, x and y, can reach
// one element in an order that the change would reverse.

#include "cpuside/cache/rewrite/dependences.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <span>

#include "base/isl_context.h"
#include "cpuside/cache/rewrite/loop_effects.h"
#include "trace/host/sites.h"

namespace perfcast::cache {
namespace {

using trace::HostLoop;

constexpr uint32_t any_order =
    HostLoop::parallel | HostLoop::can_be_innermost | HostLoop::permutable;
// Beyond these nothing is proved, so that no loop holds up a build.
constexpr size_t max_queries = 600;
constexpr unsigned long max_operations = 500'000;

class DependenceTest {
 public:
  explicit DependenceTest(bool disjoint_rows) : disjoint_rows_(disjoint_rows) {}

  // Returns the bits of `wanted` that no dependence between these two effects forbids.
  uint32_t allowed(const Effect& x, const Effect& y, uint32_t wanted) {
    size_t common = 0;
    while (common < std::min(x.loops.size(), y.loops.size()) &&
           x.loops[common].counter == y.loops[common].counter)
      ++common;
    const bool in_header = x.in_header || y.in_header;
    if (!in_header && same_iteration(x, y, common)) return wanted;
    names_.clear();
    facts_.clear();
    for (const auto& [effect, side] : {std::pair(&x, 'x'), std::pair(&y, 'y')}) {
      for (const CountedLoop& loop : effect->loops) {
        names_.insert(side + loop.counter);
        for (const Polynomial& bound : loop.bounds) {
          if (const auto text = affine(bound, side)) facts_.push_back(*text + " >= 0");
        }
      }
    }
    for (size_t i = 0; i < std::min(x.place.subscripts.size(), y.place.subscripts.size()); ++i) {
      const auto& first = x.place.subscripts[i];
      const auto& second = y.place.subscripts[i];
      if (first && second) equate(*first, *second);
    }
    if (in_header) return is_impossible("true") ? wanted : 0;

    // Whether y comes after x in each loop, and whether before.
    std::vector<std::string> after;
    std::vector<std::string> before;
    for (size_t i = 0; i < common; ++i) {
      (x.loops[i].ascends ? after : before)
          .push_back(fmt::format("y{0} > x{0}", x.loops[i].counter));
      (x.loops[i].ascends ? before : after)
          .push_back(fmt::format("y{0} < x{0}", x.loops[i].counter));
    }
    const auto inside = [&](const std::vector<std::string>& order) {
      std::string text = "false";
      for (size_t i = common; i-- > 1;)
        text = fmt::format("({0} or (y{1} = x{1} and {2}))", order[i], x.loops[i].counter, text);
      return text;
    };
    const auto forbid = [&](uint32_t bit, const std::string& condition) {
      if ((wanted & bit) != 0 && !is_impossible(condition)) wanted &= ~bit;
    };
    forbid(HostLoop::parallel, after[0] + " or " + before[0]);
    if (common == 1) return wanted;
    forbid(HostLoop::can_be_innermost, fmt::format("({} and {}) or ({} and {})", after[0],
                                                   inside(before), before[0], inside(after)));
    forbid(HostLoop::permutable,
           fmt::format("({}) and ({})", fmt::join(after, " or "), fmt::join(before, " or ")));
    return wanted;
  }

 private:
  // The usual case, as in a[i][j] += x, needs no query.
  static bool same_iteration(const Effect& x, const Effect& y, size_t common) {
    return std::ranges::all_of(std::span(x.loops).first(common), [&](const CountedLoop& loop) {
      const Polynomial counter{{{loop.counter}, 1}};
      for (size_t i = 0; i < std::min(x.place.subscripts.size(), y.place.subscripts.size()); ++i) {
        if (x.place.subscripts[i] == counter && y.place.subscripts[i] == counter) return true;
      }
      return false;
    });
  }

  std::optional<std::string> affine(const Polynomial& polynomial, char side) {
    std::string text = "0";
    for (const auto& [names, coefficient] : polynomial) {
      text += fmt::format(" {} {}", coefficient < 0 ? '-' : '+',
                          fmt::to_string(coefficient).substr(coefficient < 0 ? 1 : 0));
      if (names.empty()) continue;
      if (is_counter(names[0]) && names.size() > 1) return std::nullopt;
      const std::string name =
          is_counter(names[0]) ? side + names[0] : fmt::to_string(fmt::join(names, "_"));
      text += '*' + *names_.insert(name).first;
    }
    return text;
  }

  // i * n + j equals i' * n + j' only with i = i' and j = j', provided that j - j' stays within n.
  void equate(const Polynomial& x, const Polynomial& y) {
    std::set<std::pair<size_t, Monomial>> strides{{0, {}}};
    for (const Polynomial* subscript : {&x, &y}) {
      for (const auto& [names, coefficient] : *subscript) {
        if (names.empty() || !is_counter(names[0])) continue;
        // A product has one counter at most, and it sorts first.
        strides.emplace(names.size() - 1, Monomial(names.begin() + 1, names.end()));
        if (disjoint_rows_ && x == y) facts_.push_back(fmt::format("x{0} = y{0}", names[0]));
      }
    }
    const auto quotient = [](const Monomial& names, const Monomial& stride) {
      Monomial rest;
      std::ranges::set_difference(names, stride, std::back_inserter(rest));
      return rest;
    };
    for (auto stride = strides.begin(); stride != strides.end(); ++stride) {
      const auto next = std::next(stride);
      const bool last = next == strides.end();
      if (!last && !std::ranges::includes(next->second, stride->second)) return;
      const auto part = [&](const Polynomial& subscript, char side) {
        Polynomial own;
        for (const auto& [names, coefficient] : subscript) {
          if (std::ranges::includes(names, stride->second) &&
              (last || !std::ranges::includes(names, next->second)))
            own[quotient(names, stride->second)] = coefficient;
        }
        return affine(own, side);
      };
      const auto first = part(x, 'x');
      const auto second = part(y, 'y');
      const auto length = last ? "" : affine({{quotient(next->second, stride->second), 1}}, 'x');
      if (!first || !second || !length ||
          (!last && !is_impossible(fmt::format("{0} >= {1} + {2} or {1} >= {0} + {2}", *first,
                                               *second, *length))))
        return;
      facts_.push_back(*first + " = " + *second);
    }
  }

  bool is_impossible(const std::string& condition) {
    if (++queries_ > max_queries) return false;
    const std::string text = fmt::format(
        "{{ [{}] : {} and ({}) }}", fmt::join(names_, ", "),
        facts_.empty() ? "true" : fmt::to_string(fmt::join(facts_, " and ")), condition);
    context_.allow(max_operations);
    const std::unique_ptr<isl_set, decltype(&isl_set_free)> cases(
        isl_set_read_from_str(context_.get().get(), text.c_str()), isl_set_free);
    return isl_set_is_empty(cases.get()) == isl_bool_true;
  }

  base::IslContext context_;
  bool disjoint_rows_;
  size_t queries_ = 0;
  std::set<std::string> names_;
  std::vector<std::string> facts_;
};

uint32_t prove(const LoopEffects& loop, bool disjoint_rows) {
  std::map<std::string, std::vector<const Effect*>> arrays;
  std::set<std::string> seen;
  for (const Effect& effect : loop.effects) {
    std::string key = fmt::format("{} {} {} {} {}", effect.place.array, effect.writes,
                                  effect.reduction ? int{*effect.reduction} : -1, effect.in_header,
                                  effect.loops.empty() ? "" : effect.loops.back().counter);
    for (const auto& subscript : effect.place.subscripts)
      key += subscript ? fmt::format("{}", *subscript) : "?";
    if (seen.insert(key).second) arrays[effect.place.array].push_back(&effect);
  }
  DependenceTest test(disjoint_rows);
  // With statements between the loops, only a loop that carries nothing can be split around them.
  uint32_t legality = loop.perfect ? any_order : HostLoop::parallel;
  bool via_row_pointer = false;
  for (const auto& [array, effects] : arrays) {
    for (const Effect* write : effects) {
      if (!write->writes) continue;
      via_row_pointer = via_row_pointer || write->place.via_row_pointer;
      for (const Effect* other : effects) {
        if ((other->writes && other < write) ||
            (write->reduction && write->reduction == other->reduction))
          continue;
        legality = test.allowed(*write, *other, legality);
        if (legality == 0) return 0;
      }
    }
  }
  return legality | (loop.perfect ? HostLoop::perfect : 0) |
         (disjoint_rows || via_row_pointer ? HostLoop::needs_disjoint_rows : 0);
}

}  // namespace

uint32_t legality_of(const clang::ForStmt& loop, const clang::ASTContext& context) {
  const std::optional<LoopEffects> effects = effects_of(loop, context);
  if (!effects) return 0;
  const uint32_t proved = prove(*effects, false);
  if ((proved & (effects->perfect ? HostLoop::permutable : HostLoop::parallel)) != 0) return proved;
  const uint32_t assumed = prove(*effects, true);
  return (assumed & any_order & ~proved) != 0 ? assumed : proved;
}

}  // namespace perfcast::cache
