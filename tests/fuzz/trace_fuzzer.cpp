// Feeds the trace reader, and the simulators behind it. Any input must give a result or a
// base::Error. Checksums would stop nearly every mutation at the door, so an input is used twice:
// as the file itself, and as the raw material of a file that is well framed.

#include <sys/mman.h>
#include <zstd.h>

#include <cstring>

#include "base/error.h"
#include "base/hash.h"
#include "machines/reader.h"
#include "sched/warp/simulate.h"
#include "trace/kernel/trace_file.h"

namespace perfcast {
namespace {

void open_and_simulate(std::string_view bytes, sched::Order order) {
  static const machines::Gpu machine =
      machines::load_gpu("v100", {.caches = {"L1=1K,2,128", "L2=4K,2,32"}, .sets = {"sms=2"}});
  static const base::Descriptor memory(::memfd_create("trace", 0));
  const base::Path path = fmt::format("/proc/self/fd/{}", memory.get());
  base::write_file(path, bytes);
  try {
    for (const trace::StoredLaunch& stored : trace::open_trace(path).launches) {
      const trace::ReplayedLaunch& launch = stored.launch;
      if (launch.layout.regions.empty()) continue;
      sched::simulate(*play_trace(path, stored), launch.kernel, launch.layout, machine,
                      {.order = order}, [](double /*done*/) {});
    }
  } catch (const base::Error&) {
    return;  // a clear refusal is right
  }
}

std::string number(uint64_t value) { return {reinterpret_cast<const char*>(&value), sizeof value}; }

// The input up to its first zero byte is the header. The rest is the chunks of every group, split
// at "||||||||".
std::string framed(std::string_view input) {
  constexpr std::string_view separator = "||||||||";
  const std::string header(input.substr(0, input.find('\0')));
  std::string body;
  for (size_t at = header.size() + 1; at < input.size();) {
    const std::string_view chunk = input.substr(at, input.find(separator, at) - at);
    std::string frame(ZSTD_compressBound(chunk.size()), '\0');
    frame.resize(ZSTD_compress(frame.data(), frame.size(), chunk.data(), chunk.size(), 1));
    body += number(frame.size()) + frame;
    at += chunk.size() + separator.size();
  }
  body.append(16 * sizeof(uint64_t), '\0');
  return "perfcast-trace 1\n" + number(body.size()) + body + number(header.size()) + header +
         base::hash_of(header);
}

}  // namespace
}  // namespace perfcast

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const auto order =
      static_cast<perfcast::sched::Order>(size % perfcast::sched::order_names.size());
  perfcast::open_and_simulate(input, order);
  perfcast::open_and_simulate(perfcast::framed(input), order);
  return 0;
}
