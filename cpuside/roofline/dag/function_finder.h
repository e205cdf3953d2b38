// Finds the function that a user named among an app's modules, or says why it cannot be analysed.
#pragma once

#include "cpuside/roofline/dag/app.h"
#include "cpuside/roofline/dag/code.h"

namespace perfcast::roofline {

class FunctionFinder {
 public:
  explicit FunctionFinder(std::string name) : name_(std::move(name)) {}

  // Returns a byte for each of the module's functions: 1 if it is to be traced.
  std::string select(const DagModule& module);
  // Fills in the run's names. Throws base::Error unless just one function matched and was called.
  void resolve(bool was_called, TracedRun& run) const;

 private:
  std::string name_;
  std::set<std::string> matches_;  // full names
  std::set<std::string> inlined_into_;
  bool removed_ = false;
  std::set<std::string> others_;
};

// How to keep a function from being inlined. An error and a note of the report both say this.
std::string inlining_remedy(const std::string& name);

}  // namespace perfcast::roofline
