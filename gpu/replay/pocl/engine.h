// The engine that runs kernels as OpenCL C on an OpenCL device, which by default is PoCL.
#pragma once

#include "gpu/replay/engine.h"

namespace perfcast::replay {

struct OpenclProgram {
  std::string source;
  bool has_prototypes = false;  // as in kernelpass::CompiledProgram
  bool flushes_denormals = false;
  std::vector<std::pair<std::string, std::string>> originals;  // texts and options to time
};

// Throws base::Error if there is no such device. If the program cannot be built, `compile` throws.
std::unique_ptr<Engine> make_opencl_engine(const std::string& device, unsigned threads,
                                           const OpenclProgram& program);

}  // namespace perfcast::replay
