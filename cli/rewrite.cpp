#include "base/error.h"
#include "cli/output.h"
#include "cli/verbs.h"
#include "cpuside/cache/compile.h"

namespace perfcast::cli {
namespace {

int rewrite(const cache::RewriteRequest& request) {
  base::require<base::UsageError>(request.flags.empty() || request.flags[0].starts_with('-') ||
                                      request.flags[0].starts_with('@'),
                                  "rewrite takes one file; `perfcast cc --for cache` builds many");
  const cache::RewriteResult result = cache::rewrite(request);
  for (const std::string& name : result.undefined_functions)
    say(fmt::format("{} does not define {}; another rewritten file must define it", request.file,
                    name));
  for (const trace::Untraced& gap : result.untraced)
    say(fmt::format("{}:{}: not traced: {}", gap.file, gap.line, gap.reason));
  deliver("", stdout, {{request.output, [&] { return result.text; }}});
  return 0;
}

Action declare(Flags& flags) {
  const auto request = std::make_shared<cache::RewriteRequest>();
  flags.text({"file", "", "the source, in C or C++"}, request->file);
  flags.require("file");
  flags.text({"-o,--output", "FILE", "write the rewritten source here (default: stdout)"},
             request->output);
  flags.text({"-p", "BUILD", "take the flags from this folder's compile_commands.json"},
             request->build);
  flags.list({"--function", "NAME", "trace only during calls of this function"},
             request->functions);
  flags.command("[-- FLAGS]", request->flags);
  return [request] { return cli::rewrite(*request); };
}

}  // namespace

Verb rewrite_verb() {
  return {"rewrite", "Rewrite a C or C++ file so that it records its accesses",
          "  perfcast rewrite solver.c -o traced.c -- -Iinclude -DN=512\n"
          "  perfcast rewrite src/solver.cpp -p build --function solve",
          declare};
}

}  // namespace perfcast::cli
