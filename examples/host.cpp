#include "examples/host.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "base/embedded.h"

namespace examples {

std::span<const perfcast::base::EmbeddedFile> kernel_files();

namespace {

void check(cl_int status, const std::string& action) {
  if (status != CL_SUCCESS)
    throw std::runtime_error("cannot " + action + ": OpenCL error " + std::to_string(status));
}

}  // namespace

Host::Host(const std::string& name) {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  cl_int status = CL_SUCCESS;
  check(clGetPlatformIDs(1, &platform, nullptr), "find an OpenCL platform");
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr), "find a device");
  context_ = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
  check(status, "create a context");
  queue_ = clCreateCommandQueue(context_, device, 0, &status);
  check(status, "create a queue");
  const std::string_view source =
      std::ranges::find(kernel_files(), name + ".cl", &perfcast::base::EmbeddedFile::name)->text;
  const size_t length = source.size();
  const char* text = &source.front();
  program_ = clCreateProgramWithSource(context_, 1, &text, &length, &status);
  check(status, "create a program");
  check(clBuildProgram(program_, 1, &device, "", nullptr, nullptr), "build " + name + ".cl");
}

Host::~Host() {
  for (const auto& [name, kernel] : kernels_) clReleaseKernel(kernel);
  clReleaseProgram(program_);
  clReleaseCommandQueue(queue_);
  clReleaseContext(context_);
}

Floats Host::random(size_t count) {
  Floats values(count);
  for (float& value : values)
    value = static_cast<float>((seed_ = seed_ * 1664525 + 1013904223) >> 16) / 65536;
  return values;
}

Buffer Host::allocate(size_t bytes) {
  cl_int status = CL_SUCCESS;
  cl_mem buffer = clCreateBuffer(context_, CL_MEM_READ_WRITE, bytes, nullptr, &status);
  check(status, "create a buffer");
  return {buffer, clReleaseMemObject};
}

void Host::transfer(const Buffer& buffer, void* host, size_t bytes, bool to_device) {
  check(
      to_device
          ? clEnqueueWriteBuffer(queue_, buffer.get(), CL_TRUE, 0, bytes, host, 0, nullptr, nullptr)
          : clEnqueueReadBuffer(queue_, buffer.get(), CL_TRUE, 0, bytes, host, 0, nullptr, nullptr),
      "copy a buffer");
}

cl_kernel Host::find(const char* name) {
  cl_int status = CL_SUCCESS;
  if (!kernels_.contains(name)) kernels_[name] = clCreateKernel(program_, name, &status);
  check(status, std::string("find the kernel ") + name);
  return kernels_[name];
}

void Host::set(cl_kernel kernel, cl_uint index, const Buffer& buffer) {
  cl_mem handle = buffer.get();
  check(clSetKernelArg(kernel, index, sizeof(cl_mem), static_cast<const void*>(&handle)),
        "pass a buffer");
}

void Host::set(cl_kernel kernel, cl_uint index, int value) {
  check(clSetKernelArg(kernel, index, sizeof value, &value), "pass an integer");
}

void Host::set(cl_kernel kernel, cl_uint index, float value) {
  check(clSetKernelArg(kernel, index, sizeof value, &value), "pass a float");
}

void Host::enqueue(cl_kernel kernel, Size global, const Size& local) {
  for (size_t d = 0; d < global.size(); ++d)
    global[d] = (global[d] + local[d] - 1) / local[d] * local[d];
  check(clEnqueueNDRangeKernel(queue_, kernel, global.size(), nullptr, global.data(), local.data(),
                               0, nullptr, nullptr),
        "launch a kernel");
}

void Host::expect(const Buffer& buffer, const Floats& expected) {
  const Floats actual = download<float>(buffer, expected.size());
  float largest = 0;
  for (const float value : expected) largest = std::max(largest, std::abs(value));
  for (size_t i = 0; i < expected.size(); ++i) {
    if (std::abs(actual[i] - expected[i]) <= 1e-3F * largest) continue;
    throw std::runtime_error("element " + std::to_string(i) + " is " + std::to_string(actual[i]) +
                             ", not " + std::to_string(expected[i]));
  }
}

Floats product(const Floats& a, const Floats& b, int n) {
  const int columns = static_cast<int>(b.size() / n);
  return table(n, columns, [&](int i, int j) {
    double sum = 0;
    for (size_t k = 0; k < static_cast<size_t>(n); ++k)
      sum += double{a[i * static_cast<size_t>(n) + k]} * b[k * columns + j];
    return sum;
  });
}

Floats transposed(const Floats& a, int n) {
  return table(n, n, [&](int i, int j) { return a[j * n + i]; });
}

Floats weighted_sum(float alpha, const Floats& a, float beta, const Floats& b) {
  return table(static_cast<int>(a.size()), 1,
               [&](int i, int /*column*/) { return alpha * a[i] + beta * b[i]; });
}

}  // namespace examples
