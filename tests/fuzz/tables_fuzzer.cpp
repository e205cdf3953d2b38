// Feeds the readers of .properties files and of tables of timings, and fits what the second takes.
// Any input must give a base::Error or a result.
#include <cstdlib>

#include "base/error.h"
#include "mpi/fit/fit.h"
#include "tune/properties.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace perfcast;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  try {
    if (input.starts_with('#')) {
      if (tune::read_properties(input, "file").settings.population < 2) std::abort();
      return 0;
    }
    const std::vector<mpi::Timing> timings = mpi::read_timings(input, "file");
    if (!(mpi::fit_timings(timings, {}).total.at(0).seconds >= 0)) std::abort();
    mpi::fit_link(timings);
  } catch (const base::Error&) {
    return 0;  // a clear refusal is right
  }
  return 0;
}
