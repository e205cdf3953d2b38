#include "machines/settings.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <functional>

#include "base/error.h"
#include "base/text.h"
#include "base/toml.h"

namespace perfcast::machines {
namespace {

// The value as it would be written after --set KEY=.
std::string plain_text(const toml::node& node) {
  if (const auto* items = node.as_array()) {
    std::vector<std::string> parts;
    for (const toml::node& item : *items) parts.push_back(plain_text(item));
    return fmt::format("{}", fmt::join(parts, ","));
  }
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return std::to_string(integer->get());
  if (const auto* real = node.as_floating_point()) return fmt::format("{}", real->get());
  if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
  return "a date or table";
}

}  // namespace

void Settings::add_toml(const std::string& text, const std::string& file) {
  file_ = file;
  const std::function<void(const toml::table&, const std::string&)> add =
      [&](const toml::table& table, const std::string& prefix) {
        for (const auto& [name, node] : table) {
          const std::string key = prefix + std::string(name.str());
          if (node.is_table()) {
            add(*node.as_table(), key + ".");
            continue;
          }
          const uint32_t line = node.source().begin.line;
          const Value value{key, plain_text(node), fmt::format("{}:{}", file, line), next_order_++};
          base::require(values_.emplace(base::lower_case(key), value).second, "{}: {} is set twice",
                        value.origin, key);
        }
      };
  add(base::parse_toml(text, file), "");
  // Among one file's keys, `reject` blames the one that it is given first.
  for (auto& [key, value] : values_) value.order = next_order_;
}

void Settings::add_defaults(const Settings& others, const std::string& table) {
  for (auto [key, value] : others.values_) {
    if (!table.empty() && !key.starts_with(table + ".")) continue;
    value.order = 0;
    values_.emplace(key, value);
  }
}

void Settings::add_option(const std::string& key, const std::string& value,
                          const std::string& option) {
  values_[base::lower_case(key)] = {key, value, option, ++next_order_, true};
}

void Settings::erase(const std::string& key) { values_.erase(base::lower_case(key)); }

std::vector<std::string> Settings::keys_in(const std::string& table) const {
  std::vector<std::string> keys;
  for (const auto& [key, value] : values_) {
    if (key.starts_with(base::lower_case(table) + ".")) keys.push_back(key);
  }
  return keys;
}

const Settings::Value* Settings::find(const std::string& key, bool needed) {
  const auto found = values_.find(asked_.emplace(base::lower_case(key), key).first->first);
  if (found != values_.end()) return &found->second;
  if (needed) missing_.push_back(key);
  return nullptr;
}

std::string Settings::text(const std::string& key, const Fallback<std::string>& fallback) {
  const Value* value = find(key, !fallback);
  return value != nullptr ? value->text : fallback.value_or("");
}

uint64_t Settings::count(const std::string& key, uint64_t least, uint64_t most,
                         Fallback<uint64_t> fallback) {
  const Value* value = find(key, !fallback);
  if (value == nullptr) return fallback.value_or(least);
  const auto number = base::parse_count(value->text);
  if (!number || *number < least || *number > most) {
    reject({key},
           fmt::format("'{}' is not a whole number from {} to {}", value->text, least, most));
  }
  return *number;
}

uint64_t Settings::bytes(const std::string& key, uint64_t least, uint64_t most,
                         Fallback<uint64_t> fallback) {
  const Value* value = find(key, !fallback);
  if (value == nullptr) return fallback.value_or(least);
  const auto size = base::parse_bytes(value->text);
  if (!size || *size < least || *size > most) {
    reject({key},
           fmt::format("'{}' is not a size from {} to {}; write bytes, or a number with K, M or G",
                       value->text, base::format_bytes(least), base::format_bytes(most)));
  }
  return *size;
}

double Settings::positive(const std::string& key, Fallback<double> fallback) {
  const Value* value = find(key, !fallback);
  if (value == nullptr) return fallback.value_or(1);
  const std::string_view text = value->text;
  double number = 0;
  if (std::from_chars(text.begin(), text.end(), number).ptr != text.end() ||
      !(number >= 0.01 && number <= 1e6)) {
    reject({key}, fmt::format("'{}' is not a number from 0.01 to 1000000", text));
  }
  return number;
}

bool Settings::flag(const std::string& key, bool fallback) {
  return choice(key, {"false", "true"}, fallback ? 1 : 0) == 1;
}

size_t Settings::choice(const std::string& key, const std::vector<std::string_view>& names,
                        size_t fallback) {
  const Value* value = find(key, false);
  if (value == nullptr) return fallback;
  const auto found = std::ranges::find(names, base::lower_case(value->text));
  if (found == names.end()) {
    reject({key}, fmt::format("'{}' is not one of {}", value->text, fmt::join(names, ", ")));
  }
  return found - names.begin();
}

std::vector<uint64_t> Settings::list(const std::string& key, uint64_t most) {
  std::string items = text(key, "");
  std::erase_if(items, [](char c) { return c == '[' || c == ']'; });
  std::vector<uint64_t> numbers;
  if (items.empty()) return numbers;
  for (const std::string& item : base::split(items, ',')) {
    const auto number = base::parse_bytes(item);
    if (!number || *number > most)
      reject({key}, fmt::format("'{}' is not a number up to {}", item, most));
    numbers.push_back(*number);
  }
  return numbers;
}

void Settings::reject(const std::vector<std::string>& keys, const std::string& why) const {
  const Value* blamed = nullptr;
  for (const std::string& key : keys) {
    const auto found = values_.find(base::lower_case(key));
    if (found != values_.end() && (blamed == nullptr || found->second.order > blamed->order)) {
      blamed = &found->second;
    }
  }
  if (blamed == nullptr) base::fail("{}: {}: {}", file_, keys.at(0), why);
  if (blamed->from_option)
    base::fail<base::UsageError>("{}: {}: {}", blamed->origin, blamed->key, why);
  base::fail("{}: {}: {}", blamed->origin, blamed->key, why);
}

void Settings::finish(std::string_view help) const {
  const auto table_of = [](const std::string& key) { return key.substr(0, key.rfind('.') + 1); };
  for (const auto& [key, value] : values_) {
    if (asked_.contains(key)) continue;
    std::set<std::string> siblings;
    std::set<std::string> tables;
    for (const auto& [lower, known] : asked_) {
      if (table_of(lower) == table_of(key)) siblings.insert(known.substr(table_of(known).size()));
      if (const std::string table = table_of(known); !table.empty()) tables.insert(table + "*");
    }
    if (siblings.empty() || table_of(key).empty()) siblings.merge(tables);
    reject({key}, fmt::format("unknown key; the keys here are {}", fmt::join(siblings, ", ")));
  }
  if (!missing_.empty()) {
    base::fail("{}: {} must be set; {}", file_, fmt::join(missing_, ", "), help);
  }
}

std::pair<std::string, std::string> split_assignment(const std::string& flag,
                                                     const std::string& text, const char* form) {
  const std::vector<std::string> sides = base::split(text, '=');
  base::require<base::UsageError>(sides.size() == 2 && !sides[0].empty() && !sides[1].empty(),
                                  "{} {}: write it as {}", flag, text, form);
  return {sides[0], sides[1]};
}

}  // namespace perfcast::machines
