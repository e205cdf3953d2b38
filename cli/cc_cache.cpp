// `cc --for cache`. The compiler first checks the originals, which gives the user's own warnings
// and dependency files; then it compiles the rewritten copies in silence.

#include <algorithm>

#include "base/text.h"
#include "cli/cc.h"
#include "cli/output.h"
#include "rewriter/cache_rewrite.h"

namespace perfcast::cli {
namespace {

using Kind = rewriter::Argument::Kind;
using Words = std::vector<std::string>;

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

struct Compiler {
  bool is_clang = false;
  Words search_flags;  // for the headers that only it would find, as mpicc does mpi.h
};

Compiler ask(const Words& compiler, const std::string& language, const base::Path& scratch) {
  const std::string said =
      base::run_and_capture(
          {compiler + Words{"-E", "-v", "-x", language, "/dev/null"}, {{"LC_ALL", "C"}}})
          .err;
  Compiler found{said.find("clang version") != std::string::npos};
  bool listing = false;
  for (const std::string& line : base::split(said, '\n')) {
    listing = listing && !line.starts_with("End of search list");
    base::Path folder = line;
    // Of the compiler's own headers only those that Clang lacks: its own would defer to the others,
    // which it cannot read.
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

struct Copy {
  rewriter::Compilation original;
  base::Path path;
};

void give_up_on(const Copy& copy, const std::string& reason, const std::string& details) {
  say(fmt::format("{} is compiled as it is, and NOT traced: {}\n{}", copy.original.file, reason,
                  details));
  base::write_file(copy.path,
                   rewriter::leave_untraced(copy.original, "the whole file: " + reason).text);
}

}  // namespace

base::ExitStatus compile_for_cache(const rewriter::CommandLine& command,
                                   const CompileOptions& options) {
  Words library =
      link_flags(command, command.links_statically ? "perfcast-cache-static" : "perfcast-cache");
  if (command.links && command.links_statically) {
    library.push_back("@" + library_path("libperfcast-cache-static.flags").string());
  }
  const auto source = std::ranges::find(command.arguments, Kind::source, &rewriter::Argument::kind);
  if (source == command.arguments.end()) return base::run_in_foreground({command.argv() + library});
  for (const rewriter::Argument& argument : command.arguments) {
    if (argument.kind != Kind::source || std::filesystem::is_regular_file(argument.words[0]))
      continue;
    if (argument.words[0] == "-" || std::filesystem::exists(argument.words[0]))
      say(fmt::format("{} is no regular file, so nothing in this step is traced",
                      argument.words[0]));
    return base::run_in_foreground({command.argv() + library});
  }

  const base::TemporaryDirectory scratch;
  const Compiler compiler = ask(command.compiler, source->language, scratch.path());
  const Words unused = compiler.is_clang ? Words{"-Qunused-arguments"} : Words{};
  const base::ExitStatus checked = base::run_in_foreground(
      {command.argv({Kind::input}) + Words{"-fsyntax-only", "-Wno-unknown-pragmas"} + unused});
  if (!checked.ok()) return checked;

  rewriter::CommandLine changed = command;
  std::vector<Copy> copies;
  Words quiet{"-w"};
  for (rewriter::Argument& argument : changed.arguments) {
    if (argument.kind != Kind::source || rewriter::is_rewritten(base::read_file(argument.words[0])))
      continue;
    // Under its own name, from which the compiler makes that of the object file.
    const base::Path original = argument.words[0];
    const base::Path folder = scratch.path() / std::to_string(copies.size());
    Copy& copy = copies.emplace_back(command.compilation(argument), folder / original.filename());
    copy.original.flags = copy.original.flags + compiler.search_flags;
    argument.words[0] = copy.path;
    create_directory(folder);
    const std::string home = original.has_parent_path() ? original.parent_path() : ".";
    quiet = quiet +
            Words{"-iquote", home, fmt::format("-ffile-prefix-map={}={}", folder.string(), home)};
    try {
      base::write_file(copy.path,
                       rewriter::rewrite_for_cache(copy.original, options.functions,
                                                   compiler.is_clang ? Words{} : command.compiler)
                           .text);
    } catch (const base::UsageError&) {
      throw;
    } catch (const base::Error& error) {
      give_up_on(copy, "Clang cannot parse it", error.what());
    }
  }

  Words argv = changed.argv({Kind::dependencies}) + quiet + library;
  base::Output output = base::run_and_capture({argv});
  if (!output.status.ok() && output.err.find("always_inline") != std::string::npos) {
    argv.push_back(quiet.emplace_back("-DPFC_NO_INLINE"));
    output = base::run_and_capture({argv});
  }
  bool gave_up = false;
  for (const Copy& copy : output.status.ok() ? std::vector<Copy>() : copies) {
    const base::Output alone = base::run_and_capture(
        {changed.argv({Kind::dependencies, Kind::source, Kind::input, Kind::output}) + quiet +
         unused +
         Words{"-S", "-o", scratch.path() / "alone.s", "-x", copy.original.language, copy.path}});
    if (alone.status.ok()) continue;
    give_up_on(copy, "its rewritten form does not compile", alone.err.substr(0, 2000));
    gave_up = true;
  }
  if (gave_up) output = base::run_and_capture({argv});
  print(output.out, stdout);
  print(output.err, stderr);
  return output.status;
}

}  // namespace perfcast::cli
