// The library's two kinds of entry point. A loader that supports layers calls the hooks through its
// dispatch table, which also catches apps that dlopen it. Our exported symbols then only forward
// calls, so that nothing is recorded twice. With any other loader they call the hooks.
#include <CL/cl_layer.h>
#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstring>
#include <mutex>
#include <tuple>

#include "interpose/hooks.h"

// What the hooks call, beside the functions that they replace.
// clang-format off
#define PERFCAST_HELPERS(X)                                                                        \
  X(clGetPlatformIDs, 3) X(clGetPlatformInfo, 5) X(clGetMemObjectInfo, 5) X(clGetImageInfo, 5)     \
  X(clGetSamplerInfo, 5) X(clGetKernelInfo, 5) X(clSetMemObjectDestructorCallback, 3)              \
  X(clReleaseMemObject, 1) X(clSetUserEventStatus, 2)                                              \
  X(clEnqueueMarkerWithWaitList, 4) X(clFlush, 1)
// clang-format on

namespace perfcast::interpose {

cl_icd_dispatch driver;

namespace {

template <class Function>
struct Signature;

template <class Result, class... Parameters>
struct Signature<Result(Parameters...)> {
  using Return = Result;
  template <size_t index>
  using Parameter = std::tuple_element_t<index, std::tuple<Parameters...>>;

  // Stands in for a function that the loader lacks.
  static Result missing([[maybe_unused]] Parameters... arguments) {
    if constexpr (std::is_same_v<Result, cl_int>) {
      return CL_INVALID_OPERATION;
    } else {
      if constexpr (std::is_same_v<Parameter<sizeof...(Parameters) - 1>, cl_int*>) {
        cl_int* error = std::get<sizeof...(Parameters) - 1>(std::tuple(arguments...));
        if (error != nullptr) *error = CL_INVALID_OPERATION;
      }
      return Result();
    }
  }

  template <Result (*hook)(Parameters...)>
  static Result keeping_errno(Parameters... arguments) {
    struct Keeper {
      int value = errno;
      ~Keeper() { errno = value; }
    } const keeper;
    return hook(arguments...);
  }
};

cl_icd_dispatch loader;  // the loader's exported symbols
cl_icd_dispatch layer;
std::atomic<bool> is_layer = false;

// RTLD_NEXT misses a loader that came in with RTLD_LOCAL, as under Python. That one may be a
// wheel's private copy under another name, so prefer what is loaded to what dlopen would find.
void* open_loader() {
  if (::dlsym(RTLD_NEXT, "clGetPlatformIDs") != nullptr) return RTLD_NEXT;
  std::array<char, PATH_MAX> path{"libOpenCL.so.1"};
  ::dl_iterate_phdr(
      [](dl_phdr_info* object, size_t, void* found) {
        if (std::strstr(object->dlpi_name, "/libOpenCL") == nullptr) return 0;
        std::strncpy(static_cast<char*>(found), object->dlpi_name, PATH_MAX - 1);
        return 1;
      },
      path.data());
  void* handle = ::dlopen(path.data(), RTLD_LAZY | RTLD_LOCAL);
  return handle != nullptr ? handle : RTLD_NEXT;
}

template <class Function>
void resolve(void* library, const char* name, Function*& slot) {
  slot = reinterpret_cast<Function*>(::dlsym(library, name));
  if (slot == nullptr) slot = Signature<Function>::missing;
}

std::mutex setup_mutex;

// Whether an exported symbol should call its hook.
bool exports_are_hooked() {
  static std::atomic<bool> ready = false;
  if (ready.load(std::memory_order_acquire)) return !is_layer;
  // A driver may call an exported symbol while the loader starts it.
  thread_local bool starting = false;
  if (starting) return false;

  const int saved_errno = errno;
  // No lock is held around the dynamic linker, whose own lock a library's constructor may hold.
  cl_icd_dispatch symbols{};
  void* library = open_loader();
#define PERFCAST_RESOLVE(name, parameters) resolve(library, #name, symbols.name);
  PERFCAST_HOOKS(PERFCAST_RESOLVE)
  PERFCAST_HELPERS(PERFCAST_RESOLVE) {
    const std::lock_guard lock(setup_mutex);
    if (loader.clGetPlatformIDs == nullptr) loader = symbols;
  }
  // A loader sets its layers up on its first call.
  starting = true;
  cl_uint platforms = 0;
  loader.clGetPlatformIDs(0, nullptr, &platforms);
  starting = false;

  const std::lock_guard lock(setup_mutex);
  if (driver.clGetPlatformIDs == nullptr) driver = loader;
  ready.store(true, std::memory_order_release);
  errno = saved_errno;
  return !is_layer;
}

cl_int become_layer(cl_uint entries, const cl_icd_dispatch& below) {
  const std::lock_guard lock(setup_mutex);
  // Listed twice, or a second loader in the process: the hooks can serve only one.
  if (driver.clGetPlatformIDs != nullptr) return CL_INVALID_OPERATION;
  std::memcpy(&driver, &below, std::min(entries * sizeof(void*), sizeof(driver)));
  layer = driver;
#define PERFCAST_INSTALL(name, parameters) \
  if (driver.name != nullptr) layer.name = Signature<decltype(::name)>::keeping_errno<hooks::name>;
  PERFCAST_HOOKS(PERFCAST_INSTALL)
  is_layer = true;
  return CL_SUCCESS;
}

}  // namespace
}  // namespace perfcast::interpose

using namespace perfcast::interpose;

#define PERFCAST_EXPORT extern "C" __attribute__((visibility("default")))

// PERFCAST_LIST_3(F, name) is F(name, 0), F(name, 1), F(name, 2).
#define PERFCAST_LIST_1(F, name) F(name, 0)
#define PERFCAST_LIST_2(F, name) PERFCAST_LIST_1(F, name), F(name, 1)
#define PERFCAST_LIST_3(F, name) PERFCAST_LIST_2(F, name), F(name, 2)
#define PERFCAST_LIST_4(F, name) PERFCAST_LIST_3(F, name), F(name, 3)
#define PERFCAST_LIST_5(F, name) PERFCAST_LIST_4(F, name), F(name, 4)
#define PERFCAST_LIST_6(F, name) PERFCAST_LIST_5(F, name), F(name, 5)
#define PERFCAST_LIST_7(F, name) PERFCAST_LIST_6(F, name), F(name, 6)
#define PERFCAST_LIST_8(F, name) PERFCAST_LIST_7(F, name), F(name, 7)
#define PERFCAST_LIST_9(F, name) PERFCAST_LIST_8(F, name), F(name, 8)
#define PERFCAST_LIST_10(F, name) PERFCAST_LIST_9(F, name), F(name, 9)
#define PERFCAST_LIST_11(F, name) PERFCAST_LIST_10(F, name), F(name, 10)
#define PERFCAST_LIST_12(F, name) PERFCAST_LIST_11(F, name), F(name, 11)
#define PERFCAST_LIST_13(F, name) PERFCAST_LIST_12(F, name), F(name, 12)
#define PERFCAST_LIST_14(F, name) PERFCAST_LIST_13(F, name), F(name, 13)
#define PERFCAST_PARAMETER(name, index) Signature<decltype(::name)>::Parameter<index> a##index
#define PERFCAST_ARGUMENT(name, index) a##index

#define PERFCAST_DEFINE(name, parameters)                                      \
  PERFCAST_EXPORT Signature<decltype(::name)>::Return name(                    \
      PERFCAST_LIST_##parameters(PERFCAST_PARAMETER, name)) {                  \
    const auto hook = Signature<decltype(::name)>::keeping_errno<hooks::name>; \
    const auto function = exports_are_hooked() ? hook : loader.name;           \
    return function(PERFCAST_LIST_##parameters(PERFCAST_ARGUMENT, name));      \
  }
PERFCAST_HOOKS(PERFCAST_DEFINE)

PERFCAST_EXPORT cl_int clGetLayerInfo(cl_layer_info name, size_t size, void* value,
                                      size_t* needed) {
  const Reply reply{size, value, needed};
  if (name == CL_LAYER_API_VERSION)
    return reply.with<cl_layer_api_version>(CL_LAYER_API_VERSION_100);
  return name == CL_LAYER_NAME ? reply.with_text("perfcast") : CL_INVALID_VALUE;
}

PERFCAST_EXPORT cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch* below,
                                   cl_uint* own_entries, const cl_icd_dispatch** own) {
  if (below == nullptr || own_entries == nullptr || own == nullptr) return CL_INVALID_VALUE;
  *own_entries = std::min<size_t>(entries, sizeof(layer) / sizeof(void*));
  *own = &layer;
  return become_layer(entries, *below);
}
