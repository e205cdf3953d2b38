// Every queue gets profiling, so that we can time its commands. The app is shown none of that.
#include "interpose/failures.h"
#include "interpose/hooks.h"
#include "interpose/state.h"

namespace perfcast::interpose {
namespace {

// PoCL's device without threads, under its old name and its new one.
bool runs_inline(cl_device_id device) {
  const std::string name = query_text(driver.clGetDeviceInfo, device, CL_DEVICE_NAME);
  return name.starts_with("basic") || name.starts_with("cpu-minimal");
}

std::shared_ptr<Queue> add_queue(cl_command_queue handle, bool hides_profiling,
                                 std::vector<cl_queue_properties> asked) {
  auto queue = std::make_shared<Queue>();
  queue->device = query<cl_device_id>(driver.clGetCommandQueueInfo, handle, CL_QUEUE_DEVICE);
  if (queue->device == nullptr) return nullptr;
  const auto flags =
      query<cl_command_queue_properties>(driver.clGetCommandQueueInfo, handle, CL_QUEUE_PROPERTIES);
  queue->in_order = (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0;
  queue->hides_profiling = hides_profiling;
  queue->asked_properties = std::move(asked);
  queue->runs_inline = runs_inline(queue->device);
  const LockedState state;
  state->queues[handle] = queue;
  state->commands_may_reorder |= !queue->in_order || state->queues.size() > 1;
  return queue;
}

// Null unless we hide the queue's profiling.
std::shared_ptr<Queue> hiding_queue(cl_command_queue handle) {
  std::shared_ptr<Queue> queue = lookup(LockedState()->queues, handle);
  return queue && queue->hides_profiling ? queue : nullptr;
}

cl_event real_event(cl_event event) {
  cl_event real = lookup(LockedState()->markers, event).real;
  return real != nullptr ? real : event;
}

// Returns whether the event is one of our markers.
bool retain_marker(cl_event event) {
  const LockedState state;
  const auto found = state->markers.find(event);
  if (found == state->markers.end()) return false;
  ++found->second.references;
  return true;
}

void release_marker(cl_event event) {
  cl_event real = nullptr;
  {
    const LockedState state;
    const auto found = state->markers.find(event);
    if (found == state->markers.end() || --found->second.references > 0) return;
    real = found->second.real;
    state->markers.erase(found);
  }
  driver.clReleaseEvent(real);
}

// A callback may ask for the kernel's times after the app has released its event.
struct MarkerCallback {
  void(CL_CALLBACK* function)(cl_event, cl_int, void*);
  void* data;

  static void CL_CALLBACK call(cl_event event, cl_int status, void* self) {
    const std::unique_ptr<MarkerCallback> callback(static_cast<MarkerCallback*>(self));
    callback->function(event, status, callback->data);
    release_marker(event);
  }
};

}  // namespace

std::shared_ptr<Queue> find_queue(cl_command_queue handle) {
  std::shared_ptr<Queue> queue = lookup(LockedState()->queues, handle);
  // An extension's function may have made it.
  return queue || handle == nullptr ? queue : add_queue(handle, false, {});
}

cl_command_queue hooks::clCreateCommandQueue(cl_context context, cl_device_id device,
                                             cl_command_queue_properties flags, cl_int* error) {
  cl_command_queue queue =
      driver.clCreateCommandQueue(context, device, flags | CL_QUEUE_PROFILING_ENABLE, error);
  const bool hides = queue != nullptr && (flags & CL_QUEUE_PROFILING_ENABLE) == 0;
  if (queue == nullptr) queue = driver.clCreateCommandQueue(context, device, flags, error);
  if (queue != nullptr) try_or_stop([&] { add_queue(queue, hides, {}); });
  return queue;
}

cl_command_queue hooks::clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                           const cl_queue_properties* properties,
                                                           cl_int* error) {
  std::vector<cl_queue_properties> asked;
  std::vector<cl_queue_properties> profiled;
  const bool listed = try_or_stop([&] {
    cl_queue_properties flags = 0;
    for (const auto* pair = properties; pair != nullptr && pair[0] != 0; pair += 2) {
      asked.insert(asked.end(), pair, pair + 2);
      if (pair[0] == CL_QUEUE_PROPERTIES) flags = pair[1];
    }
    profiled = asked;
    if (properties != nullptr) asked.push_back(0);
    size_t at = 0;
    while (at < profiled.size() && profiled[at] != CL_QUEUE_PROPERTIES) at += 2;
    if (at == profiled.size()) profiled.insert(profiled.end(), {CL_QUEUE_PROPERTIES, 0});
    profiled[at + 1] |= CL_QUEUE_PROFILING_ENABLE;
    profiled.push_back(0);
    if ((flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE)) != 0) profiled.clear();
  });
  cl_command_queue queue = nullptr;
  if (listed && !profiled.empty()) {
    queue = driver.clCreateCommandQueueWithProperties(context, device, profiled.data(), error);
  }
  const bool hides = queue != nullptr;
  if (!hides) queue = driver.clCreateCommandQueueWithProperties(context, device, properties, error);
  if (queue != nullptr) try_or_stop([&] { add_queue(queue, hides, std::move(asked)); });
  return queue;
}

cl_int hooks::clGetCommandQueueInfo(cl_command_queue handle, cl_command_queue_info name,
                                    size_t size, void* value, size_t* needed) {
  const std::shared_ptr<Queue> queue = hiding_queue(handle);
  if (queue && name == CL_QUEUE_PROPERTIES_ARRAY) {
    size_t bytes = 0;
    const cl_int error = driver.clGetCommandQueueInfo(handle, name, 0, nullptr, &bytes);
    if (error != CL_SUCCESS) return error;
    return Reply{size, value, needed}.with_list(queue->asked_properties);
  }
  const cl_int error = driver.clGetCommandQueueInfo(handle, name, size, value, needed);
  if (queue && name == CL_QUEUE_PROPERTIES && error == CL_SUCCESS && value != nullptr) {
    *static_cast<cl_command_queue_properties*>(value) &= ~CL_QUEUE_PROFILING_ENABLE;
  }
  return error;
}

cl_event hooks::clCreateUserEvent(cl_context context, cl_int* error) {
  LockedState()->has_user_events = true;
  return driver.clCreateUserEvent(context, error);
}

cl_int hooks::clGetEventInfo(cl_event event, cl_event_info name, size_t size, void* value,
                             size_t* needed) {
  if (name == CL_EVENT_COMMAND_TYPE) event = real_event(event);
  return driver.clGetEventInfo(event, name, size, value, needed);
}

cl_int hooks::clGetEventProfilingInfo(cl_event event, cl_profiling_info name, size_t size,
                                      void* value, size_t* needed) {
  if (hiding_queue(query<cl_command_queue>(driver.clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE))) {
    return CL_PROFILING_INFO_NOT_AVAILABLE;
  }
  // Times tell the app that the kernel has ended, which it may not learn before the marker does.
  const cl_int error = driver.clGetEventProfilingInfo(event, name, size, value, needed);
  cl_event real = real_event(event);
  if (error != CL_SUCCESS || real == event) return error;
  return driver.clGetEventProfilingInfo(real, name, size, value, needed);
}

cl_int hooks::clRetainEvent(cl_event event) {
  retain_marker(event);
  return driver.clRetainEvent(event);
}

cl_int hooks::clReleaseEvent(cl_event event) {
  release_marker(event);
  return driver.clReleaseEvent(event);
}

cl_int hooks::clSetEventCallback(cl_event event, cl_int status,
                                 void(CL_CALLBACK* function)(cl_event, cl_int, void*), void* data) {
  if (function == nullptr || !retain_marker(event)) {
    return driver.clSetEventCallback(event, status, function, data);
  }
  auto* callback = new (std::nothrow) MarkerCallback{function, data};
  const cl_int error =
      callback != nullptr ? driver.clSetEventCallback(event, status, MarkerCallback::call, callback)
                          : CL_OUT_OF_HOST_MEMORY;
  if (error != CL_SUCCESS) {
    delete callback;
    release_marker(event);
  }
  return error;
}

}  // namespace perfcast::interpose
