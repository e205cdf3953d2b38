#include "machines/erm_options.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "machines/core_reader.h"

namespace perfcast::machines {
namespace {

using base::UsageError;

enum class Form : uint8_t { flag, value, list };

struct Option {
  std::string_view name;
  Form form;
  std::string_view key;  // how the file's key ends, if a CoreFault can name it
};

constexpr std::array options{Option{"execution-units-latency", Form::list},
                             Option{"execution-units-throughput", Form::list, ".throughput"},
                             Option{"execution-units-parallel-issue", Form::list, ".lanes"},
                             Option{"mem-access-granularity", Form::list, ".granularity"},
                             Option{"memory-word-size", Form::value},
                             Option{"cache-line-size", Form::value, "L1.line"},
                             Option{"l1-cache-size", Form::value},
                             Option{"l2-cache-size", Form::value},
                             Option{"llc-cache-size", Form::value},
                             Option{"instruction-fetch-bandwidth", Form::value},
                             Option{"reservation-station-size", Form::value, "buffers.reservation"},
                             Option{"reorder-buffer-size", Form::value},
                             Option{"load-buffer-size", Form::value, "buffers.load"},
                             Option{"store-buffer-size", Form::value, "buffers.store"},
                             Option{"line-fill-buffer-size", Form::value, "buffers.line_fill"},
                             Option{"register-file-size", Form::value},
                             Option{"constraint-ports", Form::flag, "core.ports"},
                             Option{"constraint-ports-x86", Form::flag, "core.ports"},
                             Option{"constraint-agus", Form::flag},
                             Option{"x86-memory-model", Form::flag},
                             Option{"spatial-prefetcher", Form::flag},
                             Option{"warm-cache", Form::flag},
                             Option{"in-order-execution", Form::flag},
                             Option{"report-only-performance", Form::flag},
                             Option{"prefetch-dispatch", Form::value},
                             Option{"prefetch-level", Form::value},
                             Option{"prefetch-target", Form::value},
                             Option{"address-generation-units", Form::value},
                             Option{"function", Form::value}};

const Option* option_named(std::string_view name) {
  const auto* found = std::ranges::find(options, name, &Option::name);
  return found == options.end() ? nullptr : found;
}

const Option* option_in(std::string_view word) {
  if (!word.starts_with('-')) return nullptr;
  word.remove_prefix(word.starts_with("--") ? 2 : 1);
  return option_named(word.substr(0, word.find('=')));
}

std::optional<bool> truth_of(const std::string& word) {
  const std::string lower = base::lower_case(word);
  if (lower == "1" || lower == "true") return true;
  if (lower == "0" || lower == "false") return false;
  return {};
}

bool is_part_of_list(const std::string& word) {
  return !word.empty() && word != "-" && word.find_first_not_of("0123456789.,-{} ") == word.npos;
}

// Returns the value of the option at `at`, and moves `at` to the last word that belongs to it.
std::string take_value(const Option& option, const std::vector<std::string>& words, size_t& at) {
  const auto next_is = [&](auto suits) { return at + 1 < words.size() && suits(words[at + 1]); };
  const size_t equals = words[at].find('=');
  std::string value = equals == std::string::npos ? "" : words[at].substr(equals + 1);
  if (option.form == Form::flag) {
    if (equals == std::string::npos) value = next_is(truth_of) ? words[++at] : "1";
    const std::optional<bool> truth = truth_of(value);
    if (!truth) base::fail<UsageError>("-{}: '{}' is not true, false, 1 or 0", option.name, value);
    return *truth ? "1" : "0";
  }
  if (equals == std::string::npos &&
      next_is([](auto& word) { return !word.starts_with('-') || is_part_of_list(word); }))
    value = words[++at];
  if (option.form == Form::list) {
    while (next_is(is_part_of_list)) value += (value.ends_with(',') ? "" : ",") + words[++at];
    std::erase_if(value, [](char c) { return c == '{' || c == '}'; });
    value = fmt::format("{}", fmt::join(base::split(value, ','), ","));
  }
  base::require<UsageError>(!value.empty(), "-{0} needs a value, as in -{0}=VALUE", option.name);
  return value;
}

struct Range {
  uint64_t least;
  uint64_t most;
  bool unlimited = false;  // -1 is allowed, and gives 0
};
constexpr Range any_limit{0, max_entries, true};

uint64_t whole(std::string_view name, const std::string& text, Range range) {
  if (range.unlimited && text == "-1") return 0;
  const auto number = name.ends_with("-size") ? base::parse_bytes(text) : base::parse_count(text);
  if (!number || *number < range.least || *number > range.most) {
    base::fail<UsageError>("-{}: '{}' is not a whole number from {} to {}{}", name, text,
                           range.least, range.most, range.unlimited ? ", or -1 for no limit" : "");
  }
  return *number;
}

double rate(std::string_view name, std::string_view text) {
  double number = 0;
  base::require<UsageError>(std::from_chars(text.begin(), text.end(), number).ptr == text.end() &&
                                (number == -1 || (number >= 0.01 && number <= 1e6)),
                            "-{}: '{}' is not a number from 0.01 to 1000000, or -1 for no limit",
                            name, text);
  return std::max(number, 0.0);
}

// Each of these leaves the figure as it is if the option was not given.
struct GivenOptions {
  std::map<std::string_view, std::string> values;

  template <class Number>
  void read(std::string_view name, Number& figure, Range range) const {
    if (values.contains(name)) figure = whole(name, values.at(name), range);
  }
  std::optional<bool> flag(std::string_view name) const {
    return values.contains(name) ? truth_of(values.at(name)) : std::nullopt;
  }
  // Calls set(unit, name, item) for ERM's units from `first` on.
  void read_list(std::string_view name, Unit first, auto set) const {
    if (!values.contains(name)) return;
    const std::vector<std::string> items = base::split(values.at(name), ',');
    const auto from = static_cast<size_t>(first);
    base::require<UsageError>(
        items.size() == erm_unit_count - from, "-{}: it has {} values, and needs {}: {}", name,
        items.size(), erm_unit_count - from,
        fmt::join(unit_keys.begin() + from, unit_keys.begin() + erm_unit_count, ", "));
    for (size_t i = 0; i < items.size(); ++i) set(static_cast<Unit>(from + i), name, items[i]);
  }
};

// A core that has ports of its own keeps them.
void change_ports(const GivenOptions& given, Core& core) {
  constexpr std::array<uint16_t, 9> x86_ports{0b10,     0b1, 0b1,    0b100000, 0b100001,
                                              0b100001, 0,   0b1100, 0b10000};
  const std::optional<bool> x86 = given.flag("constraint-ports-x86");
  if (x86 == true && std::ranges::all_of(core.units, [](auto& unit) { return unit.ports == 0; })) {
    for (size_t unit = 0; unit < x86_ports.size(); ++unit) core.units[unit].ports = x86_ports[unit];
  }
  if (x86 == false) {
    for (ExecutionUnit& unit : core.units) unit.ports = 0;
  }
  core.uses_ports = given.flag("constraint-ports").value_or(x86.value_or(core.uses_ports));
  if (given.flag("constraint-agus") == true && core.agus == 0) core.agus = 2;
  given.read("address-generation-units", core.agus, {0, 255, true});
  if (given.flag("constraint-agus") == false) core.agus = 0;
}

void change_units(const GivenOptions& given, Core& core) {
  given.read_list("execution-units-latency", Unit::add, [&](Unit unit, auto name, auto& item) {
    core.unit(unit).latency = whole(name, item, {unit == Unit::registers ? 0U : 1U, max_cycles});
  });
  given.read_list("execution-units-throughput", Unit::add, [&](Unit unit, auto name, auto& item) {
    ExecutionUnit& figures = core.unit(unit);
    figures.throughput = rate(name, item);
    // With no limit on the lanes, that on a lane's throughput would do nothing.
    if (figures.throughput != 0 && figures.lanes == 0) figures.lanes = 1;
  });
  given.read_list("execution-units-parallel-issue", Unit::add,
                  [&](Unit unit, auto name, auto& item) {
                    core.unit(unit).lanes = whole(name, item, {1, max_entries, true});
                    if (core.unit(unit).lanes == 0) core.unit(unit).ports = 0;
                  });
  given.read_list("mem-access-granularity", Unit::registers, [&](Unit unit, auto name, auto& item) {
    core.unit(unit).granularity = whole(name, item, {1, 4096});
  });
}

void change_memory(const GivenOptions& given, Core& core) {
  given.read("memory-word-size", core.word, {1, 1024});
  const uint32_t old_line = core.line;
  given.read("cache-line-size", core.line, {4, 1024});
  for (const Unit unit : {Unit::l2, Unit::l3, Unit::memory}) {
    if (core.unit(unit).granularity == old_line) core.unit(unit).granularity = core.line;
  }
  constexpr std::array caches{"l1-cache-size", "l2-cache-size", "llc-cache-size"};
  for (size_t level = 0; level < caches.size(); ++level)
    given.read(caches[level], core.cache_bytes[level], {0, 64 * gibibyte});

  if (const std::optional<bool> prefetches = given.flag("spatial-prefetcher")) {
    // ERM's prefetcher does not inherit a stride prefetcher's distance and levels.
    if (core.prefetcher.kind == Prefetcher::Kind::stride) core.prefetcher = {};
    core.prefetcher.kind = *prefetches ? Prefetcher::Kind::next_line : Prefetcher::Kind::none;
  }
  given.read("prefetch-dispatch", core.prefetcher.dispatch, {0, 3});
  given.read("prefetch-level", core.prefetcher.level, {1, 3});
  given.read("prefetch-target", core.prefetcher.target, {1, 4});
}

void change_front_end(const GivenOptions& given, Core& core) {
  constexpr std::array buffers{"reservation-station-size", "reorder-buffer-size",
                               "load-buffer-size", "store-buffer-size", "line-fill-buffer-size"};
  for (size_t buffer = 0; buffer < buffer_count; ++buffer)
    given.read(buffers[buffer], core.buffers[buffer], any_limit);
  given.read("instruction-fetch-bandwidth", core.fetch, any_limit);
  given.read("register-file-size", core.register_file, {0, max_entries});
  core.x86_ordering = given.flag("x86-memory-model").value_or(core.x86_ordering);
  core.warm = given.flag("warm-cache").value_or(core.warm);
  core.in_order = given.flag("in-order-execution").value_or(core.in_order);
}

[[noreturn]] void reject(const GivenOptions& given, const CoreFault& fault) {
  std::vector<std::string> blamed;
  for (const Option& option : options) {
    if (given.values.contains(option.name) && !option.key.empty() &&
        std::ranges::any_of(fault.keys, [&](auto& key) { return key.ends_with(option.key); }))
      blamed.push_back(fmt::format("-{}={}", option.name, given.values.at(option.name)));
  }
  base::fail<UsageError>("{}: {}", fmt::join(blamed, " "), fault.why);
}

}  // namespace

std::span<const std::string_view> erm_option_names() {
  static constexpr auto names = [] {
    std::array<std::string_view, options.size()> all;
    std::ranges::transform(options, all.begin(), &Option::name);
    return all;
  }();
  return names;
}

std::vector<std::string> take_erm_options(std::vector<std::string>& words) {
  std::vector<std::string> entries;
  std::vector<std::string> others;
  for (size_t at = 0; at < words.size(); ++at) {
    const Option* option = option_in(words[at]);
    if (option == nullptr) {
      others.push_back(words[at]);
      continue;
    }
    const std::string start = fmt::format("{}=", option->name);
    const std::string value = take_value(*option, words, at);
    const auto earlier =
        std::ranges::find_if(entries, [&](auto& entry) { return entry.starts_with(start); });
    if (earlier == entries.end()) {
      entries.push_back(start + value);
    } else {
      base::require<UsageError>(
          option->name != "function" || *earlier == start + value,
          "--function is given twice, and roofline takes one; name a function that calls both");
      *earlier = (option->form == Form::list ? *earlier + "," : start) + value;
    }
  }
  words = std::move(others);
  return entries;
}

void apply_erm_options(Cpu& cpu, const std::vector<std::string>& entries) {
  GivenOptions given;
  std::vector<std::string> changes = cpu.changes;
  for (const std::string& entry : entries) {
    const size_t equals = entry.find('=');
    const Option* option = option_named(entry.substr(0, equals));
    if (option == nullptr || equals == std::string::npos)
      base::fail<UsageError>("-{} is not one of ERM's options with its value", entry);
    if (option->name == "function" || option->name == "report-only-performance") continue;
    given.values[option->name] = entry.substr(equals + 1);
    changes.push_back("-" + entry);
  }
  Core core = cpu.core;
  change_ports(given, core);
  change_memory(given, core);
  change_units(given, core);
  change_front_end(given, core);
  if (const std::optional<CoreFault> fault = complete_core(core)) reject(given, *fault);
  cpu.core = core;
  cpu.changes = std::move(changes);
}

}  // namespace perfcast::machines
