// The engine that compiles kernels' IR with LLVM's ORC JIT, and calls them in this process.
#pragma once

#include <map>

#include "gpu/replay/engine.h"

namespace perfcast::replay {

// `bitcode` is as in kernelpass::CompiledProgram, and must outlive the engine.
std::unique_ptr<Engine> make_jit_engine(const std::map<std::string, std::string>& bitcode,
                                        bool flushes_denormals, unsigned threads);

}  // namespace perfcast::replay
