#include "cpuside/roofline/compile.h"

#include <fmt/ranges.h>

#include "rewriter/compiler.h"

namespace perfcast::roofline {
namespace {

using namespace rewriter;

struct Linking {
  bool lto = false;
  bool at_level_0 = false;
  Words linker;  // the flags that choose the linker
};

Linking linking_of(const CommandLine& command) {
  Linking linking;
  for (const Argument& argument : command.arguments) {
    const std::string& word = argument.words[0];
    if (word == "-flto" || word.starts_with("-flto=") || word == "-fno-lto")
      linking.lto = word != "-fno-lto";
    if (word.starts_with("-O")) linking.at_level_0 = word == "-O0";
    if (word.starts_with("-fuse-ld=") || word.starts_with("--ld-path="))
      linking.linker.push_back(word);
  }
  return linking;
}

// Link-time optimisation makes the code that runs, so the plugin must come after it. Of the
// linkers, only lld loads one. It optimises bitcode even without -flto.
Words link_time_flags(const CommandLine& command, const Linking& linking,
                      const std::string& plugin) {
  const auto is_our_lld = [&](const Words& linker) {
    return base::run_and_capture({command.compiler + linker + Words{"-Wl,--version"}})
               .out.find("LLD 19.") != std::string::npos;
  };
  Words flags;
  if (linking.linker.empty() || !is_our_lld(linking.linker)) {
    if (!linking.lto) return {};
    flags = {"-fuse-ld=lld"};
    base::require<base::UsageError>(
        is_our_lld(linking.linker + flags),
        "--for roofline with -flto must link with lld 19; install lld-19, or leave out -flto");
  }
  // ThinLTO's cache does not tell instrumented code from plain, and at level 0 it runs no plugin.
  flags.push_back("-Wl,--thinlto-cache-dir=,--load-pass-plugin=" + plugin);
  if (linking.at_level_0) flags.emplace_back("-Wl,--lto-O1");
  return flags;
}

}  // namespace

base::ExitStatus compile(const CommandLine& command, const Words& functions) {
  const std::string version = version_of(command);
  require_llvm_19(is_llvm_19(version), command, "roofline");
  const std::string plugin = library_path("libperfcast-roofline-pass.so");
  const Linking linking = linking_of(command);
  // These go first, so that the user's own -g wins.
  Words early{"-gline-tables-only", "-fpass-plugin=" + plugin};
  if (version.find("clang") != std::string::npos) early.emplace_back("-Qunused-arguments");
  Words argv = command.given;
  argv.insert(argv.begin() + std::ssize(command.compiler), early.begin(), early.end());
  argv = argv + link_flags(command, "perfcast-roofline");
  if (command.links) argv = argv + link_time_flags(command, linking, plugin);
  return base::run_in_foreground(
      {argv,
       {{"PERFCAST_KEEP_FUNCTIONS", fmt::format("{}", fmt::join(functions, "\n"))},
        {"PERFCAST_LTO", linking.lto ? "1" : "0"}}});
}

}  // namespace perfcast::roofline
