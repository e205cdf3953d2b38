#include "rewriter/preprocess.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/process.h"
#include "base/text.h"
#include "base/words.h"

namespace perfcast::rewriter {
namespace {

using namespace base::words;

std::optional<std::string> preprocess(const Compilation& compilation, const Words& flags,
                                      const std::string& file) try {
  const base::TemporaryDirectory scratch;
  const base::Path output = scratch.path() / "preprocessed";
  // The time macros are fixed, so that two runs give the same text.
  const Words argv = compilation.compiler + flags +
                     Words{"-w", "-D__TIME__=0", "-D__DATE__=0", "-D__TIMESTAMP__=0",  "-E",
                           "-o", output,         "-x",           compilation.language, file};
  if (!base::run_and_capture({.argv = argv, .directory = compilation.directory}).status.ok())
    return std::nullopt;
  return base::read_file(output);
} catch (const base::SpawnError&) {
  return std::nullopt;
}

// # 12 "file" flags
struct LineMarker {
  std::string file;
  unsigned line = 0;
  bool in_system_header = false;
};

std::optional<LineMarker> marker_in(const std::string& line) {
  const size_t open = line.find('"');
  const size_t close = line.rfind('"');
  if (!line.starts_with("# ") || open >= close) return std::nullopt;
  const auto number = base::parse_count(base::trimmed(line.substr(2, open - 2)));
  if (!number) return std::nullopt;
  return LineMarker{line.substr(open + 1, close - open - 1), static_cast<unsigned>(*number),
                    line.find('3', close) != std::string::npos};
}

PreprocessedFile read_preprocessed(const Compilation& compilation, const std::string& text) {
  PreprocessedFile result{compilation};
  FileLine place;
  bool in_system_header = false;
  for (const std::string& line : base::split(text, '\n')) {
    if (const std::optional<LineMarker> marker = marker_in(line)) {
      place = {base::Path(marker->file).filename(), marker->line};
      in_system_header = marker->in_system_header;
      if (!in_system_header && marker->file.find('\\') == std::string::npos)
        result.spellings.try_emplace(base::Path(marker->file).lexically_normal(), marker->file);
      continue;
    }
    if (!line.starts_with('#') && !in_system_header &&
        line.find_first_of("[*>(") != std::string::npos)
      result.code.insert(place);
    ++place.second;
    // Under -g3, gcc keeps the definitions. Only their uses matter.
    if (line.starts_with("#define ") || line.starts_with("#undef ")) continue;
    std::ranges::copy_if(line, std::back_inserter(result.tokens),
                         [](unsigned char c) { return std::isspace(c) == 0; });
  }
  return result;
}

// The predefined macros by name, each written as after -D. Those from -include files are left out.
std::optional<std::map<std::string, std::string>> predefined(const Compilation& compilation,
                                                             const Words& flags) {
  const std::optional<std::string> text =
      preprocess(compilation, flags + Words{"-dD"}, "/dev/null");
  if (!text) return std::nullopt;
  std::map<std::string, std::string> macros;
  bool in_file = false;
  for (const std::string& line : base::split(*text, '\n')) {
    if (const auto marker = marker_in(line)) in_file = !marker->file.starts_with('<');
    if (!in_file && line.starts_with("#undef ")) macros.erase(line.substr(7));
    if (in_file || !line.starts_with("#define ")) continue;
    std::string definition = line.substr(8) + ' ';
    definition[definition.find(' ')] = '=';
    macros[definition.substr(0, definition.find_first_of("=("))] = definition;
  }
  return macros;
}

// These promise features of the language, which Clang has or lacks whatever gcc says.
bool describes_language(std::string_view macro) {
  return std::ranges::any_of(std::array{"__cpp", "__cplusplus", "__STDC", "__FLT", "__BFLT"},
                             [&](const char* start) { return macro.starts_with(start); });
}

}  // namespace

std::optional<std::string> PreprocessedFile::tokens_of_copy(const std::string& text) const {
  const base::TemporaryDirectory scratch;
  const base::Path copy = scratch.path() / base::Path(compilation.file).filename();
  base::write_file(copy, text);
  const auto output = preprocess(
      compilation, compilation.compiler_flags + prefix_map_flags(copy, compilation), copy);
  return output ? std::optional(read_preprocessed(compilation, *output).tokens) : std::nullopt;
}

std::optional<PreprocessedFile> preprocess_file(const Compilation& compilation) {
  const std::optional<std::string> text =
      compilation.preprocessed
          ? base::read_file(compilation.directory / compilation.file)
          : preprocess(compilation, compilation.compiler_flags, compilation.file);
  return text ? std::optional(read_preprocessed(compilation, *text)) : std::nullopt;
}

bool imitate_compiler(Compilation& compilation) {
  const auto with_flags = predefined(compilation, compilation.compiler_flags);
  if (!with_flags) return false;
  if (with_flags->contains("__clang__")) return true;
  auto plain = predefined(compilation, {}).value_or(*with_flags);
  Words changes;
  for (const auto& [name, definition] : *with_flags) {
    if (plain[name] != definition && !describes_language(name))
      changes.push_back("-D" + definition);
    plain.erase(name);
  }
  for (const auto& [name, definition] : plain) {
    if (!describes_language(name)) changes.push_back("-U" + name);
  }
  // A file that gcc preprocessed has glibc's gcc-only attributes and types.
  if (compilation.preprocessed) {
    changes.emplace_back("-D__malloc__(...)=__malloc__");
    if (compilation.language == "c")
      changes = changes + Words{"-D_Float32=float", "-D_Float64=double", "-D_Float32x=double",
                                "-D_Float64x=long double", "-D_Float128=__float128"};
  }
  compilation.flags = changes + compilation.flags;
  return true;
}

std::string absolute_header(const base::Path& header, const base::Path& directory) {
  return directory / "." / header;
}

Words prefix_map_flags(const base::Path& copy, const Compilation& original) {
  const auto folder_of = [](const std::string& file) {
    return file.substr(0, file.rfind('/') + 1);
  };
  // With a map for macros, Clang would tidy every __FILE__. Its __BASE_FILE__ follows #line.
  const char* what = original.by_clang ? "debug" : "file";
  Words flags;
  for (const auto& [from, to] :
       {std::pair(folder_of(copy), folder_of(original.file)),
        std::pair(absolute_header("", original.directory), std::string())}) {
    if (from.find('=') == std::string::npos)
      flags.push_back(fmt::format("-f{}-prefix-map={}={}", what, from, to));
  }
  return flags;
}

}  // namespace perfcast::rewriter
