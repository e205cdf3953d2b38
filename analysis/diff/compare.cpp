#include "analysis/diff/compare.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <set>
#include <utility>

namespace perfcast::analysis {
namespace {

// A share is rounded to whole work-groups, so it moves a little with the local size.
constexpr double sample_slack = 0.1;

// From 0 to 1, and alike for a rise and the fall that undoes it.
double size_of_change(const Pair& pair, const std::string& metric) {
  if (!pair.before->figures.contains(metric) || !pair.after->figures.contains(metric)) return 0;
  const double before = pair.before->figures.at(metric);
  const double after = pair.after->figures.at(metric);
  return before == after ? 0 : std::abs(after - before) / std::max(before, after);
}

// The greatest first; equal ones keep their order.
template <class T, class Size>
std::vector<T> ranked(std::vector<T> items, Size size) {
  std::multimap<double, T, std::greater<>> by_size;
  for (T& item : items) {
    const double key = size(item);
    by_size.emplace(key, std::move(item));
  }
  items.clear();
  for (auto& [key, item] : by_size) items.push_back(std::move(item));
  return items;
}

// An edit moves lines, so advice that only moved is the same advice.
void compare_advice(Pair& pair) {
  pair.appeared.clear();
  if (!pair.before->advised || !pair.after->advised) return;
  pair.went_away = pair.before->advice;
  pair.appeared = pair.after->advice;
  for (const bool same_line : {true, false}) {
    for (const Advice& advice : std::exchange(pair.appeared, {})) {
      const auto old = std::ranges::find_if(pair.went_away, [&](const Advice& other) {
        return other.rule == advice.rule && other.buffer == advice.buffer &&
               (!same_line || other.line == advice.line);
      });
      if (old == pair.went_away.end()) {
        pair.appeared.push_back(advice);
      } else {
        pair.went_away.erase(old);
      }
    }
  }
}

std::vector<Pair> match(const MachineEntries& before, const MachineEntries& after) {
  std::vector<Pair> pairs;
  pairs.reserve(after.entries.size());
  for (const Entry& entry : after.entries)
    pairs.push_back({.after = &entry, .appeared = entry.advice});
  std::set<const Entry*> taken;
  for (const int strictness : {2, 1, 0}) {
    const auto key = [&](const Entry& entry) {
      return fmt::format("{} {} {} {}", entry.host, strictness > 0 ? work_items_text(entry) : "",
                         strictness > 1 ? entry.local_size : std::vector<uint64_t>(), entry.kernel);
    };
    std::map<std::string, std::deque<const Entry*>> waiting;
    for (const Entry& entry : before.entries) {
      if (!taken.contains(&entry)) waiting[key(entry)].push_back(&entry);
    }
    for (Pair& pair : pairs) {
      std::deque<const Entry*>& queue = waiting[key(*pair.after)];
      if (pair.before != nullptr || queue.empty()) continue;
      pair.before = queue.front();
      queue.pop_front();
      taken.insert(pair.before);
      compare_advice(pair);
    }
  }
  for (const Entry& entry : before.entries) {
    if (!taken.contains(&entry)) pairs.push_back({.before = &entry});
  }
  return ranked(std::move(pairs), [](const Pair& pair) {
    if (!pair.matched()) return 1.0;
    const std::vector<std::string> metrics = changed(pair, short_metrics());
    return metrics.empty() ? 0 : size_of_change(pair, metrics[0]);
  });
}

std::string machine_name(const MachineEntries& result) {
  return result.machine.empty() ? "none (counts only)" : result.machine;
}

void add_once(std::vector<std::string>& list, const std::string& text) {
  if (std::ranges::count(list, text) == 0) list.push_back(text);
}

void add_machine(Comparison& comparison, const MachineEntries& before,
                 const MachineEntries& after) {
  const auto differs = [&](const std::string& what, const std::string& a, const std::string& b) {
    if (a == b) return;
    add_once(comparison.problems,
             fmt::format("the results were made with different settings ({}: {} in {}, {} in {})",
                         what, a, comparison.before, b, comparison.after));
  };
  differs("machine", machine_name(before), machine_name(after));
  for (const auto& [name, value] : before.settings) {
    const bool implied = before.machine != after.machine && name.starts_with("machine.");
    if (!implied && after.settings.contains(name)) differs(name, value, after.settings.at(name));
  }
  comparison.machines.push_back({after.machine, match(before, after)});
  if (before.total && after.total && before.total->seconds > 0 && after.total->seconds > 0)
    comparison.machines.back().totals.emplace(*before.total, *after.total);
}

}  // namespace

bool Pair::same_work_items() const { return work_items_text(*before) == work_items_text(*after); }

bool Pair::same_sampling() const {
  const auto [least, most] = std::minmax(before->sample, after->sample);
  return least == most || (most < 1 && before->local_size != after->local_size &&
                           most - least <= sample_slack * most);
}

std::string work_items_text(const Entry& entry) {
  std::string size = fmt::format("{}", fmt::join(entry.global_size, "x"));
  if (std::ranges::all_of(entry.global_offset, [](uint64_t at) { return at == 0; })) return size;
  return fmt::format("{} at {}", size, fmt::join(entry.global_offset, ","));
}

std::string sampling_text(const Pair& pair) {
  return fmt::format("{:.3g}% of the work-groups were simulated before, and {:.3g}% after",
                     100 * pair.before->sample, 100 * pair.after->sample);
}

std::vector<std::string> changed(const Pair& pair, const std::vector<std::string>& metrics) {
  std::vector<std::string> found = metrics;
  const auto size = [&](const std::string& metric) { return size_of_change(pair, metric); };
  std::erase_if(found, [&](const std::string& metric) { return size(metric) == 0; });
  return ranked(std::move(found), size);
}

void inspect(const Document& document, std::vector<std::string>& problems,
             std::vector<std::string>& notes) {
  for (const MachineEntries& result : document.results) {
    if (result.entries.empty()) add_once(problems, document.name + " has no launches");
    for (const Entry& entry : result.entries) {
      const auto none = [&](const char* count) {
        return entry.figures.contains(count) && entry.figures.at(count) == 0;
      };
      if (entry.host && none("loads") && none("stores"))
        add_once(problems, document.name + " has host code, of which no access was traced");
      if (entry.untraced > 0) {
        add_once(notes, fmt::format("{} leaves out host code that was not traced (it lists {})",
                                    document.name, entry.untraced));
      }
    }
    for (const std::string& damage : result.damage)
      add_once(problems, fmt::format("{} comes from a damaged or incomplete input: {}",
                                     document.name, damage));
    if (!result.left_out.empty()) {
      add_once(notes, fmt::format("{} leaves out kernels that the app ran: {}", document.name,
                                  fmt::join(result.left_out, ", ")));
    }
    if (std::ranges::any_of(result.entries, [](const Entry& entry) { return entry.sample < 1; }))
      add_once(notes, document.name + " is estimated from a sample of the work-groups");
  }
}

Comparison compare(const Document& before, const Document& after) {
  Comparison comparison{.before = before.name, .after = after.name};
  inspect(before, comparison.problems, comparison.notes);
  inspect(after, comparison.problems, comparison.notes);
  if (before.results.size() == 1 && after.results.size() == 1) {
    add_machine(comparison, before.results[0], after.results[0]);
    return comparison;
  }
  const auto only_in = [&](const Document& document, const MachineEntries& result) {
    comparison.problems.push_back(
        fmt::format("the machine {} is only in {}", machine_name(result), document.name));
  };
  std::set<const MachineEntries*> taken;
  for (const MachineEntries& result : after.results) {
    const auto old = std::ranges::find_if(before.results, [&](const MachineEntries& other) {
      return other.machine == result.machine && !taken.contains(&other);
    });
    if (old == before.results.end()) {
      only_in(after, result);
    } else {
      taken.insert(&*old);
      add_machine(comparison, *old, result);
    }
  }
  for (const MachineEntries& result : before.results) {
    if (!taken.contains(&result)) only_in(before, result);
  }
  return comparison;
}

}  // namespace perfcast::analysis
