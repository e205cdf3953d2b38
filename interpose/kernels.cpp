// Kernels, their arguments and their launches.
#include <algorithm>

#include "interpose/capture.h"
#include "interpose/guard.h"
#include "interpose/hooks.h"
#include "interpose/queries.h"
#include "interpose/queues.h"
#include "interpose/session.h"

namespace perfcast::interpose {
namespace {

using namespace std::chrono_literals;
using Kind = trace::Argument::Kind;

void add_kernel(cl_kernel handle, cl_program program) {
  auto kernel = std::make_shared<Kernel>();
  kernel->name = query_text(driver.clGetKernelInfo, handle, CL_KERNEL_FUNCTION_NAME);
  kernel->arguments.resize(query<cl_uint>(driver.clGetKernelInfo, handle, CL_KERNEL_NUM_ARGS),
                           {.stored = {.kind = Kind::null}});
  const LockedState state;
  kernel->program = lookup(state->programs, program);
  if (!kernel->program) kernel->program = std::make_shared<Program>();
  state->kernels[handle] = std::move(kernel);
}

KernelArgument* find_argument(State& state, cl_kernel handle, cl_uint index) {
  const auto kernel = state.kernels.find(handle);
  if (kernel == state.kernels.end() || index >= kernel->second->arguments.size()) return nullptr;
  return &kernel->second->arguments[index];
}

// Most calls repeat a buffer or replace a number. Whether this one did.
bool update_in_place(const State& state, KernelArgument& argument, size_t size, const void* value) {
  if (value == nullptr) return false;
  if (size == sizeof(cl_mem)) {
    return argument.handle != nullptr && argument.views_ended == state.views_ended &&
           std::memcmp(static_cast<const void*>(&argument.handle), value, size) == 0;
  }
  if (argument.stored.kind != Kind::value || argument.stored.bytes.size() != size) return false;
  std::memcpy(argument.stored.bytes.data(), value, size);
  return true;
}

// Drivers tell a parameter's type only for programs built with -cl-kernel-arg-info, so a value
// counts as a memory object or a sampler if it equals the handle of a live one.
void set_argument(State& state, KernelArgument& argument, size_t size, const void* value) {
  if (update_in_place(state, argument, size, value)) return;
  argument = {};
  trace::Argument& stored = argument.stored;
  if (value == nullptr) {
    stored.kind = Kind::local;
    stored.size = size;
    return;
  }
  if (size == sizeof(void*)) {
    void* handle = nullptr;
    std::memcpy(static_cast<void*>(&handle), value, size);
    argument.view = lookup(state.views, static_cast<cl_mem>(handle));
    if (argument.view.allocation) {
      argument.handle = static_cast<cl_mem>(handle);
      argument.views_ended = state.views_ended;
      stored.kind = argument.view.allocation->image ? Kind::image : Kind::buffer;
      if (stored.kind == Kind::buffer) stored.size = argument.view.size;
      return;
    }
    const auto sampler = state.samplers.find(static_cast<cl_sampler>(handle));
    if (sampler != state.samplers.end()) {
      stored.kind = Kind::sampler;
      value = &sampler->second;
      size = sizeof(sampler->second);
    }
  }
  stored.bytes.assign(static_cast<const uint8_t*>(value),
                      static_cast<const uint8_t*>(value) + size);
}

trace::Range range_of(cl_uint dimensions, const size_t* offset, const size_t* global,
                      const size_t* local) {
  trace::Range range{.dimensions = dimensions};
  if (local != nullptr && std::count(local, local + dimensions, 0) == 0) {
    range.local = {1, 1, 1};
    std::copy_n(local, dimensions, range.local.begin());
  }
  if (offset != nullptr) std::copy_n(offset, dimensions, range.offset.begin());
  for (cl_uint axis = 0; axis < dimensions; ++axis) {
    range.global[axis] = global != nullptr ? global[axis] : 0;
  }
  return range;
}

// What decides a launch's work, but for the contents of all but tiny buffers.
void take_fingerprint(const Kernel& kernel, const trace::Range& range, Fingerprint& print) {
  print.clear();
  print.add_shape(range.dimensions);
  for (uint32_t axis = 0; axis < range.dimensions; ++axis) {
    print.add_size(range.global[axis]);
    print.add_size(range.local[axis]);
    print.add_offset(range.offset[axis]);
  }
  print.add_shape(kernel.follows_pointers ? 1 : 0);
  for (const KernelArgument& argument : kernel.arguments) {
    const trace::Argument& stored = argument.stored;
    const Allocation* allocation = argument.view.allocation.get();
    print.add_shape(static_cast<uint64_t>(stored.kind));
    if (stored.kind == Kind::sampler) {
      print.add_shape(stored.bytes[0]);
    } else if (allocation == nullptr) {
      print.add_size(stored.size);
      print.add_value(stored.bytes);
    } else {
      const auto shares_it = [&](auto& other) { return other.view.allocation.get() == allocation; };
      print.add_shape(std::ranges::find_if(kernel.arguments, shares_it) - kernel.arguments.begin());
      print.add_size(argument.view.size);
      print.add_detail((argument.view.address() + stored.interior) % allocation_alignment);
      print.add_value(allocation->parameters);
      print.add_data(argument.view.address(), allocation->changes);
      if (!allocation->image) continue;
      print.add_shape(allocation->image->pixel_bytes);
      for (const uint64_t extent : allocation->image->extent) print.add_size(extent);
    }
  }
}

// As trace::Event::arguments. Shared virtual memory may hold pointers to any other block.
std::vector<uint64_t> memory_of(const Kernel& kernel) {
  if (kernel.follows_pointers) return {};
  std::vector<uint64_t> spans;
  spans.reserve(2 * kernel.arguments.size());
  for (const KernelArgument& argument : kernel.arguments) {
    const View& view = argument.view;
    if (argument.foreign_pointer || (view.allocation && view.allocation->svm != nullptr)) return {};
    spans.push_back(view.allocation ? view.address() : 0);
    spans.push_back(view.size);
  }
  return spans;
}

// One launch, from before the driver sees it until the driver has answered.
struct Attempt {
  Session* session = nullptr;  // null if the launch is not counted
  Kernel* kernel = nullptr;    // the app keeps it alive during the call
  Session::Decision decision;
  Measurement measurement;
  std::unique_ptr<Capture> capture;

  void begin(cl_kernel handle, const Queue& queue, const trace::Range& range) {
    const LockedState state;
    if (const auto found = state->kernels.find(handle); found != state->kernels.end()) {
      kernel = found->second.get();
    }
    Session* current = kernel ? state->session() : nullptr;
    // An empty range runs nothing.
    if (current == nullptr || std::ranges::count(range.global, 0) > 0) return;
    auto& latest = kernel->latest;
    if (latest.session != current || latest.device != queue.device || latest.range != range) {
      SharedSources sources = kernel->program->sources_for(queue.device);
      Site& site = current->site(kernel->name, range);
      Families& families = current->families(site, sources->identity);
      latest = {current, queue.device, range, std::move(sources), &site, &families};
    }
    take_fingerprint(*kernel, range, state->fingerprint);
    const double start = current->now();
    decision =
        current->begin_launch(*latest.site, latest.families->of(*latest.site, state->fingerprint),
                              state->fingerprint.data(), start);
    session = current;
    measurement.launch = decision.member;
    const uint64_t workload = decision.member.level->workload.packed();
    if (decision.number != 0) {
      measurement.entry = {.kind = trace::Event::Kind::launch,
                           .start = start,
                           .kernel = kernel->name,
                           .number = decision.number,
                           .unordered = may_run_late(),
                           .workload = workload,
                           .arguments = memory_of(*kernel)};
    }
    if (!decision.member.recorded) return;
    trace::Launch launch{.kernel = kernel->name,
                         .range = range,
                         .history = session->history(),
                         .start = start,
                         .workload = workload,
                         .probe = decision.probe};
    capture = std::make_unique<Capture>(std::move(launch), *kernel, latest.sources, queue.device,
                                        measurement);
  }

  void end(cl_int result) const {
    const LockedState state;
    if (result != CL_SUCCESS) return session->cancel_launch(decision);
    for (const KernelArgument& argument : kernel->arguments) {
      const View& view = argument.view;
      if (view.allocation) session->touch({trace::MemoryUse::Kind::device, view.address(), view.size});
    }
  }
};

template <class Enqueue>
cl_int launch(cl_command_queue handle, cl_kernel kernel, const trace::Range& range, cl_uint waits,
              const cl_event* wait_list, cl_event* event, const Enqueue& enqueue) {
  std::shared_ptr<Queue> queue;
  // A malformed wait list goes to the driver as it is, to be refused.
  if ((waits == 0) == (wait_list == nullptr)) guarded([&] { queue = find_queue(handle); });
  if (!queue) return enqueue(waits, wait_list, event);

  // Not for ever: the holder may be in a driver that runs its kernel, or a callback, on the spot.
  std::unique_lock order(queue->launch_order, std::try_to_lock);
  if (!order) order.try_lock_for(500ms);

  Attempt attempt;
  guarded([&] { attempt.begin(kernel, *queue, range); });
  if (attempt.session == nullptr) return enqueue(waits, wait_list, event);

  cl_int result = CL_SUCCESS;
  Writer& writer = attempt.session->writer();
  if (attempt.capture) {
    const Capture::Request request{handle, *queue, {wait_list, waits}, event, std::cref(enqueue)};
    result = Capture::run(std::move(attempt.capture), writer, request);
  } else {
    const bool timed = attempt.decision.timed;
    cl_event own = nullptr;
    result = enqueue(waits, wait_list, event == nullptr && timed ? &own : event);
    if (result == CL_SUCCESS && (timed || attempt.measurement.entry)) {
      OwnedEvent measured = timed && event != nullptr ? retain(*event) : OwnedEvent(own);
      guarded([&] { writer.submit(std::move(attempt.measurement), std::move(measured), handle); });
    }
  }
  guarded([&] { attempt.end(result); });
  return result;
}

}  // namespace

cl_kernel hooks::clCreateKernel(cl_program program, const char* name, cl_int* error) {
  cl_kernel kernel = driver.clCreateKernel(program, name, error);
  if (kernel != nullptr) guarded([&] { add_kernel(kernel, program); });
  return kernel;
}

cl_int hooks::clCreateKernelsInProgram(cl_program program, cl_uint room, cl_kernel* kernels,
                                       cl_uint* created) {
  cl_uint own_count = 0;
  if (created == nullptr && kernels != nullptr) created = &own_count;
  const cl_int error = driver.clCreateKernelsInProgram(program, room, kernels, created);
  if (error != CL_SUCCESS || kernels == nullptr) return error;
  for (cl_uint i = 0; i < std::min(room, *created); ++i) {
    guarded([&] { add_kernel(kernels[i], program); });
  }
  return error;
}

cl_kernel hooks::clCloneKernel(cl_kernel original, cl_int* error) {
  cl_kernel clone = driver.clCloneKernel(original, error);
  if (clone == nullptr) return clone;
  guarded([&] {
    const LockedState state;
    state->kernels.erase(clone);
    if (const auto known = lookup(state->kernels, original)) {
      state->kernels[clone] = std::make_shared<Kernel>(*known);
    }
  });
  return clone;
}

cl_int hooks::clReleaseKernel(cl_kernel kernel) {
  if (query<cl_uint>(driver.clGetKernelInfo, kernel, CL_KERNEL_REFERENCE_COUNT) == 1) {
    LockedState()->kernels.erase(kernel);
  }
  return driver.clReleaseKernel(kernel);
}

cl_int hooks::clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void* value) {
  const cl_int error = driver.clSetKernelArg(kernel, index, size, value);
  if (error != CL_SUCCESS) return error;
  guarded([&] {
    const LockedState state;
    if (KernelArgument* argument = find_argument(*state, kernel, index)) {
      set_argument(*state, *argument, size, value);
    }
  });
  return error;
}

cl_int hooks::clSetKernelArgSVMPointer(cl_kernel kernel, cl_uint index, const void* pointer) {
  const cl_int error = driver.clSetKernelArgSVMPointer(kernel, index, pointer);
  if (error != CL_SUCCESS) return error;
  const LockedState state;
  KernelArgument* argument = find_argument(*state, kernel, index);
  if (argument == nullptr) return error;
  *argument = {};
  if (const std::optional<View> rest = state->find_svm(pointer)) {
    // The kernel may index backwards from an interior pointer.
    argument->view = {rest->allocation, 0, rest->allocation->size};
    argument->stored = {
        .kind = Kind::buffer, .size = argument->view.size, .interior = rest->origin};
  } else {
    argument->stored.kind = Kind::null;
    argument->foreign_pointer = pointer != nullptr;
  }
  return error;
}

cl_int hooks::clSetKernelExecInfo(cl_kernel handle, cl_kernel_exec_info name, size_t size,
                                  const void* value) {
  const cl_int error = driver.clSetKernelExecInfo(handle, name, size, value);
  if (error == CL_SUCCESS && name == CL_KERNEL_EXEC_INFO_SVM_PTRS) {
    const LockedState state;
    if (const auto kernel = lookup(state->kernels, handle)) kernel->follows_pointers = size > 0;
  } else if (error == CL_SUCCESS && name == CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM &&
             *static_cast<const cl_bool*>(value) != CL_FALSE) {
    const LockedState state;
    if (const auto kernel = lookup(state->kernels, handle)) kernel->follows_pointers = true;
  }
  return error;
}

cl_int hooks::clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                     const size_t* offset, const size_t* global,
                                     const size_t* local, cl_uint waits, const cl_event* wait_list,
                                     cl_event* event) {
  const auto enqueue = [&](cl_uint count, const cl_event* list, cl_event* result) {
    return driver.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count,
                                         list, result);
  };
  if (dimensions < 1 || dimensions > 3) return enqueue(waits, wait_list, event);
  return launch(queue, kernel, range_of(dimensions, offset, global, local), waits, wait_list, event,
                enqueue);
}

cl_int hooks::clEnqueueTask(cl_command_queue queue, cl_kernel kernel, cl_uint waits,
                            const cl_event* wait_list, cl_event* event) {
  return launch(queue, kernel, {.local = {1, 1, 1}}, waits, wait_list, event,
                [&](cl_uint count, const cl_event* list, cl_event* result) {
                  return driver.clEnqueueTask(queue, kernel, count, list, result);
                });
}

}  // namespace perfcast::interpose
