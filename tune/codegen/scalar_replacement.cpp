#include "tune/codegen/scalar_replacement.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace perfcast::tune {
namespace {

// The accesses in the loop's body that have the same text.
struct Element {
  size_t variable = 0;
  std::optional<std::vector<Linear>> subscripts;
  std::string text;
  std::set<const Scop::Access*> sources;
  unsigned uses = 0;
  bool read = false;
  bool written = false;
  bool certain = false;  // some access of it always happens
  bool may_skip_write = false;
  std::string name;
};

class Promoter {
 public:
  Promoter(const InnerLoop& loop, CWriter& writer) : loop_(loop), writer_(writer) {
    for (const Instance& instance : loop.body) {
      std::vector<size_t>& own = element_of_.emplace_back();
      for (size_t a = 0; a < instance.statement->accesses.size(); ++a)
        own.push_back(note(instance, a));
    }
  }

  Promoted run() {
    Promoted result;
    std::vector<std::string> stores;
    for (Element& element : elements_) {
      const bool invariant = is_invariant(element);
      if (!is_profitable(element, invariant) || !is_unaliased(element)) continue;
      const NestVariable& variable = writer_.scop.nest.variables[element.variable];
      element.name = writer_.fresh(prefix_for(variable.name));
      (invariant ? result.before : result.body)
          .push_back(fmt::format("{}{} {} = {};", element.written ? "" : "const ", variable.type,
                                 element.name, element.read ? element.text : "0"));
      result.needs_iteration |=
          invariant && (variable.rank > 0 || variable.may_alias || element.written);
      if (element.written)
        (invariant ? result.after : stores).push_back(element.text + " = " + element.name + ";");
    }
    for (size_t i = 0; i < loop_.body.size(); ++i) {
      result.body.push_back(writer_.statement(
          loop_.body[i], [&](size_t access) { return elements_[element_of_[i][access]].name; }));
    }
    result.body.insert(result.body.end(), stores.begin(), stores.end());
    for (const Element& element : elements_) writer_.release(element.name);
    return result;
  }

 private:
  size_t note(const Instance& instance, size_t a) {
    const NestAccess& access = instance.statement->source->accesses[a];
    const std::string text = writer_.access(instance, a);
    auto element = std::ranges::find(elements_, text, &Element::text);
    if (element == elements_.end())
      element = elements_.insert(element, {access.variable, writer_.subscripts(instance, a), text});
    element->sources.insert(&instance.statement->accesses[a]);
    ++element->uses;
    element->read |= access.reads;
    element->written |= access.writes;
    element->certain |= !access.conditional;
    element->may_skip_write |= access.writes && access.conditional;
    return element - elements_.begin();
  }

  bool is_invariant(const Element& element) const {
    return element.subscripts && std::ranges::none_of(*element.subscripts, [&](const Linear& one) {
             return base::has_word(one.text(), loop_.counter);
           });
  }

  bool is_profitable(const Element& element, bool invariant) const {
    const NestVariable& variable = writer_.scop.nest.variables[element.variable];
    // Other threads could change even a local scalar, for all that the compiler knows.
    const bool in_memory = variable.rank > 0 || !variable.address.empty() || loop_.in_threads;
    return element.subscripts && element.certain && !element.may_skip_write && in_memory &&
           (invariant || element.uses > 1);
  }

  // No other access touches it: in the whole loop if it is invariant, else in one iteration.
  bool is_unaliased(const Element& element) {
    return std::ranges::all_of(elements_, [&](const Element& other) {
      if (&other == &element || other.variable != element.variable ||
          (!element.written && !other.written))
        return true;
      for (size_t i = 0; other.subscripts && i < other.subscripts->size(); ++i) {
        const Linear gap = (*element.subscripts)[i] - (*other.subscripts)[i];
        if (gap.value().value_or(0) != 0) return true;
      }
      return std::ranges::all_of(element.sources, [&](const Scop::Access* ours) {
        return std::ranges::all_of(other.sources,
                                   [&](auto* theirs) { return disjoint(ours, theirs); });
      });
    });
  }

  bool disjoint(const Scop::Access* first, const Scop::Access* second) {
    if (first == second) return false;
    const auto [entry, added] = disjoint_.try_emplace(std::minmax(first, second));
    if (added) {
      const isl::union_map instances = loop_.outer_iterations.reverse();
      entry->second = instances.apply_range(first->relation)
                          .is_disjoint(instances.apply_range(second->relation));
    }
    return entry->second;
  }

  const InnerLoop& loop_;
  CWriter& writer_;
  std::vector<Element> elements_;
  std::vector<std::vector<size_t>> element_of_;  // by instance and access
  std::map<std::pair<const Scop::Access*, const Scop::Access*>, bool> disjoint_;
};

}  // namespace

Promoted promote(const InnerLoop& loop, CWriter& writer) { return Promoter(loop, writer).run(); }

}  // namespace perfcast::tune
