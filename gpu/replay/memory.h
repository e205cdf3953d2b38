// A launch's inputs, loaded for a device.
#pragma once

#include <span>

#include "gpu/replay/device.h"
#include "gpu/replay/plan.h"

namespace perfcast::replay {

// Zeroed, page-aligned bytes that take memory only once they are touched.
class Pages {
 public:
  explicit Pages(uint64_t size);
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages();

  uint8_t* data() const { return data_; }
  uint64_t size() const { return size_; }

 private:
  uint8_t* data_;
  uint64_t size_;
};

// Fills the plan's places with the recorded inputs and the kernel's constants.
void load_inputs(const base::Path& recording, const trace::Launch& launch, const Plan& plan,
                 Pages& memory);

// Makes the pointers in those inputs replay's own, and gives how many there were.
uint64_t translate_pointers(const trace::Launch& launch, const Plan& plan, Pages& memory);

// A copy of the pixels on the device.
MemoryHandle create_image(cl_context context, const trace::Image& image, uint8_t* pixels);
void read_image(cl_command_queue queue, cl_mem handle, const trace::Image& image, uint8_t* pixels);

SamplerHandle create_sampler(cl_context context, const trace::Argument& argument);

}  // namespace perfcast::replay
