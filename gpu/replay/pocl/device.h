// The OpenCL device that replay runs on, and a program built for it.
//
// By default each thread gets a PoCL "basic" device of its own. That runs a kernel in the calling
// thread, on our memory, in about a microsecond, so the simulator can pull a few records at a time
// and read them while they are still in the core's cache. Any other device serves one thread, with
// copies.
#pragma once

#include <string>
#include <vector>

#include "gpu/replay/pocl/opencl.h"

namespace perfcast::replay {

class Device {
 public:
  struct Queue {
    cl_device_id id = nullptr;
    ContextHandle context;
    QueueHandle queue;
  };

  // `wanted` is a device's number from 0, a part of a platform's or device's name, or empty for the
  // default. Only the first Device that a process creates can be the default one.
  Device(const std::string& wanted, unsigned threads);

  const std::string& name() const { return name_; }
  bool shares_memory() const { return shares_memory_; }
  const std::vector<Queue>& queues() const { return queues_; }
  uint64_t largest_buffer() const;
  // "-cl-std=..." for the newest OpenCL C version that the device supports.
  std::string language_option() const;
  // Options that skip the driver's header of builtins, for a source that declares them itself.
  // Empty unless the driver is known to allow that.
  std::string no_header_options() const;

 private:
  std::string name_;
  bool shares_memory_;
  std::vector<Queue> queues_;
};

// One for each of the device's queues.
using Program = std::vector<ProgramHandle>;
// Throws base::Error with the driver's log.
Program build_program(const Device& device, const std::string& source, const std::string& options);
void check_build(cl_int status, cl_program program, cl_device_id device);

}  // namespace perfcast::replay
