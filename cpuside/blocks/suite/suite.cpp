#include "cpuside/blocks/suite/suite.h"

#include <fmt/ranges.h>
#include <fnmatch.h>
#include <glob.h>

#include <algorithm>
#include <set>

#include "base/hash.h"
#include "base/toml.h"
#include "base/words.h"

namespace perfcast::blocks {
namespace {

using base::words::Words;
using Values = std::map<std::string, std::string>;

constexpr size_t most_combinations = 100'000;
constexpr size_t most_knobs = 64;
constexpr size_t most_text = 256 << 20;  // of all commands and values, once they are filled in
const Words shared_keys{"build",       "run",   "directory", "copy",  "timeout",
                        "environment", "knobs", "values",    "resume"};
const Words member_keys{"name", "path", "glob", "exclude"};

std::string escape_wildcards(const std::string& text) {
  std::string escaped;
  for (const char c : text)
    escaped += std::string_view("*?[\\").find(c) == std::string_view::npos ? std::string{c}
                                                                           : std::string{'\\', c};
  return escaped;
}

Words matches_of(const std::string& pattern, const base::Path& directory) {
  const std::string start = pattern.starts_with('/') ? "" : directory.string() + "/";
  glob_t found{};
  ::glob((escape_wildcards(start) + pattern).c_str(), 0, nullptr, &found);
  Words paths;
  for (size_t i = 0; i < found.gl_pathc; ++i) paths.emplace_back(found.gl_pathv[i] + start.size());
  ::globfree(&found);
  return paths;
}

class SuiteReader {
 public:
  SuiteReader(const base::Path& file, base::Path output, std::string only)
      : file_(file),
        root_(absolute(file).lexically_normal().parent_path()),
        output_(std::move(output)),
        only_(std::move(only)) {
    top_ = base::parse_toml(base::read_input(file, 1, "a suite file"), file);
  }

  std::vector<Combination> read() {
    check_keys(top_, {"members"});
    const toml::node* members = top_.get("members");
    base::require(members != nullptr && !items(*members).empty(),
                  "{}: it has no members; add members = [\"*.c\"], or [[members]] tables",
                  file_.string());
    for (const toml::node* member : items(*members)) find_members(*member);
    base::require(!members_.empty(), "{}: every member is excluded", file_.string());
    for (const Member& member : members_) add_member(*member.table, *member.where, member.source);
    return std::move(combinations_);
  }

 private:
  struct Member {
    const toml::table* table;
    const toml::node* where;
    base::Path source;
  };

  template <class... Args>
  void require(bool holds, const toml::node& node, fmt::format_string<Args...> why,
               Args&&... args) const {
    if (!holds)
      base::fail("{}:{}: {}", file_.string(), node.source().begin.line,
                 fmt::format(why, std::forward<Args>(args)...));
  }

  void check_keys(const toml::table& table, Words keys) const {
    keys.insert(keys.end(), shared_keys.begin(), shared_keys.end());
    for (const auto& [key, node] : table)
      require(std::ranges::count(keys, key.str()) > 0, node, "unknown key {}; the keys here are {}",
              key.str(), fmt::join(keys, ", "));
  }

  // A single value is taken as a list of one.
  static std::vector<const toml::node*> items(const toml::node& node) {
    if (!node.is_array()) return {&node};
    std::vector<const toml::node*> all;
    for (const toml::node& item : *node.as_array()) all.push_back(&item);
    return all;
  }

  std::string text(const toml::node& node) const {
    if (node.is_integer()) return std::to_string(node.as_integer()->get());
    if (node.is_floating_point()) return fmt::format("{}", node.as_floating_point()->get());
    require(node.is_string(), node, "a string or a number is needed here");
    return node.as_string()->get();
  }

  const toml::node* setting(const toml::table& member, const char* key) const {
    return member.contains(key) ? member.get(key) : top_.get(key);
  }

  // The entries of the suite's table, overridden by those of the member's.
  std::map<std::string, const toml::node*> entries(const toml::table& member,
                                                   const char* key) const {
    std::map<std::string, const toml::node*> all;
    for (const toml::node* table : {top_.get(key), member.get(key)}) {
      if (table == nullptr) continue;
      require(table->is_table(), *table, "{} must be a table", key);
      for (const auto& [name, node] : *table->as_table()) all[std::string(name.str())] = &node;
    }
    return all;
  }

  // Replaces each {name}. A knob or a value may itself name a path, but nothing nests further.
  std::string substitute(const std::string& pattern, const toml::node& node,
                         bool in_pattern = false, bool inner = false) const {
    std::string result;
    for (size_t at = 0; at < pattern.size(); ++at) {
      const bool brace = pattern[at] == '{' || pattern[at] == '}';
      if (!brace || pattern[at + 1] == pattern[at]) {
        result += pattern[brace ? ++at : at];
        continue;
      }
      const size_t end = pattern.find('}', at + 1);
      const std::string name = pattern.substr(at + 1, end - at - 1);
      if (pattern[at] == '{' && paths_.contains(name)) {
        result += in_pattern ? escape_wildcards(paths_.at(name)) : paths_.at(name);
      } else {
        std::set<std::string> known;
        for (const Values* group : {&paths_, inner ? &paths_ : &values_}) {
          for (const auto& [key, value] : *group) known.insert("{" + key + "}");
        }
        require(pattern[at] == '{' && end != std::string::npos && !inner && values_.contains(name),
                node, "'{}' is not a known placeholder ({}); write {{{{ or }}}} for a brace",
                pattern, fmt::join(known, ", "));
        result += substitute(values_.at(name), node, in_pattern, true);
      }
      at = end;
    }
    text_bytes_ += result.size();
    require(text_bytes_ <= most_text, node, "the commands come to over {} MiB", most_text >> 20);
    return result;
  }

  // Words are split before paths are put in, so a path is always one word.
  SuiteCommand command(const toml::node& node) const {
    Words words;
    for (const std::string& word : base::split_words(text(node))) {
      const std::string name = word.size() > 2 && word.front() == '{' && word.back() == '}'
                                   ? word.substr(1, word.size() - 2)
                                   : "";
      std::ranges::copy(values_.contains(name) ? base::split_words(values_.at(name)) : Words{word},
                        std::back_inserter(words));
    }
    SuiteCommand command;
    for (size_t i = 0; i < words.size(); ++i) {
      require(
          !std::set<std::string>{"&&", "||", "|", ";", ">", ">>", "2>", "2>&1"}.contains(words[i]),
          node,
          "no shell runs this, so '{}' means nothing; give a list of commands, or use sh -c '...'",
          words[i]);
      if (words[i] == "<" && i + 1 < words.size()) {
        command.input = substitute(words[++i], node);
        continue;
      }
      const bool is_pattern = words[i].find('*') != std::string::npos &&
                              words[i].find(' ') == std::string::npos && !words[i].starts_with('-');
      command.is_pattern.push_back(is_pattern);
      command.argv.push_back(substitute(words[i], node, is_pattern));
    }
    require(!command.argv.empty(), node, "the command is empty");
    return command;
  }

  void add_combination(const toml::table& member, const toml::node& where, Combination one) {
    require(names_.insert(one.name).second, where, "two members are called {}; give one a name",
            one.name);
    std::string folder = one.name.substr(0, 60);
    std::ranges::replace_if(
        folder, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; }, '_');
    one.work =
        output_ / fmt::format("{}-{}", folder, base::hash_of(one.name).substr(0, 8)) / "work";
    paths_["work"] = one.work;
    const toml::node* copy = setting(member, "copy");
    if (copy != nullptr)
      require(copy->is_boolean() && !one.source.empty(), *copy,
              "copy is true or false, for a member with a path");
    one.copies = copy != nullptr && copy->as_boolean()->get();
    const toml::node* directory = setting(member, "directory");
    one.directory =
        directory != nullptr ? root_ / substitute(text(*directory), *directory) : one.work;
    if (const toml::node* resume = setting(member, "resume")) {
      require(resume->is_boolean(), *resume, "resume is true or false");
      one.resumes = resume->as_boolean()->get();
    }
    if (const toml::node* timeout = setting(member, "timeout")) {
      one.timeout = timeout->value<double>();
      require(one.timeout > 0, *timeout, "timeout is a number of seconds");
    }
    for (const auto& [name, node] : entries(member, "environment"))
      one.environment[name] = substitute(text(*node), *node);
    require(setting(member, "run") != nullptr && !items(*setting(member, "run")).empty(), where,
            "{} has no run command", one.name);
    for (const auto& [key, commands] : {std::pair{"build", &one.build}, {"run", &one.run}}) {
      if (const toml::node* node = setting(member, key)) {
        for (const toml::node* item : items(*node)) commands->push_back(command(*item));
      }
    }
    combinations_.push_back(std::move(one));
  }

  using Knobs = std::map<std::string, const toml::node*>;
  void expand_knobs(Knobs::const_iterator knob, Knobs::const_iterator end,
                    const toml::table& member, const toml::node& where, const Combination& so_far) {
    if (!only_.empty() && (knob == end ? only_ != so_far.name : !only_.starts_with(so_far.name)))
      return;
    if (knob == end) return add_combination(member, where, so_far);
    const auto& [name, node] = *knob;
    std::vector<std::pair<std::string, std::string>> settings;  // a label, and its value
    if (node->is_table()) {
      for (const auto& [label, value] : *node->as_table())
        settings.emplace_back(label.str(), text(value));
    } else {
      for (const toml::node* item : items(*node)) settings.emplace_back(text(*item), text(*item));
    }
    require(!paths_.contains(name), *node,
            "the knob {} has a name that is already in use; rename it", name);
    for (const auto& [label, value] : settings) {
      Combination one = so_far;
      one.name += fmt::format(" {}={}", name, label);
      one.knobs[name] = label;
      values_[name] = value;
      expand_knobs(std::next(knob), end, member, where, one);
    }
  }

  void add_member(const toml::table& member, const toml::node& where, const base::Path& source) {
    const base::Path folder = source.empty()         ? root_
                              : is_directory(source) ? source
                                                     : source.parent_path();
    paths_ = {{"root", root_},
              {"dir", folder},
              {"path", source},
              {"work", ""},
              {"name", is_directory(source) ? source.filename() : source.stem()}};
    values_.clear();
    if (const toml::node* name = member.get("name"))
      paths_["name"] = substitute(text(*name), *name);
    require(!paths_["name"].empty(), where, "a member needs a name, a path or a glob");
    for (const auto& [name, node] : entries(member, "values")) values_[name] = text(*node);
    const Knobs knobs = entries(member, "knobs");
    expand_knobs(knobs.begin(), knobs.end(), member, where,
                 {.name = paths_["name"], .source = source});
  }

  // The combinations are counted before any is made.
  void count_member(const toml::table& member, const toml::node& where, const base::Path& source) {
    const Knobs knobs = entries(member, "knobs");
    require(knobs.size() <= most_knobs, where, "there are more than {} knobs", most_knobs);
    double count = 1;
    for (const auto& [name, node] : knobs)
      count *= node->is_table() ? node->as_table()->size() : items(*node).size();
    counted_ += std::max(count, 1.0);
    require(counted_ <= most_combinations, where, "there are more than {} combinations",
            most_combinations);
    require(count > 0, where, "each knob needs a setting");
    members_.push_back({&member, &where, source});
  }

  void find_members(const toml::node& node) {
    const toml::table& member = node.is_table() ? *node.as_table() : empty_table_;
    check_keys(member, member_keys);
    const toml::node* patterns = !node.is_table()          ? &node
                                 : member.contains("glob") ? member.get("glob")
                                                           : member.get("path");
    if (patterns == nullptr) return count_member(member, node, {});
    for (const toml::node* pattern : items(*patterns)) {
      const Words paths = matches_of(
          patterns == member.get("path") ? escape_wildcards(text(*pattern)) : text(*pattern),
          root_);
      require(!paths.empty(), *pattern, "no file in {} matches {}", root_.string(), text(*pattern));
      for (std::string path : paths) {
        if (path.size() > 1 && path.ends_with('/')) path.pop_back();
        if (!member.contains("exclude") ||
            std::ranges::none_of(items(*member.get("exclude")), [&](const toml::node* out) {
              return ::fnmatch(text(*out).c_str(), path.c_str(), 0) == 0;
            }))
          count_member(member, node, (root_ / path).lexically_normal());
      }
    }
  }

  base::Path file_;
  base::Path root_;
  base::Path output_;
  std::string only_;
  toml::table top_;
  toml::table empty_table_;
  std::vector<Member> members_;
  double counted_ = 0;
  mutable size_t text_bytes_ = 0;
  Values paths_;
  Values values_;
  std::set<std::string> names_;
  std::vector<Combination> combinations_;
};

}  // namespace

std::vector<std::string> expand_patterns(const SuiteCommand& command, const base::Path& directory) {
  Words argv;
  for (size_t i = 0; i < command.argv.size(); ++i) {
    const Words matches = command.is_pattern[i] ? matches_of(command.argv[i], directory) : Words{};
    std::ranges::copy(matches.empty() ? Words{command.argv[i]} : matches, std::back_inserter(argv));
  }
  return argv;
}

std::vector<Combination> read_suite(const base::Path& file, const base::Path& output,
                                    const std::string& only) {
  return SuiteReader(file, absolute(output).lexically_normal(), only).read();
}

}  // namespace perfcast::blocks
