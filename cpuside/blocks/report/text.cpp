#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/text.h"
#include "cpuside/blocks/report/words.h"

namespace perfcast::blocks {
namespace {

using namespace report;

constexpr size_t most_places = 3;
constexpr size_t most_instructions = 40;

template <class T>
std::span<const T> first(const std::vector<T>& all, size_t count) {
  return {all.data(), std::min(all.size(), count)};
}

std::string runs_text(const std::vector<SuiteRun>& runs) {
  Table table({"run", "status", "samples", "time"}, 2);
  for (const SuiteRun& run : runs) {
    table.add({run.name,
               fmt::format("{}{}", status_words(run.status), run.resumed ? " (resumed)" : ""),
               count_text(run.samples), base::format_seconds(run.seconds)});
  }
  std::string text = table.text(2);
  for (const SuiteRun& run : runs) {
    if (!run.detail.empty()) text += paragraph(run.name + ": " + run.detail, 2);
  }
  return text;
}

std::string functions_text(std::span<const FunctionWeight> functions) {
  Table table({"function", "object", "blocks", "weight"}, 2);
  for (const FunctionWeight& one : functions)
    table.add(
        {one.function, file_name(one.object), count_text(one.blocks), weight_words(one.weight)});
  return table.text(2);
}

template <class Place, class Words>
std::string places_words(const std::vector<Place>& places, Words words_of) {
  std::string words;
  for (const Place& place : first(places, most_places))
    words += (words.empty() ? "" : ", ") + words_of(place);
  if (places.size() > most_places)
    words += fmt::format(" and {} more", places.size() - most_places);
  return words;
}

std::string assembly_text(const Block& block) {
  Table table({"address", "instruction", "samples"}, 2);
  for (const BlockInstruction& one : first(block.instructions, most_instructions)) {
    std::string text = one.text;
    std::ranges::replace(text, '\t', ' ');
    table.add(
        {fmt::format("{:x}", one.address), text, one.samples > 0 ? count_text(one.samples) : ""});
  }
  if (block.instructions.size() > most_instructions) {
    table.add_caption(fmt::format("and {} more, which --json and --html show",
                                  block.instructions.size() - most_instructions));
  }
  return table.text(6);
}

std::string block_text(const Profile& profile, size_t index) {
  const Block& block = profile.blocks[index];
  std::string text =
      paragraph(fmt::format("{}. {} in {}, at {:#x} of {}", index + 1, weight_words(block.weight),
                            block.function, block.address, file_name(block.object)),
                2, 4);
  const auto add = [&](const char* name, const std::string& words) {
    if (!words.empty()) text += paragraph(fmt::format("{:9}{}", name, words), 6, 9);
  };
  add("source", source_words(block));
  add("mix", mix_words(block));
  add("cycles", block.cycles
                    ? fmt::format("{:.2f} on {}", *block.cycles, profile.cpus.at(block.isa))
                    : "not predicted: " + block.no_cycles);
  add("callers", places_words(block.callers, [](const Caller& caller) {
        return caller.function + " " + weight_words(caller.share);
      }));
  add("found in", places_words(block.occurrences, [](const Occurrence& place) {
        return place.run + " " + weight_words(place.weight);
      }));
  return text + assembly_text(block);
}

// The hint is only for code with line numbers, since the user is likely to have its source.
std::string roofline_hint(const Profile& profile) {
  const Block& hottest = profile.blocks[0];
  if (hottest.function.empty() || source_words(hottest).empty()) return "";
  return "  To see what in the core limits the heaviest block, build with `perfcast cc --for "
         "roofline`:\n" +
         command_text({"perfcast", "roofline", "--function",
                       hottest.function.substr(0, hottest.function.find('(')), "--", "APP"},
                      4);
}

}  // namespace

std::string text_of(const Result& result, size_t top, Style style) {
  const Profile& profile = result.profile;
  std::string text =
      style.strong(profile.samples == 0
                       ? "No samples"
                       : counted(profile.samples, "sample") +
                             (profile.method == "list" ? "" : " of " + profile.event)) +
      "\n";
  const auto heading = [&](const std::string& words) { text += "\n" + style.strong(words) + "\n"; };
  for (const std::string& note : notes_of(result)) text += paragraph(note, 2);
  if (!result.runs.empty()) {
    heading(fmt::format("Runs: {} of {} ok",
                        std::ranges::count(result.runs, RunStatus::ok, &SuiteRun::status),
                        result.runs.size()));
    text += runs_text(result.runs);
  }
  if (const auto shown = first(profile.blocks, top); !shown.empty()) {
    const std::vector<FunctionWeight> functions = function_weights(profile);
    heading(fmt::format("Functions: the heaviest {} of {}", first(functions, top).size(),
                        count_text(functions.size())));
    text += functions_text(first(functions, top)) + roofline_hint(profile);
    double weight = 0;
    for (const Block& block : shown) weight += block.weight;
    heading(fmt::format("Blocks: the heaviest {} of {}, with {} of the weight", shown.size(),
                        count_text(profile.blocks.size()), weight_words(weight)));
    for (size_t i = 0; i < shown.size(); ++i) text += (i > 0 ? "\n" : "") + block_text(profile, i);
  }
  if (profile.samples > 0)
    heading("Not attributed: " + weight_words(all_unattributed(profile).weight));
  for (const Unattributed& part : profile.unattributed) {
    text += paragraph(
        fmt::format("{} in {}: {}", weight_words(part.weight), part.object, part.reason), 2);
  }
  return text;
}

}  // namespace perfcast::blocks
