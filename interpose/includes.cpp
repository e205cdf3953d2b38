#include "interpose/includes.h"

#include <algorithm>
#include <cctype>
#include <deque>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace perfcast::interpose {
namespace {

using base::Path;
using std::string_view;

constexpr size_t most_headers = 4096;  // links can make a cycle of ever longer paths
constexpr size_t most_words = 512;     // and macros one of ever longer words
constexpr uintmax_t largest_header = 16 << 20;
constexpr string_view blanks = " \t\r\f\v\n";

bool is_name_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

string_view skip_blanks(string_view text) {
  return text.substr(std::min(text.find_first_not_of(blanks), text.size()));
}

string_view take_name(string_view& text) {
  text = skip_blanks(text);
  const string_view name(text.begin(), std::ranges::find_if_not(text, is_name_character));
  text.remove_prefix(name.size());
  return name;
}

// The preprocessor's lines, after their '#', joined at backslashes and without comments.
std::vector<std::string> directives_in(string_view text) {
  std::vector<std::string> directives;
  std::string line;
  bool quoted = false;
  for (size_t at = 0; at <= text.size();) {
    const string_view rest = text.substr(at);
    if (rest.starts_with("\\\n") || rest.starts_with("\\\r\n")) {
      at = text.find('\n', at) + 1;
    } else if (rest.empty() || rest[0] == '\n') {
      const string_view content = skip_blanks(line);
      if (content.starts_with('#')) directives.emplace_back(content.substr(1));
      line.clear();
      quoted = false;
      ++at;
    } else if (!quoted && rest.starts_with("//")) {
      at = std::min(text.find('\n', at), text.size());
    } else if (!quoted && rest.starts_with("/*")) {
      at = std::min(text.find("*/", at + 2), text.size() - 2) + 2;
      line += ' ';
    } else {
      const size_t length = quoted && rest[0] == '\\' && rest.size() > 1 ? 2 : 1;
      if (rest[0] == '"') quoted = !quoted;
      line += rest.substr(0, length);
      at += length;
    }
  }
  return directives;
}

// Splits at the separators, but not inside quotes, which are dropped.
std::vector<std::string> words_in(string_view text, string_view separators) {
  std::vector<std::string> words(1);
  char quote = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\' && at + 1 < text.size()) {
      words.back() += text[++at];
    } else if (c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else if (quote == 0 && separators.find(c) != string_view::npos) {
      words.emplace_back();
    } else {
      words.back() += c;
    }
  }
  std::erase(words, "");
  return words;
}

class Collector {
 public:
  explicit Collector(SourceUnit& unit) : unit_(unit), folders_{unit.directory} {
    const std::vector<std::string> words = words_in(unit.options, blanks);
    for (size_t i = 0; i < words.size(); ++i) {
      const auto value_of = [&](string_view flag) -> std::optional<std::string> {
        if (!words[i].starts_with(flag)) return std::nullopt;
        if (words[i] != flag) return words[i].substr(flag.size());
        return i + 1 < words.size() ? words[++i] : "";
      };
      if (const auto folder = value_of("-I")) {
        folders_.push_back(unit.directory / Path(*folder));
      } else if (const auto file = value_of("-include")) {
        computed_.emplace('"' + *file + '"', unit.directory);
      } else if (const auto macro = value_of("-D"); macro && macro->find('=') != macro->npos) {
        const size_t equals = macro->find('=');
        macros_[macro->substr(0, equals)].insert(macro->substr(equals + 1));
      }
    }
  }

  void run() {
    unscanned_.emplace_back(&unit_.text, unit_.directory);
    for (const auto& [name, text] : unit_.headers) {
      unscanned_.emplace_back(&text, (unit_.directory / Path(name)).parent_path());
    }
    // A macro may be defined in a header that is scanned after its use.
    while (!unscanned_.empty()) {
      for (; !unscanned_.empty(); unscanned_.pop_front()) {
        scan(*unscanned_.front().first, unscanned_.front().second);
      }
      for (const auto& [expression, folder] : computed_) include_computed(expression, folder);
    }
  }

 private:
  void scan(const std::string& text, const Path& folder) {
    for (const std::string& directive : directives_in(base::without_byte_order_mark(text))) {
      string_view rest = directive;
      const string_view keyword = take_name(rest);
      if (keyword == "define") {
        const string_view name = take_name(rest);
        macros_[std::string(name)].emplace(skip_blanks(rest));
      } else if (keyword == "include" || keyword == "include_next" || keyword == "import") {
        rest = skip_blanks(rest);
        if (rest.starts_with('"') || rest.starts_with('<')) {
          include(rest.substr(1, rest.find_first_of("\">", 1) - 1), folder);
        } else {
          computed_.emplace(rest, folder);
        }
      }
    }
  }

  void include_computed(const std::string& expression, const Path& folder) {
    std::set<std::string> seen;
    for (std::deque texts{expression}; !texts.empty(); texts.pop_front()) {
      for (const std::string& word : words_in(texts.front(), " \t\r(),<>#")) {
        if (seen.size() == most_words || !seen.insert(word).second) continue;
        include(word, folder);
        for (size_t at = 0; at < word.size(); ++at) {
          string_view rest = string_view(word).substr(at);
          const auto macro = macros_.find(std::string(take_name(rest)));
          if (macro != macros_.end()) {
            for (const std::string& body : macro->second) {
              texts.push_back(word.substr(0, at).append(body).append(rest));
            }
          }
          at = word.size() - rest.size();
        }
      }
    }
  }

  void include(string_view name, const Path& includer_folder) {
    add_file(includer_folder / name);
    for (const Path& folder : folders_) add_file(folder / name);
  }

  void add_file(const Path& path) {
    std::string key = path.lexically_normal().string();
    if (unit_.headers.size() >= most_headers || unit_.headers.contains(key)) return;
    std::error_code error;  // also for whatever is not a regular file
    if (std::filesystem::file_size(path, error) > largest_header || error) return;
    try {
      const auto added = unit_.headers.emplace(std::move(key), base::read_file(path)).first;
      unscanned_.emplace_back(&added->second, path.parent_path());
    } catch (const base::Error&) {
      return;  // the driver cannot read it either
    }
  }

  SourceUnit& unit_;
  std::vector<Path> folders_;
  std::map<std::string, std::set<std::string>> macros_;
  std::set<std::pair<std::string, Path>> computed_;            // with the includer's folder
  std::deque<std::pair<const std::string*, Path>> unscanned_;  // likewise
};

}  // namespace

void collect_headers(SourceUnit& unit) { Collector(unit).run(); }

}  // namespace perfcast::interpose
