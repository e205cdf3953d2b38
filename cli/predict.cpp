#include "base/error.h"
#include "cli/report_options.h"
#include "cli/verbs.h"

namespace perfcast::cli {
namespace {

Action declare(Flags& flags) {
  const auto options = std::make_shared<ReportOptions>();
  gpu::KernelCall& call = options->call.emplace();
  flags.text({"file", "", "the kernel's source, in OpenCL C, CUDA (.cu) or HIP (.hip)"},
             options->input);
  flags.text({"-k,--kernel", "NAME", "choose the kernel; write f<int> for a template"},
             call.kernel);
  flags.text({"--global", "X[,Y[,Z]]", "set the global size, as C expressions"}, call.global);
  flags.text({"--local", "X[,Y[,Z]]", "set the work-group size"}, call.local);
  flags.text({"--grid", "X[,Y[,Z]]", "set the CUDA grid's size in blocks, instead of --global"},
             call.grid);
  flags.text({"--block", "X[,Y[,Z]]", "set the CUDA block's size in threads"}, call.block);
  flags.text({"--shared", "BYTES", "set each block's dynamic shared memory"}, call.shared);
  flags.list({"--arg", "NAME=VALUE",
              "give an argument: a value, or a buffer as\n"
              "TYPE:COUNT[:zeros|random|iota] or @FILE.npy"},
             call.arguments);
  flags.list({"-D", "NAME[=VALUE]", "define a macro, overriding the file's"},
             options->edits.defines);
  flags.list({"-I", "DIR", "look for headers here too"}, call.include_folders);
  flags.text({"--build-options", "OPTIONS", "compile with these options of clBuildProgram or nvcc"},
             call.build_options);
  flags.allow_any_words("--build-options");
  flags.require("file");
  flags.exclude("--grid", {"--global", "--local"});
  add_analysis(flags, *options);
  flags.usual("--kernel --global --local --arg -D --machine --vary --json --html");
  return [options] {
    const gpu::KernelCall& sizes = *options->call;
    base::require<base::UsageError>(sizes.grid.empty() == sizes.block.empty(),
                                    "--grid and --block go together");
    base::require<base::UsageError>(!sizes.global.empty() || !sizes.grid.empty(),
                                    "--global is required, or else --grid and --block");
    check_outputs(*options);
    return deliver_report(*options, stdout);
  };
}

}  // namespace

Verb predict_verb() {
  return {"predict", "Predict one kernel's time from its source, with no app",
          "  perfcast predict gemm.cl -m a100 --global n,n --local 16,16 --arg n=4096 \\\n"
          "    --arg 'a=float:n*n' --arg 'b=float:n*n' --arg 'c=float:n*n'\n"
          "  perfcast predict copy.cl -m a100,mi250x --global n/WORK --vary WORK=1,2,4 \\\n"
          "    --vary local-size --arg n=1048576 --arg in=float:n --arg out=float:n\n"
          "  perfcast predict scale.cu -k 'scale<float>' --grid n/256 --block 256 \\\n"
          "    --arg n=1048576 --arg a=2 --arg x=float:n",
          declare};
}

}  // namespace perfcast::cli
