// `cc --for cache`. The compiler first checks the originals, which gives the user's own warnings
// and dependency files; then it compiles the rewritten copies in silence.

#include <algorithm>

#include "cli/cc.h"
#include "cli/compiler.h"
#include "cli/output.h"
#include "rewriter/cache_rewrite.h"

namespace perfcast::cli {
namespace {

using Kind = rewriter::Argument::Kind;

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
  const base::ExitStatus checked = check_originals(command, compiler);
  if (!checked.ok()) return checked;

  rewriter::CommandLine changed = command;
  std::vector<Copy> copies;
  Words quiet{"-w"};
  for (rewriter::Argument& argument : changed.arguments) {
    if (argument.kind != Kind::source || rewriter::is_rewritten(base::read_file(argument.words[0])))
      continue;
    const Copy& copy =
        copies.emplace_back(place_copy(command, argument, compiler, scratch.path(), quiet));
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
