// To tell whether two stores have the same value, or whether uninitialised memory changes the
// outputs, the work-groups in question run once more.

#include "sched/checks/diagnose.h"

#include <algorithm>
#include <deque>
#include <ranges>

#include "base/thread_team.h"
#include "sched/checks/finder.h"

namespace perfcast::sched {
namespace {

using Kind = Hazard::Kind;
using Survey = CheckedSource::Survey;

// Of a sampled launch, no further group is begun after about so many accesses.
constexpr uint64_t sample_budget = 30'000'000;
// Values are compared in a race's own groups and in the first few, for so many steps of one lane.
constexpr size_t groups_for_values = 16;
constexpr uint64_t most_steps = 100'000;
// Of a loop whose bound may be uninitialised.
constexpr uint64_t most_iterations = 1 << 20;

class Diagnosis {
 public:
  Diagnosis(const CheckScope& scope, const Survey& survey) : scope_(scope), survey_(survey) {}

  // Without cells, for local memory and barriers.
  Hazards find(trace::AccessSource& source, const std::set<uint64_t>& cells,
               const std::set<uint64_t>& chosen, unsigned threads) const {
    const std::vector<uint64_t> groups = groups_to_run(chosen);
    base::ThreadTeam team(
        source.parallel() && cells.empty() ? std::min<size_t>(threads, groups.size()) : 1);
    start(source, cells, team.size());
    std::deque<HazardFinder> finders;
    for (unsigned i = 0; i < team.size(); ++i) finders.emplace_back(scope_, cells);
    // In this order a group may wait for ever for a later one.
    uint64_t records_left = scope_.steered ? 2 * survey_.records + sample_budget : UINT64_MAX;
    team.for_each(groups.size(), [&](size_t i, unsigned thread) {
      HazardFinder& finder = finders[thread];
      const bool observed = chosen.contains(groups[i]);
      const std::unique_ptr<trace::GroupCursor> cursor = source.open(groups[i]);
      const std::vector<uint32_t> quotas(scope_.layout.lanes(groups[i]), quota_);
      finder.begin(groups[i]);
      for (bool finished = false; !finished;) {
        if (records_left == 0) return;
        const trace::Chunk chunk = cursor->advance(quotas, thread);
        if (observed) finder.observe(chunk, nullptr);
        finished = chunk.all_finished();
        for (size_t lane = 0; scope_.steered && lane < quotas.size(); ++lane)
          records_left -= std::min<uint64_t>(records_left, chunk.count(lane));
      }
      finder.end();
    });
    Hazards all;
    for (const HazardFinder& finder : finders) {
      for (const auto& [key, hazard] : finder.hazards.found) all.add(hazard);
    }
    return all;
  }

  // Drops each race between two stores that turn out to store one value.
  void compare_values(Hazards& hazards, const CheckedSource::SourceMaker& with_data,
                      const std::set<uint64_t>& cells) const {
    std::set<uint64_t> chosen;
    for (const auto& [key, hazard] : hazards.found) {
      if (is_of_stores(hazard)) chosen.insert({hazard.parties[0].group, hazard.parties[1].group});
    }
    if (chosen.empty()) return;
    Hazards compared;
    trace::AccessSource* source = with_data ? with_data() : nullptr;
    if (source != nullptr) {
      std::vector<uint64_t> groups(chosen.begin(), chosen.end());
      for (const uint64_t group : survey_.groups | std::views::take(groups_for_values)) {
        if (!chosen.contains(group)) groups.push_back(group);
      }
      compared = step_through(*source, cells, scope_.steered ? groups_to_run(chosen) : groups);
    }
    for (auto entry = hazards.found.begin(); entry != hazards.found.end();) {
      const auto differing = compared.found.find(entry->first);
      if (differing != compared.found.end() && is_of_stores(entry->second))
        entry->second = differing->second;
      const bool harmless =
          is_of_stores(entry->second) && differing == compared.found.end() &&
          (compared.same_values.contains(entry->first) || (source == nullptr && !cells.empty()));
      entry = harmless ? hazards.found.erase(entry) : std::next(entry);
    }
  }

  // Drops the reads of uninitialised memory if what that held changes no output.
  // Kernels often read their padding, and ignore it.
  void try_other_contents(Hazards& hazards, const CheckedSource::SourceMaker& with_data) const {
    const auto is_read = [](const auto& entry) { return entry.second.kind == Kind::uninitialised; };
    std::set<uint64_t> chosen;
    for (const auto& entry : hazards.found) {
      if (is_read(entry)) chosen.insert(entry.second.parties[1].group);
    }
    if (chosen.empty()) return;
    trace::AccessSource* source = with_data ? with_data() : nullptr;
    if (source == nullptr) return;
    for (const auto& [hash, group] : survey_.group_by_hash) {
      if (survey_.group_by_hash.size() <= groups_for_values) chosen.insert(group);
    }
    chosen.insert({survey_.groups.front(), survey_.groups.back()});
    const std::vector<uint64_t> groups = groups_to_run(chosen);
    uint64_t budget = 2 * survey_.records + sample_budget;
    const std::optional<uint64_t> usual = effects_of(*source, groups, 0, budget);
    // A large number as an integer and as a float; then -1, or not a number.
    const bool same =
        usual && std::ranges::all_of(std::array<uint8_t, 2>{0x4b, 0xff}, [&](uint8_t byte) {
          uint64_t records = budget;
          return effects_of(*source, groups, byte, records) == usual;
        });
    source->fill_local(0);
    if (same) std::erase_if(hazards.found, is_read);
  }

 private:
  // A hash of what the groups write to global memory. None if that is
  // not known, or takes more than so many records; else `records` becomes a bound for another run.
  std::optional<uint64_t> effects_of(trace::AccessSource& source, std::span<const uint64_t> groups,
                                     uint8_t local_byte, uint64_t& records) const {
    source.fill_local(local_byte);
    source.limit_loops(most_iterations);
    source.start(1, quota_);
    uint64_t sum = 0;
    uint64_t made = 0;
    for (const uint64_t group : groups) {
      const std::unique_ptr<trace::GroupCursor> cursor = source.open(group);
      const std::vector<uint32_t> quotas(scope_.layout.lanes(group), quota_);
      std::set<std::tuple<uint32_t, int64_t, uint32_t>> written;
      for (bool finished = false; !finished;) {
        const trace::Chunk chunk = cursor->advance(quotas, 0);
        for (size_t lane = 0; lane < quotas.size(); ++lane) {
          made += chunk.count(lane);
          for (uint32_t row = 0; row < chunk.count(lane); ++row) {
            const trace::Record record = chunk.records[row * chunk.pitch + lane];
            if (!scope_.kernel.sites[trace::site_of(record)].writes()) continue;
            const Target target = target_of(record, scope_.kernel, scope_.layout);
            const trace::Space space = scope_.kernel.regions[target.region].space;
            if (space == trace::Space::image || !target.in_bounds) return std::nullopt;
            if (space == trace::Space::global)
              written.emplace(target.region, target.offset, target.size);
          }
        }
        if (made > records) return std::nullopt;
        finished = chunk.all_finished();
      }
      for (const auto& [region, offset, size] : written) {
        const auto* content = reinterpret_cast<const char*>(cursor->content_of(region));
        if (content == nullptr) return std::nullopt;
        sum = sum * 31 + offset + std::hash<std::string_view>()({content + offset, size});
      }
    }
    records = 2 * made;
    return sum;
  }

  bool is_of_stores(const Hazard& hazard) const {
    return hazard.kind == Kind::race && std::ranges::all_of(hazard.parties, [&](const auto& party) {
             return scope_.kernel.sites[party.site].op == trace::Op::store;
           });
  }

  std::vector<uint64_t> groups_to_run(const std::set<uint64_t>& chosen) const {
    if (!scope_.steered) return {chosen.begin(), chosen.end()};
    return {survey_.groups.begin(), std::ranges::upper_bound(survey_.groups, *chosen.rbegin())};
  }

  // A loop that is cut may be the one that fills local memory.
  void start(trace::AccessSource& source, const std::set<uint64_t>& cells, unsigned threads) const {
    source.limit_loops(cells.empty() ? UINT64_MAX : survey_.loop_limit);
    source.start(threads, quota_);
  }

  Hazards step_through(trace::AccessSource& source, const std::set<uint64_t>& cells,
                       std::span<const uint64_t> groups) const {
    start(source, cells, 1);
    HazardFinder finder(scope_, cells);
    uint64_t steps = 0;
    for (const uint64_t group : groups) {
      const std::unique_ptr<trace::GroupCursor> cursor = source.open(group);
      std::vector<uint32_t> quotas(scope_.layout.lanes(group));
      finder.begin(group);
      bool finished = false;
      for (size_t lane = 0; !finished && ++steps < most_steps; lane = (lane + 1) % quotas.size()) {
        quotas[lane] = 1;
        const trace::Chunk chunk = cursor->advance(quotas, 0);
        quotas[lane] = 0;
        finder.observe(chunk, cursor.get());
        finished = chunk.all_finished();
      }
      if (!finished) break;
    }
    return std::move(finder.hazards);
  }

  const CheckScope& scope_;
  const Survey& survey_;
  uint32_t quota_ = trace::choose_quota(scope_.layout.lanes(), 16);
};

// One group for each way of using local memory.
std::set<uint64_t> distinct_groups(const Survey& survey, const trace::LaunchLayout& layout) {
  std::set<uint64_t> groups;
  for (const auto& [hash, group] : survey.group_by_hash) groups.insert(group);
  if (survey.groups.size() == layout.groups() && survey.loop_limit == UINT64_MAX) return groups;
  // A group whose loops were cut is far longer than the survey shows.
  const uint64_t most = survey.loop_limit != UINT64_MAX
                            ? 2
                            : 2 + sample_budget * survey.groups.size() / survey.records;
  while (groups.size() > most) groups.erase(std::prev(groups.end(), 2));
  return groups;
}

// A read that comes too early, or after a divergent barrier, is no second fault.
bool is_explained(const Hazard& read, const Hazards& all) {
  return read.kind == Kind::uninitialised && std::ranges::any_of(all.found, [&](const auto& entry) {
           const Hazard& other = entry.second;
           return other.kind == Kind::divergent_barrier ||
                  (other.kind != Kind::uninitialised &&
                   std::ranges::count(other.parties, read.parties[1].site, &Hazard::Party::site) >
                       0);
         });
}

}  // namespace

std::vector<Hazard> diagnose(trace::AccessSource& source,
                             const CheckedSource::SourceMaker& with_data, const CheckScope& scope,
                             const Survey& survey, unsigned threads) {
  const Diagnosis diagnosis(scope, survey);
  Hazards all;
  const auto look = [&](const std::set<uint64_t>& cells, const std::set<uint64_t>& groups) {
    Hazards hazards = diagnosis.find(source, cells, groups, threads);
    diagnosis.compare_values(hazards, with_data, cells);
    diagnosis.try_other_contents(hazards, with_data);
    all.found.merge(hazards.found);
  };
  if (!survey.group_by_hash.empty()) look({}, distinct_groups(survey, scope.layout));
  if (!survey.suspects.empty()) look(survey.suspects, {survey.groups.begin(), survey.groups.end()});
  std::vector<Hazard> hazards;
  for (const auto& [key, hazard] : all.found) {
    if (!is_explained(hazard, all)) hazards.push_back(hazard);
  }
  return hazards;
}

}  // namespace perfcast::sched
