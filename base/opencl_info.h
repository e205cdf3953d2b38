// Asks and answers OpenCL's clGet*Info queries. A query that fails gives zero or an empty result.
#pragma once

#include <CL/cl.h>

#include <cstring>
#include <string>
#include <vector>

namespace perfcast::base {

// For example, query<cl_context>(clGetEventInfo, event, CL_EVENT_CONTEXT).
template <class T, class Function, class... Arguments>
T query(Function function, Arguments... arguments) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression,bugprone-multi-level-implicit-pointer-conversion)
  return function(arguments..., sizeof(T), &value, nullptr) == CL_SUCCESS ? value : T{};
}

template <class T, class Function, class... Arguments>
std::vector<T> query_list(Function function, Arguments... arguments) {
  size_t bytes = 0;
  if (function(arguments..., 0, nullptr, &bytes) != CL_SUCCESS || bytes == 0) return {};
  std::vector<T> list((bytes - 1) / sizeof(T) + 1);  // NOLINT(bugprone-sizeof-expression)
  if (function(arguments..., bytes, static_cast<void*>(list.data()), nullptr) != CL_SUCCESS) {
    list.clear();
  }
  return list;
}

template <class Function, class... Arguments>
std::string query_text(Function function, Arguments... arguments) {
  std::vector<char> text = query_list<char>(function, arguments...);
  text.push_back('\0');
  return text.data();
}

// The last three parameters of a query that we answer ourselves.
struct Reply {
  size_t capacity;
  void* value;
  size_t* needed;

  cl_int with_bytes(const void* bytes, size_t size) const {
    if (value != nullptr && capacity < size) return CL_INVALID_VALUE;
    if (value != nullptr && size > 0) std::memcpy(value, bytes, size);
    if (needed != nullptr) *needed = size;
    return CL_SUCCESS;
  }
  template <class T>
  cl_int with(std::type_identity_t<T> answer) const {
    return with_bytes(&answer, sizeof(T));
  }
  template <class T>
  cl_int with_list(const std::vector<T>& list) const {
    return with_bytes(list.data(), list.size() * sizeof(T));
  }
  cl_int with_text(const char* text) const { return with_bytes(text, std::strlen(text) + 1); }
};

}  // namespace perfcast::base
