// isl's C++ interface, and the owner of its context. The owner must outlive every isl object.
#pragma once

#include <isl/cpp.h>
#include <isl/options.h>

#include <sstream>
#include <string>

namespace perfcast::base {

class IslContext {
 public:
  IslContext() : context_(isl_ctx_alloc()) {
    isl_options_set_on_error(context_, ISL_ON_ERROR_CONTINUE);
  }
  IslContext(const IslContext&) = delete;
  IslContext& operator=(const IslContext&) = delete;
  ~IslContext() { isl_ctx_free(context_); }

  isl::ctx get() const { return context_; }

  // Makes isl throw after this many more operations. Unlike a time limit, that is repeatable.
  void allow(unsigned long operations) const {
    isl_ctx_reset_error(context_);
    isl_ctx_reset_operations(context_);
    isl_ctx_set_max_operations(context_, operations);
  }

 private:
  isl_ctx* context_;
};

template <class IslObject>
std::string isl_text(const IslObject& object) {
  std::ostringstream stream;
  stream << object;
  return stream.str();
}

}  // namespace perfcast::base
