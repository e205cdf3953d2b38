// Recording one launch in full, without blocking the thread that enqueues it. The app's queue gets:
//
//   read the inputs -> [gate] -> the kernel -> read the outputs -> [gate] -> a marker
//
// A gate is a user event, which the writer thread opens once what was read is on disk. The app is
// given the marker as its event. So a kernel that kills the app has its inputs stored, and a launch
// that the app has seen complete is whole. A queue that runs commands inside their enqueue gets no
// gates; there the app's own thread does the writing.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "interpose/state.h"
#include "interpose/writer.h"

namespace perfcast::interpose {

class Capture final : public Task {
 public:
  // The app's call to enqueue the kernel.
  struct Request {
    cl_command_queue handle;
    const Queue& queue;
    std::span<const cl_event> wait_list;
    cl_event* event;
    std::function<cl_int(cl_uint waits, const cl_event* wait_list, cl_event* event)> enqueue;
  };

  // Call with the State's lock held. `launch` has all but its program, arguments and memories.
  Capture(trace::Launch launch, const Kernel& kernel, SharedSources sources, cl_device_id device,
          Measurement measurement);

  // Enqueues the kernel, reads and gates, and leaves the rest to the writer. Returns the status of
  // `request.enqueue`.
  static cl_int run(std::unique_ptr<Capture> capture, Writer& writer, const Request& request);

  Step advance(Log& log) override;
  void abandon() override;

 private:
  enum class Stage : uint8_t { dependencies, inputs, outputs };

  // Copies are mapped, so that they take no memory before the launch runs or after it. The heap
  // would keep what is freed in the middle of a long queue.
  struct Unmap {
    size_t size;
    void operator()(char* pages) const;
  };

  // How to read one of the launch's Memories.
  struct Region {
    Allocation allocation;
    uint64_t origin = 0;
    std::unique_ptr<char, Unmap> copy;
    // A buffer over `copy`, used if the host may not read the allocation.
    Owned<_cl_mem, &cl_icd_dispatch::clReleaseMemObject> staging;
  };

  void add_arguments(const Kernel& kernel);
  bool prepare(const Request& request);
  cl_int run_gated(const Request& request);
  cl_int run_inline(Writer& writer, const Request& request);
  void after_refusal(cl_command_queue queue);
  cl_int enqueue_read(cl_command_queue queue, size_t index, cl_event after, cl_event* event);
  std::string enqueue_reads(cl_command_queue queue, cl_event after, std::vector<OwnedEvent>& reads);
  cl_event enqueue_marker(cl_command_queue queue);
  bool reserve_memory();
  bool awaits_the_app() const;
  void store_inputs(Log& log);
  void store_outputs(Log& log);

  trace::LaunchLine line_;
  trace::OutcomeLine outcome_;
  SharedSources sources_;
  cl_device_id device_;
  Measurement measurement_;
  std::vector<Region> regions_;

  Stage stage_ = Stage::dependencies;
  bool outputs_enqueued_ = false;
  Writer* writer_ = nullptr;
  bool limits_memory_ = false;  // its queue is out of order, so many could hold copies at once
  uint64_t held_bytes_ = 0;
  cl_context context_ = nullptr;
  std::vector<OwnedEvent> dependencies_;
  std::vector<OwnedEvent> input_reads_;
  std::vector<OwnedEvent> output_reads_;
  OwnedEvent kernel_;  // null if the driver refused the launch
  // The reads wait for this gate instead of the app's wait list. If the driver then refuses the
  // launch, nothing is left in the queue to wait for an event that the app may never complete.
  OwnedEvent start_gate_;
  OwnedEvent input_gate_;
  OwnedEvent output_gate_;
};

}  // namespace perfcast::interpose
