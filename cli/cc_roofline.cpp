// `cc --for roofline`: the user's clang or flang, with our pass plugin and line numbers.

#include <fmt/ranges.h>

#include "cli/cc.h"

namespace perfcast::cli {

base::ExitStatus compile_for_roofline(const rewriter::CommandLine& command,
                                      const CompileOptions& options) {
  std::vector<std::string> argv = command.compiler;
  argv.emplace_back("--version");
  const std::string version = base::run_and_capture({argv}).out;
  base::require<base::UsageError>(version.find("lang version 19.") != std::string::npos ||
                                      version.find("flang-new version 19.") != std::string::npos,
                                  "--for roofline works on LLVM 19's IR, which {} does not make; "
                                  "use clang-19, clang++-19 or flang-new-19",
                                  command.compiler.back());
  argv = command.argv();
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
