// perfcast-jit: the worker that runs kernels through LLVM's JIT, and plays trace files.

#include <unistd.h>

#include "gpu/replay/jit/engine.h"
#include "gpu/worker/worker.h"

int main() {
  ::_exit(perfcast::gpu::serve([](const perfcast::gpu::Assignment& assignment) {
    return perfcast::replay::make_jit_engine(assignment.bitcode, assignment.flushes_denormals,
                                             assignment.options.threads);
  }));
}
