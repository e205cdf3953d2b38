#include "cpuside/blocks/sampling/sampling.h"

namespace perfcast::blocks {

SampledRun sample(const base::Command& command, const SamplingOptions& options) {
  base::require<base::UsageError>(options.frequency > 0 || options.period > 0,
                                  "the frequency must be at least 1");
  if (options.method == SamplingOptions::Method::timer)
    return sample_by_timer(command, options, "as asked");
  try {
    return sample_by_perf(command, options);
  } catch (const PerfForbidden& reason) {
    base::require(options.method == SamplingOptions::Method::best,
                  "perf is forbidden here ({}); sample by timer instead", reason.what());
    return sample_by_timer(command, options,
                           fmt::format("because perf is forbidden here ({})", reason.what()));
  }
}

Samples read_samples(const base::Path& file) {
  const std::string bytes = base::read_input(file, 4096, "a file of samples");
  const bool is_perf_data = bytes.starts_with("PERFILE2") || bytes.starts_with("2ELIFREP") ||
                            bytes.starts_with("PERFFILE");
  try {
    Samples samples = is_perf_data
                          ? parse_perf_data(bytes)
                          : parse_sample_list(bytes, std::filesystem::absolute(file).parent_path());
    base::require(!samples.samples.empty(), "it holds no samples");
    return samples;
  } catch (const base::Error& error) {
    base::fail("cannot read {}: {}", file.string(), error.what());
  }
}

}  // namespace perfcast::blocks
