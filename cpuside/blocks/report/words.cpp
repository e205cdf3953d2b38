#include "cpuside/blocks/report/words.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace perfcast::blocks {
namespace {

// Runs count equally, so the variance of their mean is that of this many samples of one run.
double effective_samples(const Result& result) {
  double runs = 0;
  double inverses = 0;
  for (const SuiteRun& run : result.runs) {
    if (run.status != RunStatus::ok || run.samples == 0) continue;
    ++runs;
    inverses += 1 / static_cast<double>(run.samples);
  }
  return runs > 0 ? runs * runs / inverses : static_cast<double>(result.profile.samples);
}

}  // namespace

std::vector<FunctionWeight> function_weights(const Profile& profile) {
  std::map<std::pair<std::string, std::string>, FunctionWeight> found;
  const auto add = [&](const auto& place) -> FunctionWeight& {
    FunctionWeight& sum =
        found.try_emplace({place.object, place.function}, place.object, place.function)
            .first->second;
    sum.weight += place.weight;
    return sum;
  };
  for (const Block& block : profile.blocks) {
    std::set<FunctionWeight*> owners;
    if (block.occurrences.empty()) owners.insert(&add(block));
    for (const Occurrence& place : block.occurrences) owners.insert(&add(place));
    for (FunctionWeight* owner : owners) ++owner->blocks;
  }
  std::vector<FunctionWeight> functions;
  for (auto& [name, sum] : found) functions.push_back(std::move(sum));
  std::ranges::sort(functions, {}, [](const FunctionWeight& one) {
    return std::tuple<double, const std::string&, const std::string&>(-one.weight, one.object,
                                                                      one.function);
  });
  return functions;
}

Unattributed all_unattributed(const Profile& profile) {
  Unattributed all{.object = "[unattributed]"};
  for (const Unattributed& part : profile.unattributed) {
    all.samples += part.samples;
    all.weight += part.weight;
  }
  return all;
}

std::vector<std::string> notes_of(const Result& result) {
  const Profile& profile = result.profile;
  std::vector<std::string> notes = profile.notes;
  if (profile.samples == 0) {
    notes.emplace_back(
        "There are no samples, and so no blocks. A program is sampled only while it uses a "
        "processor: give it more work, or sample more often with -F.");
    return notes;
  }
  notes.emplace_back("Weights are shares of the sampled time or events, not execution counts.");
  if (!result.runs.empty()) notes.emplace_back("Each run counts equally; equal blocks are merged.");
  const double samples = effective_samples(result);
  // Half of the 95% interval of a weight, in percentage points, if samples were independent.
  const auto error = [&](double weight) {
    return 100 * (1.96 * std::sqrt(weight * (1 - weight) / samples));
  };
  if (samples < 100) {
    notes.emplace_back(
        "Sampling error: with so few samples a weight may be off by 10 points or far more. Give "
        "the program more work, or sample more often with -F.");
  } else {
    notes.push_back(fmt::format(
        "Sampling error: 19 times in 20, a weight of 50% is right within {:.2f} points, and one "
        "of 5% within {:.2f}.",
        error(0.5), error(0.05)));
  }
  if (!profile.blocks.empty()) {
    notes.emplace_back(
        "Cycles are LLVM MCA's for an iteration without the last jump or call, if every load hits "
        "L1.");
  }
  return notes;
}

const char* status_words(RunStatus status) {
  return std::array{"not run", "ok", "build failed", "run failed",
                    "timed out"}[static_cast<size_t>(status)];
}

std::string weight_words(double weight) {
  return weight > 0 && weight < 0.0005 ? "<0.1%" : fmt::format("{:.1f}%", 100 * weight);
}

std::string source_words(const Block& block) {
  std::map<std::string, std::set<uint32_t>> files;
  for (const BlockInstruction& instruction : block.instructions) {
    if (instruction.line > 0) files[instruction.file].insert(instruction.line);
  }
  std::vector<std::string> words;
  for (const auto& [file, lines] : files) {
    std::string text;
    for (const uint32_t line : lines) {
      if (!lines.contains(line - 1)) {
        text += fmt::format("{}{}", text.empty() ? ':' : ',', line);
      } else if (!lines.contains(line + 1)) {
        text += fmt::format("-{}", line);
      }
    }
    words.push_back(report::file_name(file) + text);
  }
  return fmt::format("{}", fmt::join(words, " "));
}

std::string mix_words(const Block& block) {
  std::vector<std::string> kinds;
  std::vector<std::string> memory;
  for (const auto& [kind, count] : block.mix)
    (kind == "load" || kind == "store" ? memory : kinds)
        .push_back(fmt::format("{} {}", count, kind));
  return fmt::format("{}{}{}", fmt::join(kinds, ", "), memory.empty() ? "" : "; of these ",
                     fmt::join(memory, ", "));
}

}  // namespace perfcast::blocks
