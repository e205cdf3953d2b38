// The keys of a machine description, each remembering where it was set, so that an error can say.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace perfcast::machines {

using Names = std::vector<std::string_view>;

inline constexpr uint64_t max_cycles = 100'000;
inline constexpr uint64_t gibibyte = 1 << 30;

class Settings {
 public:
  // Later values replace earlier ones. Keys are dotted, and their case does not matter.
  void add_toml(const std::string& text, const std::string& file);
  // Copies the keys that are not yet set from `others`; only those in `table`, if one is given.
  void add_defaults(const Settings& others, const std::string& table = "");
  void add_option(const std::string& key, const std::string& value, const std::string& option);
  void erase(const std::string& key);
  // The keys that start with "TABLE.".
  std::vector<std::string> keys_in(const std::string& table) const;

  // A key with no fallback must be set.
  template <class T>
  using Fallback = std::optional<T>;
  std::string text(const std::string& key, const Fallback<std::string>& fallback = {});
  uint64_t count(const std::string& key, uint64_t least, uint64_t most,
                 Fallback<uint64_t> fallback = {});
  uint64_t bytes(const std::string& key, uint64_t least, uint64_t most,
                 Fallback<uint64_t> fallback = {});
  double positive(const std::string& key, Fallback<double> fallback = {});
  bool flag(const std::string& key, bool fallback);
  size_t choice(const std::string& key, const std::vector<std::string_view>& names,
                size_t fallback);
  std::vector<uint64_t> list(const std::string& key, uint64_t most);

  // Blames the last of the keys to have been set. Throws base::UsageError if an option set it.
  [[noreturn]] void reject(const std::vector<std::string>& keys, const std::string& why) const;
  // Rejects the first key that nobody has asked for; then the first that was needed and not set.
  void finish(std::string_view help) const;

 private:
  struct Value {
    std::string key;  // as written
    std::string text;
    std::string origin;  // "file:line", or the option
    size_t order = 0;
    bool from_option = false;
  };
  const Value* find(const std::string& key, bool needed);

  std::map<std::string, Value> values_;
  std::map<std::string, std::string> asked_;  // lower case -> as documented
  std::vector<std::string> missing_;
  std::string file_;
  size_t next_order_ = 1;
};

// `names` are in the order of the enumerators.
template <class Enum>
Enum read_choice(Settings& settings, const std::string& key, const Names& names, Enum fallback) {
  return static_cast<Enum>(settings.choice(key, names, static_cast<size_t>(fallback)));
}

inline std::vector<uint32_t> narrowed(const std::vector<uint64_t>& numbers) {
  return {numbers.begin(), numbers.end()};
}

// An option's NAME=VALUE. Throws base::UsageError, which shows `form`.
std::pair<std::string, std::string> split_assignment(const std::string& flag,
                                                     const std::string& text, const char* form);

}  // namespace perfcast::machines
