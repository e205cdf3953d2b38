#include "gpu/report/vary/words.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "gpu/report/breakdown.h"
#include "gpu/report/notes.h"
#include "report/table.h"

namespace perfcast::gpu::vary {
namespace {

using base::format_seconds;
using base::with_commas;
using fmt::format;
using report::counted;

bool has(const Variant& variant, Status status) {
  return std::ranges::count(variant.predictions, status, &Prediction::status) > 0;
}

void add_search_notes(std::vector<std::string>& notes, const Ranking& ranking) {
  const size_t screened = std::ranges::count_if(
      ranking.variants, [](const Variant& it) { return has(it, Status::screened); });
  if (screened > 0 || ranking.variants.size() < ranking.space_size) {
    notes.push_back(format(
        "Of {}{} variants, {} were tried{}, so a faster one may exist. Run the command again with "
        "a higher --time-limit or --evaluations to go on from here.",
        ranking.size_estimated ? "about " : "", with_commas(ranking.space_size),
        with_commas(ranking.variants.size()),
        screened > 0 ? format(", {} of them only roughly", with_commas(screened)) : ""));
  }
  if (ranking.resumed > 0) {
    notes.push_back(format("An earlier run had evaluated {}. --again discards those results.",
                           counted(ranking.resumed, "variant")));
  }
}

void add_check_notes(std::vector<std::string>& notes, const Ranking& ranking) {
  if (!ranking.request.simulation.checks) {
    notes.emplace_back("No variant's output was checked.");
    return;
  }
  std::string reference = "the app's";
  std::map<std::string, size_t> unchecked;
  size_t partly = 0;
  size_t refused = 0;
  for (const Variant& variant : ranking.variants) {
    if (variant.checked == Checked::is_reference && has(variant, Status::ok))
      reference = "that of " + short_label(ranking, variant);
    refused += has(variant, Status::differs) || has(variant, Status::faulty) ? 1 : 0;
    if (!has(variant, Status::ok)) continue;
    partly += variant.checked == Checked::partly ? 1 : 0;
    if (variant.checked == Checked::no) ++unchecked[variant.why_unchecked];
  }
  if (ranking.launch || reference != "the app's") {
    notes.push_back(format(
        "Each variant's output was compared with {}{}.", reference,
        partly > 0 ? format(", for {} in a sample of the work-groups", counted(partly, "variant"))
                   : ""));
  }
  for (const auto& [reason, count] : unchecked)
    notes.push_back(
        format("The output of {} was not checked: {}.", counted(count, "variant"), reason));
  if (refused > 0) {
    notes.emplace_back(
        "If variants are meant to give other outputs, raise --tolerance, or rank them all with "
        "--no-check.");
  }
}

}  // namespace

const char* name_of(Status status) {
  constexpr std::array names{"ok",        "differs", "faulty",  "too large",
                             "not built", "failed",  "screened"};
  return names.at(static_cast<size_t>(status));
}

const char* name_of(Checked checked) {
  constexpr std::array names{"no", "partly", "wholly", "reference"};
  return names.at(static_cast<size_t>(checked));
}

report::Json value_json(const std::string& value) {
  int64_t number = 0;
  std::from_chars(value.data(), value.data() + value.size(), number);
  return std::to_string(number) == value ? report::Json(number) : report::Json(value);
}

std::string short_label(const Ranking& ranking, const Variant& variant) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < ranking.parameters.size(); ++i) {
    const auto& [name, values] = ranking.parameters[i];
    if (values.size() > 1) parts.push_back(format("{}={}", name, values[variant.values[i]]));
  }
  return parts.empty() ? label_of(ranking.parameters, variant.values)
                       : fmt::to_string(fmt::join(parts, " "));
}

std::string short_reason(const Prediction& prediction) {
  const std::vector<std::string> lines = base::split(prediction.reason, '\n');
  const auto error = std::ranges::find_if(
      lines, [](const std::string& line) { return line.find("error:") != std::string::npos; });
  return error != lines.end() ? *error : lines[0];
}

std::string answer_sentence(const Ranking& ranking, size_t gpu) {
  const std::string& machine = ranking.request.gpus[gpu].name;
  const std::string tried = counted(ranking.variants.size(), "variant");
  const Variant& best = ranking.variants[ranked(ranking.variants, gpu)[0]];
  const Prediction& prediction = best.predictions[gpu];
  if (prediction.status != Status::ok)
    return format("Of {} of {}, none can be recommended for {}.", tried, ranking.kernel, machine);
  return format("Of {} of {}, the fastest on {} is {}, which would take {}, limited by {}.", tried,
                ranking.kernel, machine, label_of(ranking.parameters, best.values),
                format_seconds(prediction.seconds), name_of(prediction.limited_by));
}

std::vector<double> slowdowns_of(const Ranking& ranking, const Variant& variant) {
  std::vector<double> slowdowns;
  for (size_t gpu = 0; gpu < variant.predictions.size(); ++gpu) {
    const Variant& best = ranking.variants[ranked(ranking.variants, gpu)[0]];
    slowdowns.push_back(variant.predictions[gpu].seconds / best.predictions[gpu].seconds);
  }
  return slowdowns;
}

std::string across_sentence(const Ranking& ranking) {
  if (ranking.request.gpus.size() == 1) return "";
  const std::vector<size_t> order = ranked_across(ranking.variants);
  if (order.empty()) return "No variant can be recommended for all these GPUs.";
  const Variant& best = ranking.variants[order[0]];
  const std::vector<double> slowdowns = slowdowns_of(ranking, best);
  const auto worst = std::ranges::max_element(slowdowns);
  return format("Across these GPUs, the best is {}. {}", label_of(ranking.parameters, best.values),
                *worst == 1 ? "It is the fastest on each."
                            : format("At worst, on {}, it takes {:.1f}% longer than the fastest.",
                                     ranking.request.gpus[worst - slowdowns.begin()].name,
                                     100 * (*worst - 1)));
}

std::vector<std::string> notes_on(const Ranking& ranking) {
  std::vector<std::string> notes;
  for (const std::string& name : ranking.unused)
    notes.push_back(format("{} is varied, but neither the source nor any size uses it.", name));
  if (ranking.launch) {
    notes.push_back(
        format("These are variants of launch {}. -k and -s choose another.", *ranking.launch));
  }
  add_search_notes(notes, ranking);
  add_check_notes(notes, ranking);
  if (std::ranges::any_of(ranking.variants, [](const Variant& variant) {
        return std::ranges::count(variant.predictions, true, &Prediction::sampled) > 0;
      }))
    notes.emplace_back(
        "Long launches were timed from a sample. --sample 100% simulates them whole.");
  const auto winner = std::ranges::find_if(ranking.winners, &std::optional<Result>::has_value);
  if (winner != ranking.winners.end() && !ranking.launch)
    std::ranges::copy(input_notes_on(**winner), std::back_inserter(notes));
  return notes;
}

}  // namespace perfcast::gpu::vary
