// Commands whose work we cannot see. Each is counted as a launch that may use any memory, so that
// the report can say what is missing, and no advice assumes that buffers stayed unchanged.
#include <CL/cl_ext.h>

#include <array>
#include <atomic>
#include <cstring>

#include "interpose/failures.h"
#include "interpose/hooks.h"
#include "interpose/state.h"

namespace perfcast::interpose {
namespace {

cl_int counted(cl_int error, const std::string& name, bool may_go_unrecorded) {
  if (error != CL_SUCCESS) return error;
  try_or_stop([&] {
    Session* session = nullptr;
    Measurement measurement;
    {
      const LockedState state;
      session = state->session();
      if (session == nullptr) return;
      measurement.entry = session->count_opaque(name, may_go_unrecorded);
    }
    session->writer().submit(std::move(measurement), nullptr, nullptr);
  });
  return error;
}

// Each platform has a function of its own, and the app's call does not say which it is for.
std::array<std::atomic<clEnqueueCommandBufferKHR_fn>, 4> real_functions;

template <size_t slot>
cl_int CL_API_CALL enqueue_command_buffer(cl_uint count, cl_command_queue* queues,
                                          cl_command_buffer_khr commands, cl_uint waits,
                                          const cl_event* list, cl_event* event) {
  return counted(real_functions[slot].load()(count, queues, commands, waits, list, event),
                 "(command buffer)", false);
}

constexpr std::array wrappers{enqueue_command_buffer<0>, enqueue_command_buffer<1>,
                              enqueue_command_buffer<2>, enqueue_command_buffer<3>};

}  // namespace

void* hooks::clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char* name) {
  void* address = driver.clGetExtensionFunctionAddressForPlatform(platform, name);
  if (address == nullptr || std::strcmp(name, "clEnqueueCommandBufferKHR") != 0) return address;
  const auto real = reinterpret_cast<clEnqueueCommandBufferKHR_fn>(address);
  for (size_t slot = 0; slot < wrappers.size(); ++slot) {
    clEnqueueCommandBufferKHR_fn held = nullptr;
    if (real_functions[slot].compare_exchange_strong(held, real) || held == real)
      return reinterpret_cast<void*>(wrappers[slot]);
  }
  stop_recording("the app uses command buffers on more than four platforms");
  return address;
}

cl_int hooks::clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint count,
                                         const cl_mem* objects, cl_mem_migration_flags flags,
                                         cl_uint waits, const cl_event* list, cl_event* event) {
  const cl_int error =
      driver.clEnqueueMigrateMemObjects(queue, count, objects, flags, waits, list, event);
  const bool discards = (flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) != 0;
  return discards ? counted(error, "(discarding migration)", true) : error;
}

cl_int hooks::clEnqueueNativeKernel(cl_command_queue queue, void(CL_CALLBACK* function)(void*),
                                    void* arguments, size_t size, cl_uint count,
                                    const cl_mem* objects, const void** places, cl_uint waits,
                                    const cl_event* list, cl_event* event) {
  return counted(driver.clEnqueueNativeKernel(queue, function, arguments, size, count, objects,
                                              places, waits, list, event),
                 "(native kernel)", true);
}

}  // namespace perfcast::interpose
