// A launch's inputs, loaded into replay's memory.
#pragma once

#include <span>

#include "gpu/replay/fill.h"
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
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data_);
  }
  uint64_t size() const { return size_; }

 private:
  uint8_t* data_;
  uint64_t size_;
};

// Where the contents of a launch's Memories come from.
struct Inputs {
  base::Path recording;         // empty for a launch that no app made, which has
  std::span<const Fill> fills;  // one of these for each Memory
};

// Copies one of the launch's Memories to its offset in the plan. Returns the number of the app's
// SVM pointers that it had to translate into replay's.
uint64_t load_memory(const Inputs& inputs, const trace::Launch& launch, const Plan& plan,
                     size_t index, Pages& memory);
// The same for the kernel's constants, and the structs that it gets by value.
uint64_t load_constants(const Plan& plan, Pages& memory);

}  // namespace perfcast::replay
