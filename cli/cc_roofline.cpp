// `cc --for roofline`: the user's clang or flang, with our pass plugin and line numbers.

#include <fmt/ranges.h>

#include "cli/cc.h"
#include "cli/compiler.h"

namespace perfcast::cli {

base::ExitStatus compile_for_roofline(const rewriter::CommandLine& command,
                                      const CompileOptions& options) {
  const std::string version = version_of(command);
  require_our_ir(makes_our_ir(version), command, "roofline");
  Words argv = command.argv();
  // First, so that the user's own -g wins.
  argv.insert(argv.begin() + std::ssize(command.compiler),
              {"-gline-tables-only",
               "-fpass-plugin=" + library_path("libperfcast-roofline-pass.so").string()});
  if (version.find("clang") != std::string::npos)
    argv.insert(argv.begin() + std::ssize(command.compiler), "-Qunused-arguments");
  for (const std::string& flag : link_flags(command, "perfcast-roofline")) argv.push_back(flag);
  return base::run_in_foreground(
      {argv, {{"PERFCAST_KEEP_FUNCTIONS", fmt::format("{}", fmt::join(options.functions, "\n"))}}});
}

}  // namespace perfcast::cli
