// The few OpenCL calls that every scenario of app.cpp needs. Any failure ends the process.
#pragma once

#include <CL/cl.h>

#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

namespace app {

inline constexpr size_t items = 64;
inline constexpr size_t bytes = items * sizeof(int);

// One program for all scenarios, so that the driver compiles it once.
inline const char* source = R"(
kernel void add(global int* out, global const int* in, int k) {
  size_t i = get_global_id(0);
  if (k < 0) out[i - ((size_t)1 << 60)] = 0;
  out[i] = (in ? in[i] : 0) + k;
}
typedef struct { int a; char b; long c; } Triple;
kernel void mixed(global int* out, Triple t, local int* scratch) {
  scratch[0] = t.a + t.b + t.c;
  out[0] = scratch[0];
}
kernel void pick(global int* out, read_only image2d_t image, sampler_t sampler) {
  out[0] = read_imagei(image, sampler, (int2)(9, 1)).x;
})";

inline void ok(cl_int error, int line = __builtin_LINE()) {
  if (error == CL_SUCCESS) return;
  std::fprintf(stderr, "OpenCL error %d at line %d\n", error, line);
  std::_Exit(70);
}

// Calls a function whose last parameter is its error.
template <class Function, class... Arguments>
auto make(Function function, Arguments... arguments) {
  cl_int error = CL_SUCCESS;
  auto result = function(arguments..., &error);
  ok(error);
  return result;
}

template <class T, class Function, class... Arguments>
T info(Function function, Arguments... arguments) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression)
  ok(function(arguments..., sizeof(T), static_cast<void*>(&value), nullptr));
  return value;
}

template <class... Arguments>
void set(cl_kernel kernel, const Arguments&... arguments) {
  cl_uint index = 0;
  // NOLINTNEXTLINE(bugprone-sizeof-expression)
  (ok(clSetKernelArg(kernel, index++, sizeof(Arguments), static_cast<const void*>(&arguments))),
   ...);
}

struct Device {
  cl_device_id id = nullptr;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
  cl_program program = nullptr;
  cl_kernel add = nullptr;

  explicit Device(cl_command_queue_properties flags = 0, cl_device_type type = CL_DEVICE_TYPE_CPU,
                  size_t index = 0) {
    std::vector<cl_platform_id> platforms(16);
    cl_uint count = 0;
    ok(clGetPlatformIDs(platforms.size(), platforms.data(), &count));
    std::vector<cl_device_id> devices(index + 1);
    for (cl_uint i = 0; i < count && devices[index] == nullptr; ++i) {
      clGetDeviceIDs(platforms[i], type, devices.size(), devices.data(), nullptr);
    }
    id = devices[index];
    context = make(clCreateContext, nullptr, 1, &id, nullptr, nullptr);
    queue = make(clCreateCommandQueue, context, id, flags);
    use(from_text(source), "");
  }

  cl_program from_text(const char* text) const {
    return make(clCreateProgramWithSource, context, 1, &text, nullptr);
  }

  void use(cl_program unbuilt, const char* options) {
    program = unbuilt;
    ok(clBuildProgram(program, 0, nullptr, options, nullptr, nullptr));
    add = make(clCreateKernel, program, "add");
  }

  // Holds 0, 1, 2, ...
  cl_mem buffer(cl_mem_flags flags = 0, size_t count = items) const {
    std::vector<int> values(count);
    std::iota(values.begin(), values.end(), 0);
    return make(clCreateBuffer, context, flags | CL_MEM_COPY_HOST_PTR, count * sizeof(int),
                values.data());
  }

  void launch(cl_kernel kernel, cl_event after = nullptr, cl_event* event = nullptr) const {
    ok(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items, &items, after ? 1 : 0,
                              after ? &after : nullptr, event));
  }

  void run_add(cl_mem out, cl_mem in, int k) const {
    set(add, out, in, k);
    launch(add);
  }

  // Prints the sum of the first `items` numbers, once the queue is empty.
  void print(cl_mem buffer) const {
    std::vector<int> values(items);
    ok(clFinish(queue));
    ok(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, values.data(), 0, nullptr, nullptr));
    std::printf("sum %d\n", std::accumulate(values.begin(), values.end(), 0));
  }
};

}  // namespace app
