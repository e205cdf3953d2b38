// Owners of OpenCL objects, and errors as exceptions.
#pragma once

#include <CL/cl.h>

#include <memory>
#include <type_traits>

#include "base/error.h"

namespace perfcast::replay {

template <class Handle, auto release>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>,
                              std::integral_constant<decltype(release), release>>;

using ContextHandle = Owned<cl_context, &clReleaseContext>;
using QueueHandle = Owned<cl_command_queue, &clReleaseCommandQueue>;
using ProgramHandle = Owned<cl_program, &clReleaseProgram>;
using KernelHandle = Owned<cl_kernel, &clReleaseKernel>;
using MemoryHandle = Owned<cl_mem, &clReleaseMemObject>;
using SamplerHandle = Owned<cl_sampler, &clReleaseSampler>;
using EventHandle = Owned<cl_event, &clReleaseEvent>;

inline void check(cl_int status, const char* action) {
  if (status != CL_SUCCESS)
    base::fail("the replay device could not {} (OpenCL error {})", action, status);
}

// Calls an OpenCL function whose last parameter receives the status.
template <class Function, class... Args>
auto create(const char* action, Function function, Args... args) {
  cl_int status = CL_SUCCESS;
  const auto handle = function(args..., &status);
  check(status, action);
  return handle;
}

template <class T>
void set_argument(cl_kernel kernel, cl_uint index, const T& value) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle is passed by its address and size
  check(clSetKernelArg(kernel, index, sizeof value, static_cast<const void*>(&value)),
        "take an argument");
}

}  // namespace perfcast::replay
