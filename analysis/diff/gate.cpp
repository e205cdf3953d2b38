#include "analysis/diff/gate.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cpuside/cache/advice/advise.h"
#include "gpu/advice/advise.h"

namespace perfcast::analysis {
namespace {

// So that a change of exactly the limit passes, however the limit was rounded.
constexpr double rounding = 1e-12;

class GateBuilder {
 public:
  GateBuilder(const std::vector<Waiver>& waivers, bool several_machines)
      : waivers_(waivers), several_machines_(several_machines) {}

  void begin_entry(const std::string& machine, const Entry& entry) {
    machine_ = machine;
    entry_ = &entry;
    kernels_.insert(entry.kernel);
  }

  void count(const std::string& check) {
    if (!is_waived(entry_->kernel, check)) ++gate_.checks;
  }

  bool is_waived(const std::string& kernel, const std::string& check) const {
    return std::ranges::any_of(waivers_,
                               [&](const Waiver& one) { return covers(one, kernel, check); });
  }

  void fail(const std::string& check, const std::string& detail) {
    bool waived = false;
    for (const Waiver& waiver : waivers_) {
      if (!covers(waiver, entry_->kernel, check)) continue;
      waived = true;
      used_.insert(&waiver);
    }
    gate_.failures.push_back(
        {machine_, entry_->kernel, entry_->number, check,
         fmt::format("{}{}: {}: {}", entry_->name(), several_machines_ ? " on " + machine_ : "",
                     check, detail),
         waived});
  }

  void check_status(const Entry& entry) {
    if (entry.status == "skipped" || entry.status == "differs")
      fail(entry.status, entry.reason.substr(0, entry.reason.find('\n')));
    if (entry.status == "ran" && entry.sample < 1)
      fail("skipped", "only a sample of it ran; give --sample 100%");
    if (entry.untraced_lines > 0) {
      fail("untraced", fmt::format("its counts leave out {} of the program's own accesses, which "
                                   "the report lists",
                                   entry.untraced_lines));
    }
  }

  Gate finish(std::vector<std::string> problems, std::vector<std::string> notes) {
    gate_.problems = std::move(problems);
    gate_.notes = std::move(notes);
    for (const Waiver& waiver : waivers_) {
      if (used_.contains(&waiver)) continue;
      gate_.notes.push_back(fmt::format("--waive {}{}{} matches nothing: {}", waiver.kernel,
                                        waiver.check.empty() ? "" : ":", waiver.check,
                                        kernels_.contains(waiver.kernel)
                                            ? "there is no such failure"
                                            : "there is no such kernel"));
    }
    if (gate_.checks == 0 && gate_.passed())
      gate_.problems.emplace_back("nothing was checked, as everything is waived");
    return gate_;
  }

 private:
  static bool covers(const Waiver& waiver, const std::string& kernel, const std::string& check) {
    return waiver.kernel == kernel && (waiver.check.empty() || waiver.check == check);
  }

  const std::vector<Waiver>& waivers_;
  bool several_machines_;
  std::string machine_;
  const Entry* entry_ = nullptr;
  std::set<std::string> kernels_;
  std::set<const Waiver*> used_;
  Gate gate_;
};

void check_conditions(GateBuilder& builder, const Pair& pair, const Comparison& comparison) {
  if (pair.after == nullptr) {
    builder.fail("vanished", "it is not in " + comparison.after);
    return;
  }
  builder.check_status(*pair.after);
  if (pair.before == nullptr) {
    builder.fail("new", "it has no baseline in " + comparison.before);
    return;
  }
  if (pair.before->status == "skipped" && pair.after->status != "skipped")
    builder.fail("skipped", "its baseline was skipped in " + comparison.before);
  // Work that has moved into a library would look like a gain.
  for (const std::string& call : pair.after->untraced_calls) {
    if (!pair.before->untraced_calls.contains(call))
      builder.fail("untraced", "unlike its baseline, it has accesses " + call);
  }
  if (!pair.same_work_items()) {
    builder.fail("range", fmt::format("its global range went from {} to {}",
                                      work_items_text(*pair.before), work_items_text(*pair.after)));
  }
  if (!pair.same_sampling()) builder.fail("sampling", sampling_text(pair));
}

// Gives false if the metric is not one that such an entry has.
bool check_limit(GateBuilder& builder, const Pair& pair, const Limit& limit,
                 const Comparison& comparison) {
  const std::string& metric = limit.metric;
  const bool had = pair.before->figures.contains(metric);
  const bool has = pair.after->figures.contains(metric);
  if (!had && !has && (pair.after->host || is_host_metric(metric))) return false;
  if (!had || !has) {
    if ((had ? pair.after : pair.before)->status != "skipped")
      builder.fail(metric, "this metric is not in " + (had ? comparison.after : comparison.before));
    return true;
  }
  builder.count(metric);
  const double before = pair.before->figures.at(metric);
  const double after = pair.after->figures.at(metric);
  if ((limit.fall ? before - after : after - before) > before * limit.share * (1 + rounding)) {
    builder.fail(metric,
                 fmt::format("{} to {} ({}; the limit is {}{:g}%)", figure_text(metric, before),
                             figure_text(metric, after), change_text(before, after),
                             limit.fall ? "-" : "", 100 * limit.share));
  }
  return true;
}

// The total is without the kernels whose time is waived.
void check_total(GateBuilder& builder, const MachineComparison& machine, const Limit& limit,
                 const Comparison& comparison) {
  const auto entry_of = [&](const Total& total) {
    double seconds = total.transfer_seconds;
    for (const auto& [kernel, own] : total.kernel_seconds)
      seconds += builder.is_waived(kernel, limit.metric) ? 0 : own;
    return Entry{.kernel = "total", .figures = {{limit.metric, seconds}}};
  };
  const Entry before = entry_of(machine.totals->first);
  const Entry after = entry_of(machine.totals->second);
  builder.begin_entry(machine.machine, after);
  check_limit(builder, {&before, &after}, limit, comparison);
}

bool is_host_rule(const std::string& rule) {
  return std::ranges::count(cache::rules::all, rule, &report::Rule::name) > 0;
}

size_t count_waived(const Gate& gate) {
  return std::ranges::count(gate.failures, true, &Failure::waived);
}

}  // namespace

std::vector<std::string> rule_names() {
  std::vector<std::string> names;
  names.reserve(gpu::rules::all.size() + cache::rules::all.size());
  for (const report::Rule* rule : gpu::rules::all) names.emplace_back(rule->name);
  for (const report::Rule* rule : cache::rules::all) names.emplace_back(rule->name);
  return names;
}

bool Gate::passed() const { return problems.empty() && count_waived(*this) == failures.size(); }

Gate gate_on_limits(const Comparison& comparison, const std::vector<Limit>& limits,
                    const std::vector<Waiver>& waivers) {
  GateBuilder builder(waivers, comparison.machines.size() > 1);
  std::map<std::string, bool> applies;
  const auto is_time = [](const Limit& limit) { return limit.metric == "time"; };
  for (const MachineComparison& compared : comparison.machines) {
    const auto& [machine, pairs, totals] = compared;
    // Whole totals account for kernels that come and go.
    const bool by_total = totals &&
                          totals->first.launches_left_out + totals->second.launches_left_out == 0 &&
                          std::ranges::all_of(limits, is_time);
    for (const Limit& limit : limits) {
      if (totals && is_time(limit)) check_total(builder, compared, limit, comparison);
    }
    for (const Pair& pair : pairs) {
      builder.begin_entry(machine, pair.latest());
      if (pair.matched() || !by_total) {
        check_conditions(builder, pair, comparison);
      } else if (pair.after != nullptr) {
        builder.check_status(*pair.after);
      }
      if (!pair.matched()) continue;
      for (const Limit& limit : limits)
        applies[limit.metric] |= check_limit(builder, pair, limit, comparison);
    }
  }
  std::vector<std::string> problems = comparison.problems;
  for (const auto& [metric, applied] : applies) {
    if (!applied)
      problems.push_back(
          (is_host_metric(metric) ? "nothing here has the metric " : "host code has no metric ") +
          metric);
  }
  return builder.finish(problems, comparison.notes);
}

Gate gate_on_rules(const Document& document, const std::vector<std::string>& rules,
                   const std::vector<Waiver>& waivers) {
  GateBuilder builder(waivers, document.results.size() > 1);
  std::vector<std::string> problems;
  std::vector<std::string> notes;
  inspect(document, problems, notes);
  bool unadvised = false;
  for (const MachineEntries& result : document.results) {
    for (const Entry& entry : result.entries) {
      builder.begin_entry(result.machine, entry);
      builder.check_status(entry);
      unadvised |= !entry.advised && entry.status != "skipped";
      for (const std::string& rule : rules) {
        if (entry.advised && is_host_rule(rule) == entry.host) builder.count(rule);
      }
      for (const Advice& advice : entry.advice) {
        if (std::ranges::count(rules, advice.rule) > 0)
          builder.fail(advice.rule, fmt::format("{}: {}", advice.place(), advice.message));
      }
    }
  }
  // With `all` there are rules of both kinds, of which one will do.
  for (const std::string& rule : rules) {
    if (rules.size() == rule_names().size() || !problems.empty()) break;
    if (std::ranges::count(document.results[0].entries, is_host_rule(rule), &Entry::host) == 0) {
      problems.push_back(fmt::format("{} is a rule for {}, and there is none", rule,
                                     is_host_rule(rule) ? "host code" : "a kernel"));
    }
  }
  if (unadvised)
    problems.emplace_back(
        "--count checks no rules, so --fail-on cannot be used with it; leave it out");
  return builder.finish(problems, notes);
}

std::vector<std::string> gate_lines(const Gate& gate) {
  std::vector<std::string> lines;
  lines.reserve(gate.notes.size() + gate.failures.size() + gate.problems.size() + 1);
  for (const std::string& note : gate.notes) lines.push_back("note: " + note);
  for (const bool waived : {true, false}) {
    for (const Failure& failure : gate.failures) {
      if (failure.waived == waived)
        lines.push_back((waived ? "waived: " : "failed: ") + failure.message);
    }
  }
  for (const std::string& problem : gate.problems) lines.push_back("failed: " + problem);
  const size_t waived = count_waived(gate);
  lines.push_back(fmt::format("the gate {} (checks: {}, failures: {}, waived: {})",
                              gate.passed() ? "passed" : "failed", gate.checks,
                              gate.failures.size() - waived + gate.problems.size(), waived));
  return lines;
}

}  // namespace perfcast::analysis
