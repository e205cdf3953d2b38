// A worker reads an Assignment on stdin and answers on stdout. It runs the recorded code, so it may
// crash or hang; perfcast then starts another for the remaining tasks. Each engine has a program of
// its own, since PoCL's LLVM and ours crash in one process.
#pragma once

#include <functional>

#include "gpu/replay/engine.h"
#include "gpu/worker/protocol.h"

namespace perfcast::gpu {

using EngineMaker = std::function<std::unique_ptr<replay::Engine>(const Assignment&)>;

// Returns the exit status. The engine is not destroyed, since that takes a while and frees nothing
// that matters.
int serve(const EngineMaker& make_engine);

}  // namespace perfcast::gpu
