// The host side of every example: an ordinary OpenCL app, which knows nothing of perfcast.
#pragma once

#include <CL/cl.h>

#include <map>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

namespace examples {

using Floats = std::vector<float>;
using Size = std::vector<size_t>;
using Buffer = std::shared_ptr<std::remove_pointer_t<cl_mem>>;

class Host {
 public:
  // Builds kernels/NAME.cl on the first device.
  explicit Host(const std::string& name);
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  ~Host();

  // The same numbers from 0 to 1 in every run.
  Floats random(size_t count);

  template <class T>
  Buffer upload(const std::vector<T>& values) {
    Buffer buffer = allocate(values.size() * sizeof(T));
    transfer(buffer, const_cast<T*>(values.data()), values.size() * sizeof(T), true);
    return buffer;
  }
  template <class T>
  std::vector<T> download(const Buffer& buffer, size_t count) {
    std::vector<T> values(count);
    transfer(buffer, values.data(), count * sizeof(T), false);
    return values;
  }

  // The global size is rounded up to whole work-groups.
  template <class... Args>
  void launch(const char* name, const Size& global, const Size& local, const Args&... arguments) {
    cl_kernel kernel = find(name);
    cl_uint index = 0;
    (set(kernel, index++, arguments), ...);
    enqueue(kernel, global, local);
  }

  // Throws unless the buffer holds these values, to 0.1% of the largest.
  void expect(const Buffer& buffer, const Floats& expected);

 private:
  Buffer allocate(size_t bytes);
  void transfer(const Buffer& buffer, void* host, size_t bytes, bool to_device);
  cl_kernel find(const char* name);
  static void set(cl_kernel kernel, cl_uint index, const Buffer& buffer);
  static void set(cl_kernel kernel, cl_uint index, int value);
  static void set(cl_kernel kernel, cl_uint index, float value);
  void enqueue(cl_kernel kernel, Size global, const Size& local);

  cl_context context_ = nullptr;
  cl_command_queue queue_ = nullptr;
  cl_program program_ = nullptr;
  std::map<std::string, cl_kernel> kernels_;
  unsigned seed_ = 1;
};

struct Example {
  const char* name;
  const char* file;  // in kernels/, without .cl
  int size;          // the default
  void (*run)(Host& host, int n);
};
std::vector<Example> classic_examples();
std::vector<Example> polybench_examples();

// An n by `columns` matrix whose elements are f(row, column).
template <class F>
Floats table(int n, int columns, F f) {
  Floats values(static_cast<size_t>(n) * columns);
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<float>(f(static_cast<int>(i / columns), static_cast<int>(i % columns)));
  return values;
}
// For matrices of n rows; a vector is a matrix of one column.
Floats product(const Floats& a, const Floats& b, int n);
Floats transposed(const Floats& a, int n);
Floats weighted_sum(float alpha, const Floats& a, float beta, const Floats& b);

}  // namespace examples
