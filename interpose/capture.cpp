#include "interpose/capture.h"

#include <sys/mman.h>

#include <algorithm>
#include <thread>

#include "interpose/failures.h"
#include "trace/recording/launch_checks.h"

namespace perfcast::interpose {
namespace {

using namespace std::chrono_literals;
using Kind = trace::Argument::Kind;

// The limit on the copies that out-of-order queues hold at a time. Only the writer thread uses
// these.
constexpr uint64_t most_bytes_held = 64 << 20;
uint64_t bytes_held = 0;
Writer::Clock::time_point last_reservation;

bool have_ended(const std::vector<OwnedEvent>& events) {
  return std::ranges::all_of(events, [](auto& it) { return status_of(it.get()) <= CL_COMPLETE; });
}

bool have_succeeded(const std::vector<OwnedEvent>& events) {
  return std::ranges::all_of(events, [](auto& it) { return status_of(it.get()) == CL_COMPLETE; });
}

void open_gate(OwnedEvent& gate) {
  if (gate) driver.clSetUserEventStatus(gate.get(), CL_COMPLETE);
  gate.reset();
}

std::string why_not_replayable(const Kernel& kernel) {
  if (kernel.follows_pointers) {
    return "the kernel follows pointers stored in shared virtual memory (clSetKernelExecInfo), "
           "which cannot be moved to another process; pass each block as an argument";
  }
  for (size_t i = 0; i < kernel.arguments.size(); ++i) {
    const std::string name = "argument " + std::to_string(i);
    const Allocation* allocation = kernel.arguments[i].view.allocation.get();
    if (kernel.arguments[i].foreign_pointer) {
      return name +
             " points to system memory, whose extent is unknown; allocate it with clSVMAlloc";
    }
    if (allocation == nullptr) continue;
    if (allocation->released) return name + " was released before the launch";
    const std::optional<trace::Image>& image = allocation->image;
    if (image &&
        image->pixel_bytes != trace::pixel_bytes(image->channel_order, image->channel_type)) {
      return name + " is an image in a format that core OpenCL does not have";
    }
  }
  return {};
}

}  // namespace

Capture::Capture(trace::Launch launch, const Kernel& kernel, SharedSources sources,
                 cl_device_id device, Measurement measurement)
    : line_{.launch = std::move(launch)},
      sources_(std::move(sources)),
      device_(device),
      measurement_(std::move(measurement)) {
  std::string& reason = line_.launch.not_replayable;
  reason = why_not_replayable(kernel);
  if (reason.empty()) add_arguments(kernel);
  if (trace::any_overlap(line_.launch.memories)) {
    reason = "an image shares its memory with another argument, which cannot be replayed";
  }
  for (size_t i = 0; i < regions_.size() && reason.empty(); ++i) {
    const size_t size = line_.launch.memories[i].size;
    void* pages = ::mmap(nullptr, size, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages != MAP_FAILED) regions_[i].copy = {static_cast<char*>(pages), Unmap{size}};
    if (!regions_[i].copy) reason = "there was not enough memory to copy the launch's buffers";
  }
  if (!reason.empty()) regions_.clear();
}

void Capture::Unmap::operator()(char* pages) const { ::munmap(pages, size); }

// One Memory for each allocation, from the first to the last byte that an argument reaches.
void Capture::add_arguments(const Kernel& kernel) {
  trace::Launch& launch = line_.launch;
  std::vector<const Allocation*> seen;
  for (const KernelArgument& given : kernel.arguments) {
    trace::Argument& argument = launch.arguments.emplace_back(given.stored);
    const View& view = given.view;
    if (!view.allocation) continue;
    argument.memory = std::ranges::find(seen, view.allocation.get()) - seen.begin();
    if (argument.memory == seen.size()) {
      seen.push_back(view.allocation.get());
      regions_.push_back({*view.allocation});
      launch.memories.push_back({.address = view.address(), .image = view.allocation->image});
    }
    trace::Memory& memory = launch.memories[argument.memory];
    const uint64_t end = std::max(memory.address + memory.size, view.address() + view.size);
    memory.address = std::min(memory.address, view.address());
    memory.size = end - memory.address;
    regions_[argument.memory].origin = memory.address - view.allocation->address;
    if (const char* svm = view.allocation->svm)
      memory.svm_address = reinterpret_cast<uintptr_t>(svm) + regions_[argument.memory].origin;
  }
  for (size_t i = 0; i < launch.arguments.size(); ++i) {
    trace::Argument& argument = launch.arguments[i];
    if (argument.kind != Kind::buffer) continue;
    argument.offset = kernel.arguments[i].view.origin - regions_[argument.memory].origin;
  }
}

// After this nothing that matters to the app can fail for want of memory.
bool Capture::prepare(const Request& request) {
  const size_t waits = request.wait_list.size();
  dependencies_.reserve(waits);
  input_reads_.reserve(regions_.size());
  output_reads_.reserve(regions_.size());
  context_ = query<cl_context>(driver.clGetCommandQueueInfo, request.handle, CL_QUEUE_CONTEXT);
  if (context_ == nullptr) return false;
  if (request.queue.runs_inline) return true;
  limits_memory_ = !request.queue.in_order;
  const bool starts_later = waits > 0 || limits_memory_;
  if (starts_later) start_gate_.reset(driver.clCreateUserEvent(context_, nullptr));
  input_gate_.reset(driver.clCreateUserEvent(context_, nullptr));
  output_gate_.reset(driver.clCreateUserEvent(context_, nullptr));
  return (!starts_later || start_gate_) && input_gate_ && output_gate_;
}

cl_int Capture::enqueue_read(cl_command_queue queue, size_t index, cl_event after,
                             cl_event* event) {
  auto& [allocation, origin, copy, own_staging] = regions_[index];
  const size_t size = line_.launch.memories[index].size;
  const cl_uint waits = after != nullptr ? 1 : 0;
  const cl_event* list = after != nullptr ? &after : nullptr;
  const std::array<size_t, 3> corner{};
  std::array<size_t, 3> extent{};
  if (allocation.image) std::ranges::copy(allocation.image->extent, extent.begin());

  if (allocation.svm != nullptr) {
    return driver.clEnqueueSVMMemcpy(queue, CL_FALSE, copy.get(), allocation.svm + origin, size,
                                     waits, list, event);
  }
  if (allocation.host_may_read && allocation.image) {
    return driver.clEnqueueReadImage(queue, allocation.handle, CL_FALSE, corner.data(),
                                     extent.data(), 0, 0, copy.get(), waits, list, event);
  }
  if (allocation.host_may_read) {
    return driver.clEnqueueReadBuffer(queue, allocation.handle, CL_FALSE, origin, size, copy.get(),
                                      waits, list, event);
  }
  // The device may still copy what the host may not read.
  cl_int error = CL_SUCCESS;
  if (!own_staging)
    own_staging.reset(
        driver.clCreateBuffer(context_, CL_MEM_USE_HOST_PTR, size, copy.get(), &error));
  cl_mem staging = own_staging.get();
  if (staging == nullptr) return error;
  cl_event copied = nullptr;
  error = allocation.image
              ? driver.clEnqueueCopyImageToBuffer(queue, allocation.handle, staging, corner.data(),
                                                  extent.data(), 0, waits, list, &copied)
              : driver.clEnqueueCopyBuffer(queue, allocation.handle, staging, origin, 0, size,
                                           waits, list, &copied);
  if (error == CL_SUCCESS) {
    error = driver.clEnqueueReadBuffer(queue, staging, CL_FALSE, 0, size, copy.get(), 1, &copied,
                                       event);
    driver.clReleaseEvent(copied);
  }
  return error;
}

// Returns why a read could not be enqueued, or an empty string.
std::string Capture::enqueue_reads(cl_command_queue queue, cl_event after,
                                   std::vector<OwnedEvent>& reads) {
  for (size_t i = 0; i < regions_.size(); ++i) {
    cl_event read = nullptr;
    if (const cl_int error = enqueue_read(queue, i, after, &read); error != CL_SUCCESS) {
      return "the driver refused to read a buffer (OpenCL error " + std::to_string(error) + ")";
    }
    reads.emplace_back(read);
  }
  return {};
}

// Returns the event to give to the app, with one reference.
cl_event Capture::enqueue_marker(cl_command_queue queue) {
  const std::array after{kernel_.get(), output_gate_.get()};
  cl_event marker = nullptr;
  const cl_int error =
      driver.clEnqueueMarkerWithWaitList(queue, after.size(), after.data(), &marker);
  return error == CL_SUCCESS ? marker : retain(kernel_.get()).release();
}

// The app may now free the host memory behind its buffers, so give our reads time to end.
void Capture::after_refusal(cl_command_queue queue) {
  open_gate(start_gate_);
  if (have_ended(input_reads_)) return;
  driver.clFlush(queue);
  const auto deadline = Writer::Clock::now() + 250ms;
  while (!have_ended(input_reads_) && Writer::Clock::now() < deadline) {
    std::this_thread::sleep_for(50us);
  }
}

cl_int Capture::run_gated(const Request& request) {
  std::string& reason = line_.launch.not_replayable;
  std::vector<cl_event> gated_list;
  std::span<const cl_event> list = request.wait_list;
  try_or_stop([&] {
    gated_list.assign(list.begin(), list.end());
    gated_list.push_back(input_gate_.get());
    list = gated_list;
    if (reason.empty()) reason = enqueue_reads(request.handle, start_gate_.get(), input_reads_);
  });
  cl_event kernel = nullptr;
  const cl_int result = request.enqueue(list.size(), list.data(), &kernel);
  if (result != CL_SUCCESS) return result;

  kernel_.reset(kernel);
  for (cl_event dependency : request.wait_list) dependencies_.push_back(retain(dependency));
  if (reason.empty()) {
    try_or_stop(
        [&] { outcome_.not_checkable = enqueue_reads(request.handle, kernel, output_reads_); });
  }
  OwnedEvent marker(enqueue_marker(request.handle));
  if (request.event == nullptr) return result;
  if (marker.get() != kernel) {
    OwnedEvent real = retain(kernel);
    try_or_stop([&] { LockedState()->markers[marker.get()] = {real.release()}; });
  }
  *request.event = marker.release();
  return result;
}

cl_int Capture::run_inline(Writer& writer, const Request& request) {
  std::string& reason = line_.launch.not_replayable;
  if (reason.empty())
    try_or_stop([&] { reason = enqueue_reads(request.handle, nullptr, input_reads_); });
  cl_event kernel = nullptr;
  const cl_int result =
      request.enqueue(request.wait_list.size(), request.wait_list.data(), &kernel);
  if (result != CL_SUCCESS) return result;

  kernel_.reset(kernel);
  if (request.event != nullptr) *request.event = retain(kernel).release();
  try_or_stop([&] {
    if (status_of(kernel) > CL_COMPLETE) {
      reason = "it had to wait for an event, which cannot be recorded on this device; use another";
    }
    writer.advance_now(*this);
    if (reason.empty())
      outcome_.not_checkable = enqueue_reads(request.handle, kernel, output_reads_);
  });
  return result;
}

cl_int Capture::run(std::unique_ptr<Capture> capture, Writer& writer, const Request& request) {
  bool prepared = false;
  try_or_stop([&] { prepared = capture->prepare(request); });
  if (!prepared) {
    capture->abandon();
    const cl_int result =
        request.enqueue(request.wait_list.size(), request.wait_list.data(), request.event);
    if (result == CL_SUCCESS)
      stop_recording("the driver gives no user events, which recording needs");
    return result;
  }
  capture->writer_ = &writer;
  writer.add_pending(1);
  const bool runs_inline = request.queue.runs_inline;
  const cl_int result =
      runs_inline ? capture->run_inline(writer, request) : capture->run_gated(request);
  if (result != CL_SUCCESS) {
    writer.add_pending(-1);
    capture->after_refusal(request.handle);
  }
  capture->outputs_enqueued_ = true;
  if (runs_inline && writer.advance_now(*capture) == Step::done) return result;

  const void* sequence =
      request.queue.in_order ? static_cast<void*>(request.handle) : capture.get();
  // No flush: the app's own will do, and some drivers block in it.
  writer.submit_urgent(std::move(capture), sequence);
  return result;
}

void Capture::store_inputs(Log& log) {
  trace::Launch& launch = line_.launch;
  if (!have_succeeded(dependencies_) || !have_succeeded(input_reads_)) {
    launch.not_replayable = "a command before it failed, so the app did not run it either";
  }
  if (!launch.not_replayable.empty()) {
    launch.arguments.clear();
    launch.memories.clear();
  }
  for (size_t i = 0; i < launch.memories.size(); ++i) {
    launch.memories[i].before = log.store({regions_[i].copy.get(), launch.memories[i].size});
  }
  launch.program = log.program_id(*sources_, device_);
  line_.id = log.new_launch_id();
  log.add(line_);
  log.flush();
  log.add_pending(-1);
}

void Capture::store_outputs(Log& log) {
  outcome_.launch = line_.id;
  if (const cl_int status = status_of(kernel_.get()); status != CL_COMPLETE) {
    outcome_.not_checkable = "it failed in the app (OpenCL error " + std::to_string(status) + ")";
  } else {
    outcome_.seconds = seconds_of(kernel_.get());
    if (!have_succeeded(output_reads_)) outcome_.not_checkable = "reading its outputs failed";
  }
  const std::vector<trace::Memory>& memories = line_.launch.memories;
  for (size_t i = 0; i < memories.size() && outcome_.not_checkable.empty(); ++i) {
    outcome_.after.push_back(log.store({regions_[i].copy.get(), memories[i].size}));
  }
  measurement_.seconds = outcome_.seconds;
  const uint64_t workload = log.add(std::move(measurement_));
  if (workload != line_.launch.workload) outcome_.workload = workload;
  log.add(outcome_);
  log.flush();
}

// The launches that hold the memory may be waiting for this one, through a barrier or an event of
// the app's, so the limit is ignored after a second without progress.
bool Capture::reserve_memory() {
  if (!limits_memory_) return true;
  uint64_t bytes = 0;
  for (const trace::Memory& memory : line_.launch.memories) bytes += memory.size;
  const Writer::Clock::time_point now = Writer::Clock::now();
  if (bytes_held > 0 && bytes_held + bytes > most_bytes_held && now - last_reservation < 1s)
    return false;
  last_reservation = now;
  bytes_held += held_bytes_ = bytes;
  return true;
}

bool Capture::awaits_the_app() const {
  return std::ranges::any_of(dependencies_, [](const OwnedEvent& event) {
    return status_of(event.get()) > CL_COMPLETE &&
           query<cl_command_type>(driver.clGetEventInfo, event.get(), CL_EVENT_COMMAND_TYPE) ==
               CL_COMMAND_USER;
  });
}

Task::Step Capture::advance(Log& log) {
  const Stage before = stage_;
  const auto should_store = [this] { return kernel_ && !has_stopped(); };
  if (stage_ == Stage::dependencies && have_ended(dependencies_) && reserve_memory()) {
    open_gate(start_gate_);
    stage_ = Stage::inputs;
  }
  if (stage_ == Stage::inputs && have_ended(input_reads_)) {
    if (should_store()) try_or_stop([&] { store_inputs(log); });
    open_gate(input_gate_);
    stage_ = Stage::outputs;
  }
  if (stage_ == Stage::outputs && outputs_enqueued_ &&
      (!kernel_ || status_of(kernel_.get()) <= CL_COMPLETE) && have_ended(output_reads_)) {
    if (should_store()) try_or_stop([&] { store_outputs(log); });
    if (limits_memory_) bytes_held -= held_bytes_;
    open_gate(output_gate_);
    return Step::done;
  }
  return stage_ != before ? Step::moved : Step::waiting;
}

void Capture::abandon() {
  // Then the app never ran it either, and nothing is lost.
  if (stage_ == Stage::dependencies && awaits_the_app()) writer_->add_pending(-1);
  // The driver may yet write to the copies.
  for (Region& region : regions_) std::ignore = region.copy.release();
  for (OwnedEvent* gate : {&start_gate_, &input_gate_, &output_gate_}) open_gate(*gate);
}

}  // namespace perfcast::interpose
