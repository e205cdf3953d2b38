#include <algorithm>

#include "cli/verbs.h"
#include "cpuside/cache/rewrite/rewrite.h"
#include "rewriter/other_compiler.h"

namespace perfcast::cli {
namespace {

struct RewriteOptions {
  std::string file;
  std::string output = "-";
  std::string build;
  std::vector<std::string> functions;
  std::vector<std::string> flags;
};

int rewrite(const RewriteOptions& options) {
  base::require(!rewriter::is_rewritten(base::read_source(options.file)),
                "{} has been rewritten already; give the original", options.file);
  base::check_writable({options.output});
  rewriter::Compilation compilation =
      rewriter::find_compilation(options.file, options.build, options.flags);
  // A database's compiler is not run, since the database may have come from anywhere.
  compilation.by_clang = compilation.compiler.back().find("clang") != std::string::npos;
  compilation.compiler = {"gcc"};
  compilation.by_clang = compilation.by_clang || !rewriter::imitate_compiler(compilation);
  if (compilation.by_clang) compilation.compiler = {"clang-19"};
  const rewriter::Rewritten rewritten = rewriter::rewrite_for_cache(compilation, options.functions);
  std::vector<std::string> inputs = rewritten.read;
  inputs.push_back(options.build.ends_with(".json")
                       ? options.build
                       : (base::Path(options.build) / "compile_commands.json").string());
  for (const std::string& flag : options.flags) {
    if (flag.starts_with('@')) inputs.push_back(flag.substr(1));
  }
  for (const std::string& input : inputs) base::check_apart(input, {options.output});
  for (const std::string& name : options.functions) {
    if (std::ranges::count(rewritten.unit.functions_found, name) == 0)
      say(fmt::format("{} does not define {}; another rewritten file must", options.file, name));
  }
  for (const trace::Untraced& gap : rewritten.unit.untraced)
    say(fmt::format("{}:{}: not traced: {}", gap.file, gap.line, gap.reason));
  deliver("", stdout, {{options.output, [&] { return rewritten.text; }}});
  return 0;
}

Action declare(Flags& flags) {
  const auto options = std::make_shared<RewriteOptions>();
  flags.text({"file", "", "C or C++"}, options->file);
  flags.require("file");
  flags.text({"-o,--output", "FILE", "where to write it (stdout)"}, options->output);
  flags.text({"-p", "BUILD", "the folder with compile_commands.json"}, options->build);
  flags.list({"--function", "NAME", "trace only during calls of this function"},
             options->functions);
  flags.command("[-- FLAGS]", options->flags);
  return [options] {
    base::require<base::UsageError>(
        options->flags.empty() || options->flags[0].starts_with('-') ||
            options->flags[0].starts_with('@'),
        "rewrite takes one file; `perfcast cc --for cache` builds many");
    return rewrite(*options);
  };
}

}  // namespace

Verb rewrite_verb() {
  return {"rewrite", "Write a C or C++ file that records its accesses; flags go after --",
          "  perfcast rewrite solver.c -o traced.c -- -Iinclude -DN=512\n"
          "  perfcast rewrite src/solver.cpp -p build --function solve",
          declare};
}

}  // namespace perfcast::cli
