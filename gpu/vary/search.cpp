// The variants of a long launch are first screened with a fiftieth of the usual sample. The fastest
// are then evaluated in full, and checked. The first variant is always finished, whatever the
// limit.

#include "gpu/vary/search.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace perfcast::gpu::vary {
namespace {

// The share of the time limit that goes to screening, and how many are screened for each that
// --evaluations allows.
constexpr double screening_share = 0.7;
constexpr uint64_t screened_per_evaluation = 4;
// The first variants are tried in order, and then random ones. If so many fail alike, all would.
constexpr size_t tried_in_order = 32;
constexpr size_t hopeless_failures = small_space;

constexpr Clock::time_point never = Clock::time_point::max();

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

bool is_sound(const Outcome& outcome) {
  return std::ranges::count(outcome.variant.predictions, Status::ok, &Prediction::status) > 0;
}

}  // namespace

Search::Search(const Request& request, const Settings& settings, Space& space, Journal& journal,
               Clock::time_point start)
    : request_(request),
      settings_(settings),
      space_(space),
      evaluator_(request, space, journal),
      start_(start),
      random_(request.simulation.seed),
      time_limit_(settings.time_limit),
      most_evaluations_(settings.evaluations.value_or(UINT64_MAX / screened_per_evaluation)) {}

Clock::time_point Search::after(double share_of_limit) const {
  if (!time_limit_) return never;
  return start_ + std::chrono::duration_cast<Clock::duration>(
                      std::chrono::duration<double>(share_of_limit * *time_limit_));
}

void Search::take(const Choice& choice, Outcome outcome, Depth depth) {
  for (const auto& [path, hash] : outcome.headers) headers_.insert(path);
  for (Prediction& prediction : outcome.variant.predictions) {
    if (depth == Depth::screen && prediction.status == Status::ok)
      prediction.status = Status::screened;
  }
  if (depth != Depth::screen && outcome.ran()) ++evaluations_;
  const Prediction& first = outcome.variant.predictions[0];
  if (score_of(outcome.variant, 0) && (fastest_ == 0 || first.seconds < fastest_))
    fastest_ = first.seconds;
  tried_[choice] = std::move(outcome.variant);
  const double done = std::max({1.0 * evaluations_ / std::min(most_evaluations_, candidates_.size),
                                time_limit_ ? seconds_since(start_) / *time_limit_ : 0});
  progress_.show(
      std::min(1.0, done),
      fmt::format("tried {} of {} variants{}", base::with_commas(tried_.size()),
                  base::with_commas(candidates_.size),
                  fastest_ > 0 ? "; the best takes " + base::format_seconds(fastest_) : ""));
}

void Search::evaluate(std::span<const Choice> choices, Depth depth, Clock::time_point deadline) {
  evaluator_.evaluate(choices, depth, deadline, [&](size_t i, Outcome outcome, bool known) {
    if (known) resumed_.insert(choices[i]);
    take(choices[i], std::move(outcome), depth);
  });
}

// Tries one variant after another, and gives the first that suits, or else the first that ran. The
// time limit holds only once one has run.
Outcome Search::find_first(Depth depth, const std::function<bool(const Outcome&)>& suits) {
  std::vector<const Choice*> order;
  for (const Choice& choice : candidates_.choices) order.push_back(&choice);
  std::optional<Outcome> first_that_ran;
  std::optional<Outcome> first_failure;
  size_t alike = 0;
  for (size_t i = 0; i < order.size() && alike < hopeless_failures; ++i) {
    if (i >= tried_in_order) std::swap(order[i], order[i + random_.below(order.size() - i)]);
    std::optional<Outcome> outcome;
    evaluator_.evaluate({order[i], 1}, depth, first_that_ran ? after(1) : never,
                        [&](size_t, Outcome got, bool) { outcome = std::move(got); });
    if (!outcome) break;
    take(*order[i], *outcome, depth);
    if (suits(*outcome)) return *outcome;
    if (outcome->ran() && !first_that_ran) first_that_ran = outcome;
    if (!outcome->ran() && !first_failure) first_failure = outcome;
    if (first_that_ran && evaluations_ >= most_evaluations_) break;
    if (!first_that_ran &&
        outcome->variant.predictions[0].reason == first_failure->variant.predictions[0].reason)
      ++alike;
  }
  if (first_that_ran) return *first_that_ran;
  const std::string message = fmt::format("no variant runs. With {}: {}",
                                          base::trimmed(label_of(space_.parameters(), *order[0])),
                                          first_failure->variant.predictions[0].reason);
  if (first_failure->wrong_call) throw base::UsageError(message);
  throw base::Error(message);
}

void Search::find_local_sizes() {
  candidates_ = space_.candidates(request_.simulation.seed);
  const Outcome outcome = find_first(Depth::screen, &Outcome::ran);
  base::require<base::UsageError>(
      !outcome.fixed_local_size,
      "--vary local-size: {} has reqd_work_group_size; vary the macros in that attribute instead",
      outcome.kernel);
  const trace::Range& range = outcome.variant.range;
  space_.give_local_sizes(legal_local_sizes(range, request_.gpus), range.dimensions);
  tried_.clear();
  fastest_ = 0;
}

// It depends on no clock and no count of processors, so a search with --evaluations repeats.
size_t Search::batch_size(uint64_t done) const {
  const uint64_t asked = request_.jobs || !request_.launcher.empty() ? evaluator_.jobs() : 0;
  return std::max({uint64_t{8}, asked, done / 16 * 2});
}

void Search::explore(Depth depth, uint64_t most, Clock::time_point deadline) {
  const auto done = [&] { return depth == Depth::screen ? tried_.size() : evaluations_; };
  while (done() < most && Clock::now() < deadline) {
    const std::vector<Choice> batch = promising(
        space_, candidates_, tried_, std::min(batch_size(tried_.size()), most - done()), random_);
    if (batch.empty()) return;
    evaluate(batch, depth, deadline);
  }
}

void Search::confirm() {
  while (evaluations_ < most_evaluations_ && Clock::now() < after(1)) {
    const std::vector<Choice> batch = finalists(tried_, most_evaluations_ - evaluations_);
    if (batch.empty()) return;
    evaluate(batch, Depth::full, after(1));
  }
}

void Search::try_the_rest(bool long_launch, double seconds_each) {
  if (candidates_.size <= most_evaluations_ && !time_limit_) {
    std::vector<Choice> rest = candidates_.choices;
    std::erase_if(rest, [&](const Choice& choice) { return tried_.contains(choice); });
    evaluate(rest, Depth::full, never);
    return;
  }
  // The first variant had all the processors here, or one job's.
  const double in_all =
      seconds_each * candidates_.size / (request_.launcher.empty() ? 1 : evaluator_.jobs());
  if (long_launch && (settings_.evaluations || 2 * in_all > *time_limit_)) {
    explore(Depth::screen, screened_per_evaluation * most_evaluations_, after(screening_share));
    confirm();
  }
  explore(Depth::full, most_evaluations_, after(1));
}

void Search::run(Ranking& ranking) {
  if (space_.lacks_local_sizes()) find_local_sizes();
  candidates_ = space_.candidates(request_.simulation.seed);
  if (!time_limit_ && !settings_.evaluations && candidates_.size > small_space)
    time_limit_ = default_time_limit;

  const Clock::time_point before = Clock::now();
  const Outcome first = request_.call && request_.simulation.checks
                            ? find_first(Depth::reference, is_sound)
                            : find_first(Depth::full, &Outcome::ran);
  const double each = seconds_since(before) / static_cast<double>(tried_.size());
  // The best variant is analysed once more, for its report.
  if (time_limit_) *time_limit_ -= 1.5 * each;

  // Without a sound reference, all that the limits allow have been tried already.
  if (!request_.call || !request_.simulation.checks || is_sound(first))
    try_the_rest(first.long_launch, each);

  ranking.kernel = first.kernel;
  ranking.space_size = std::max<uint64_t>(candidates_.size, tried_.size());
  ranking.size_estimated = candidates_.size_estimated;
  ranking.resumed = resumed_.size();
  while (!tried_.empty()) {
    auto entry = tried_.extract(tried_.begin());
    entry.mapped().values = std::move(entry.key());
    ranking.variants.push_back(std::move(entry.mapped()));
  }
}

}  // namespace perfcast::gpu::vary
