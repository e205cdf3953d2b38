// Finds the function that a user named among an app's modules, or says why it cannot be analysed.
#pragma once

#include <map>
#include <set>

#include "base/process.h"
#include "cpuside/roofline/dag/code.h"

namespace perfcast::trace {

class FunctionChoice {
 public:
  explicit FunctionChoice(std::string name) : name_(std::move(name)) {}

  // A byte for each of the module's functions: 1 if it is to be traced.
  std::string choose(const DagModule& module);
  // Gives its full name. Throws base::Error unless there is just one, and it `was_called`.
  std::string conclude(bool was_called, const base::ExitStatus& app,
                       std::vector<std::string>& notes) const;

 private:
  std::string name_;
  std::map<std::string, size_t> matches_;  // by full name: how many modules define it
  std::set<std::string> inlined_into_;
  bool removed_ = false;
  std::set<std::string> others_;
};

}  // namespace perfcast::trace
