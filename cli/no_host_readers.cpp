// Linked only while trace/ lacks these two.
#include "base/error.h"
#include "trace/host.h"

namespace perfcast::trace {

std::vector<std::unique_ptr<HostTrace>> open_host_traces(const base::Path& /*recording*/) {
  return {};
}

std::unique_ptr<HostTrace> open_text_trace(const base::Path& file) {
  base::fail("{} is neither a recording nor a trace file", file.string());
}

}  // namespace perfcast::trace
