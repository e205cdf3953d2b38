#include "cli/report_options.h"
#include "cli/verbs.h"

namespace perfcast::cli {
namespace {

Action declare(Flags& flags) {
  const auto options = std::make_shared<analysis::RecordRequest>();
  add_recording(flags, *options);
  return [options] {
    const analysis::RecordResult recorded = record(*options);
    return recorded.app.ok() && !recorded.whole ? 1 : end_as(recorded.app);
  };
}

}  // namespace

Verb record_verb() {
  return {"record", "Run an app, and record it for a later report",
          "  perfcast record -o app.rec -- ./app input.dat\n"
          "  perfcast record -k '^gemm' -s 10 -c 1 -- mpirun -n 4 ./app",
          declare};
}

}  // namespace perfcast::cli
