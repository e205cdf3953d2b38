// A launch's inputs, loaded for a device.
#pragma once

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

// Copies the recorded inputs and the kernel's constants to their offsets in the plan.
void load_inputs(const base::Path& recording, const trace::Launch& launch, const Plan& plan,
                 Pages& memory);

// Translates the app's SVM pointers in those inputs into replay's, and returns their number.
uint64_t translate_pointers(const trace::Launch& launch, const Plan& plan, Pages& memory);

// Creates an image on the device with a copy of the pixels.
MemoryHandle create_image(cl_context context, const trace::Image& image, uint8_t* pixels);
void read_image(cl_command_queue queue, cl_mem handle, const trace::Image& image, uint8_t* pixels);

SamplerHandle create_sampler(cl_context context, const trace::Argument& argument);

}  // namespace perfcast::replay
