// The OpenCL calls that libtrace.so intercepts. This one table gives the exported symbols, the
// layer's dispatch table and the hooks' types. A hook never throws, and returns what the driver
// returned.
#pragma once

#include <CL/cl_icd.h>

#include <memory>

#include "base/opencl_info.h"

// X(name, number of parameters)
// clang-format off
#define PERFCAST_HOOKS(X)                                                                          \
  /* device_emulation.cpp */                                                                       \
  X(clGetDeviceIDs, 5) X(clGetDeviceInfo, 5) X(clCreateContextFromType, 5)                         \
  X(clGetKernelWorkGroupInfo, 6)                                                                   \
  /* queues.cpp */                                                                                 \
  X(clCreateCommandQueue, 4) X(clCreateCommandQueueWithProperties, 4) X(clGetCommandQueueInfo, 5)  \
  X(clGetEventInfo, 5) X(clGetEventProfilingInfo, 5) X(clRetainEvent, 1) X(clReleaseEvent, 1)      \
  X(clSetEventCallback, 4) X(clCreateUserEvent, 2)                                                 \
  /* memory_objects.cpp */                                                                         \
  X(clCreateBuffer, 5) X(clCreateBufferWithProperties, 6) X(clCreateSubBuffer, 5)                  \
  X(clCreateImage, 6) X(clCreateImageWithProperties, 7) X(clCreateImage2D, 8)                      \
  X(clCreateImage3D, 10) X(clCreateSampler, 5) X(clCreateSamplerWithProperties, 3)                 \
  X(clReleaseSampler, 1) X(clSVMAlloc, 4) X(clSVMFree, 2) X(clEnqueueSVMFree, 8)                   \
  /* transfers.cpp */                                                                              \
  X(clEnqueueReadBuffer, 9) X(clEnqueueWriteBuffer, 9) X(clEnqueueCopyBuffer, 9)                   \
  X(clEnqueueFillBuffer, 9) X(clEnqueueReadBufferRect, 14) X(clEnqueueWriteBufferRect, 14)         \
  X(clEnqueueCopyBufferRect, 13) X(clEnqueueReadImage, 11) X(clEnqueueWriteImage, 11)              \
  X(clEnqueueCopyImage, 9) X(clEnqueueFillImage, 8) X(clEnqueueCopyImageToBuffer, 9)               \
  X(clEnqueueCopyBufferToImage, 9) X(clEnqueueMapBuffer, 10) X(clEnqueueMapImage, 12)              \
  X(clEnqueueUnmapMemObject, 6) X(clEnqueueSVMMemcpy, 8) X(clEnqueueSVMMemFill, 8)                 \
  X(clEnqueueSVMMap, 8) X(clEnqueueSVMUnmap, 5)                                                    \
  /* programs.cpp */                                                                               \
  X(clCreateProgramWithSource, 5) X(clCreateProgramWithBinary, 7) X(clCreateProgramWithIL, 4)      \
  X(clCreateProgramWithBuiltInKernels, 5) X(clBuildProgram, 6) X(clCompileProgram, 9)              \
  X(clLinkProgram, 9) X(clGetProgramInfo, 5) X(clReleaseProgram, 1)                                \
  /* kernels.cpp */                                                                                \
  X(clCreateKernel, 3) X(clCreateKernelsInProgram, 4) X(clCloneKernel, 2) X(clReleaseKernel, 1)    \
  X(clSetKernelArg, 4) X(clSetKernelArgSVMPointer, 3) X(clSetKernelExecInfo, 4)                    \
  X(clEnqueueNDRangeKernel, 9) X(clEnqueueTask, 5)                                                 \
  /* opaque_commands.cpp */                                                                        \
  X(clGetExtensionFunctionAddressForPlatform, 2) X(clEnqueueNativeKernel, 10)                      \
  X(clEnqueueMigrateMemObjects, 7)
// clang-format on

namespace perfcast::interpose {

using base::query, base::query_list, base::query_text, base::Reply;

// The next layer's functions, or the loader's own. Calls through this table are not recorded.
extern cl_icd_dispatch driver;

template <auto release>
struct Release {
  void operator()(auto* object) const { (driver.*release)(object); }
};
// Owns one reference to an object of the driver.
template <class Object, auto release>
using Owned = std::unique_ptr<Object, Release<release>>;

namespace hooks {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a name
#define PERFCAST_DECLARE(name, parameters) decltype(::name) name;
PERFCAST_HOOKS(PERFCAST_DECLARE)
#undef PERFCAST_DECLARE
}  // namespace hooks

}  // namespace perfcast::interpose
