#include "rewriter/compiler.h"

#include "base/output_checks.h"
#include "base/text.h"
#include "rewriter/preprocess.h"

namespace perfcast::rewriter {

void check_output(const CommandLine& command) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(command.output(), absent)) return;
  for (const Argument& argument : command.arguments) {
    if (argument.kind == Argument::Kind::source || argument.kind == Argument::Kind::input)
      base::check_apart(argument.words[0], {command.output()});
  }
  for (const std::string& word : command.given) {
    if (word.starts_with('@')) base::check_apart(word.substr(1), {command.output()});
  }
}

std::string version_of(const CommandLine& command) {
  return base::run_and_capture({command.compiler + Words{"--version"}}).out;
}

bool is_llvm_19(const std::string& version) {
  return version.find("lang version 19.") != std::string::npos ||
         version.find("flang-new version 19.") != std::string::npos;
}

void require_llvm_19(bool is_19, const CommandLine& command, const char* mode) {
  base::require<base::UsageError>(
      is_19,
      "--for {} works on LLVM 19's IR, which {} does not make (see its --version); use "
      "clang-19, clang++-19 or flang-new-19",
      mode, command.compiler.back());
}

Compiler probe_compiler(const Words& compiler, const std::string& language,
                        const base::Path& scratch) {
  const std::string said =
      base::run_and_capture(
          {compiler + Words{"-E", "-v", "-x", language, "/dev/null"}, {{"LC_ALL", "C"}}})
          .err;
  Compiler found{said.find("clang version") != std::string::npos};
  bool listing = false;
  for (const std::string& line : base::split(said, '\n')) {
    listing = listing && !line.starts_with("End of search list");
    base::Path folder = line;
    // From the compiler's own folder, take only the headers that Clang lacks. Given the whole
    // folder, Clang's headers would defer to their namesakes there, which it cannot parse.
    if (listing && exists(folder / "stdatomic.h")) {
      std::error_code there_already;
      for (const char* name : {"quadmath.h", "openacc.h", "ISO_Fortran_binding.h", "backtrace.h"})
        create_symlink(folder / name, scratch / name, there_already);
      folder = scratch;
    }
    if (listing) found.search_flags.insert(found.search_flags.end(), {"-idirafter", folder});
    listing = listing || line.starts_with("#include <...>");
  }
  return found;
}

base::ExitStatus check_originals(const CommandLine& command, const Compiler& compiler) {
  // Assembly sources stay in the command, so that their dependency files are written.
  CommandLine check = command;
  std::erase_if(check.arguments, [](const Argument& one) {
    return one.kind == Argument::Kind::input && one.language != "assembler-with-cpp";
  });
  return base::run_in_foreground({check.argv() + Words{"-fsyntax-only", "-Wno-unknown-pragmas"} +
                                  (compiler.is_clang ? Words{"-Qunused-arguments"} : Words{})});
}

// The copy keeps the file's name, because the compiler names the object file after it.
SourceCopy place_copy(const CommandLine& command, Argument& source, const Compiler& compiler,
                      const base::Path& scratch, Words& flags) {
  const base::Path original = source.words[0];
  const base::Path folder =
      scratch / std::to_string(std::distance(std::filesystem::directory_iterator(scratch), {}));
  SourceCopy copy{command.compilation(source), folder / original.filename()};
  copy.original.flags = copy.original.flags + compiler.search_flags;
  copy.original.by_clang = compiler.is_clang;
  if (!compiler.is_clang) imitate_compiler(copy.original);
  // The copy of a preprocessed file has macros again.
  source.words = source.preprocessed
                     ? Words{"-x", source.language, copy.path, "-x", source.forced_language}
                     : Words{copy.path};
  create_directory(folder);
  flags = flags + prefix_map_flags(copy.path, copy.original);
  return copy;
}

base::Path library_path(const std::string& file) {
  base::Path path = base::install_root() / "lib" / file;
  base::require(exists(path), "{} is missing; the installation of perfcast is incomplete",
                path.string());
  return path;
}

Words link_flags(const CommandLine& command, const std::string& name) {
  if (!command.links) return {};
  const base::Path library =
      library_path(fmt::format("lib{}.{}", name, command.links_statically ? "a" : "so"));
  const std::string folder = library.parent_path();
  // A static program with a run path crashes while it relocates itself.
  if (command.links_statically) return {"-L" + folder, "-l" + name};
  // -Wl splits at commas, and flang has no -Xlinker.
  if (folder.find(',') != std::string::npos)
    return {"-L" + folder, "-l" + name, "-Xlinker", "-rpath=" + folder};
  return {"-L" + folder, "-l" + name, "-Wl,-rpath," + folder};
}

}  // namespace perfcast::rewriter
