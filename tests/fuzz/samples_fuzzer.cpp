// Feeds the readers of perf.data and of lists. Any input must give a base::Error, or samples that
// keep the promises of cpuside/blocks/sampling/samples.h.
#include <cstdlib>

#include "cpuside/blocks/sampling/sampling.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace perfcast;
  static const base::TemporaryDirectory folder;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  try {
    const blocks::Samples all = input.starts_with("PERF")
                                    ? blocks::parse_perf_data(input)
                                    : blocks::parse_sample_list(input, folder.path());
    for (const blocks::Sample& sample : all.samples) {
      if (sample.stack.empty() || !(sample.weight >= 0)) std::abort();
      for (const blocks::CodeLocation& place : sample.stack) {
        if (place.object >= all.objects.size()) std::abort();
      }
      if (sample.count == 0 && all.objects[sample.stack[0].object].path != blocks::not_sampled)
        std::abort();
    }
  } catch (const base::Error&) {
    return 0;  // a clear refusal is right
  }
  return 0;
}
