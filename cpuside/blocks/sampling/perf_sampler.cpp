// The events are opened on our own thread, disabled. The child inherits them, and its exec enables
// them, so none of our own code is sampled. An inherited event needs a ring for each CPU.
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <future>
#include <list>

#include "base/text.h"
#include "cpuside/blocks/sampling/perf_records.h"
#include "cpuside/blocks/sampling/sampling.h"

namespace perfcast::blocks {
namespace {

// A user may lock 516 KiB for each CPU without privilege: enough for three such samplers.
constexpr size_t ring_bytes = size_t{128} << 10;

PerfEvent event_named(const std::string& name, const SamplingOptions& options) {
  static const std::map<std::string, uint64_t> configs{
      {"cycles", PERF_COUNT_HW_CPU_CYCLES},
      {"instructions", PERF_COUNT_HW_INSTRUCTIONS},
      {"cache-misses", PERF_COUNT_HW_CACHE_MISSES},
      {"branch-misses", PERF_COUNT_HW_BRANCH_MISSES},
      {"cpu-clock", PERF_COUNT_SW_CPU_CLOCK}};
  base::require<base::UsageError>(configs.contains(name),
                                  "there is no event '{}'; use cycles, instructions, "
                                  "cache-misses, branch-misses or cpu-clock",
                                  name);
  PerfEvent event{.name = name};
  perf_event_attr& a = event.attributes;
  a.size = sizeof a;
  a.type = name == "cpu-clock" ? PERF_TYPE_SOFTWARE : PERF_TYPE_HARDWARE;
  a.config = configs.at(name);
  a.freq = options.period == 0;
  a.sample_period = a.freq ? options.frequency : options.period;
  a.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD;
  if (options.stacks) a.sample_type |= PERF_SAMPLE_CALLCHAIN;
  a.disabled = a.inherit = a.enable_on_exec = 1;
  a.exclude_kernel = a.exclude_hv = a.exclude_callchain_kernel = 1;
  a.mmap = a.mmap2 = a.comm = a.comm_exec = a.task = a.sample_id_all = 1;
  a.watermark = 1;
  a.wakeup_watermark = ring_bytes / 4;
  // perf's own clock need not agree between CPUs.
  a.use_clockid = 1;
  a.clockid = CLOCK_MONOTONIC;
  return event;
}

class Ring {
 public:
  explicit Ring(base::Descriptor event)
      : event_(std::move(event)),
        size_(ring_bytes + ::getpagesize()),
        memory_(::mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED, event_.get(), 0)) {
    if (memory_ == MAP_FAILED)
      base::fail<PerfForbidden>("its buffers cannot be locked in memory: {}; see `ulimit -l`",
                                std::strerror(errno));
  }
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring() { ::munmap(memory_, size_); }

  int descriptor() const { return event_.get(); }

  void drain(PerfRecords& records) {
    auto* control = static_cast<perf_event_mmap_page*>(memory_);
    const std::string_view data(static_cast<char*>(memory_) + size_ - ring_bytes, ring_bytes);
    const uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
    const uint64_t size = head - control->data_tail;
    std::string bytes(data.substr(control->data_tail % ring_bytes, size));
    bytes += data.substr(0, size - bytes.size());
    __atomic_store_n(&control->data_tail, head, __ATOMIC_RELEASE);
    for (ByteReader fields(bytes); !fields.rest().empty();)
      records.add(fields.take(ByteReader(fields).next<perf_event_header>().size));
  }

 private:
  base::Descriptor event_;
  size_t size_;
  void* memory_;
};

// Empty if this machine cannot sample the event.
std::list<Ring> open_rings(const PerfEvent& event) {
  std::list<Ring> rings;
  for (long cpu = 0, cpus = ::sysconf(_SC_NPROCESSORS_CONF); cpu < cpus; ++cpu) {
    const long opened =
        ::syscall(SYS_perf_event_open, &event.attributes, 0, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    const int error = errno;
    if (opened >= 0) {
      rings.emplace_back(base::Descriptor(static_cast<int>(opened)));
    } else if (error == EACCES || error == EPERM || error == ENOSYS) {
      base::fail<PerfForbidden>(
          "perf_event_open: {}; see kernel.perf_event_paranoid, or a container's seccomp profile",
          std::strerror(error));
    } else if (error == ENOENT || error == EOPNOTSUPP) {
      return {};
    } else if (error != ENODEV) {  // which is a CPU that is offline
      base::fail(
          "perf cannot sample {}: {}{}", event.name, std::strerror(error),
          error == EINVAL ? "; the rate may be above kernel.perf_event_max_sample_rate" : "");
    }
  }
  return rings;
}

void drain_until(const base::Descriptor& stop, std::list<Ring>& rings, PerfRecords& records) {
  std::vector<pollfd> waits{{stop.get(), POLLIN, 0}};
  for (const Ring& ring : rings) waits.push_back({ring.descriptor(), POLLIN, 0});
  while (waits[0].revents == 0) {
    ::poll(waits.data(), waits.size(), -1);
    for (Ring& ring : rings) ring.drain(records);
    records.end_round();
  }
}

std::string rate_of(const PerfEvent& event) {
  const std::string number = base::with_commas(event.attributes.sample_period);
  if (event.attributes.freq) return number + " times a second";
  return fmt::format("every {} {}", number, event.name == "cpu-clock" ? "ns" : "events");
}

}  // namespace

SampledRun sample_by_perf(const base::Command& command, const SamplingOptions& options) {
  PerfEvent event = event_named(options.event.empty() ? "cycles" : options.event, options);
  std::list<Ring> rings = open_rings(event);
  const bool falls_back = rings.empty() && options.event.empty();
  if (falls_back) {
    event = event_named("cpu-clock", options);
    rings = open_rings(event);
  }
  if (event.name == "cpu-clock") {
    base::require<PerfForbidden>(!rings.empty(), "this kernel has no cpu-clock event");
    // The kernel would silently take fewer.
    base::require<base::UsageError>(
        options.period == 0 || options.period >= 10'000,
        "the period of cpu-clock is in nanoseconds, and must be at least 10000");
  }
  base::require(!rings.empty(),
                "this machine has no counter for {}, like most virtual machines; use cpu-clock",
                event.name);

  PerfRecords records({event});
  const base::Descriptor stop(::eventfd(0, EFD_CLOEXEC));
  base::require(stop.get() >= 0, "cannot start sampling: {}", std::strerror(errno));
  auto drained = std::async(std::launch::async, [&] { drain_until(stop, rings, records); });
  SampledRun run;
  try {
    run.app = base::run_in_foreground(command);
  } catch (...) {
    ::eventfd_write(stop.get(), 1);
    throw;
  }
  ::eventfd_write(stop.get(), 1);
  drained.get();
  run.samples = records.finish();
  run.samples.method = "perf";
  run.samples.notes.insert(
      run.samples.notes.begin(),
      fmt::format("Sampled by perf on {}, {}{}.", event.name, rate_of(event),
                  falls_back ? "; this machine has no hardware counters" : ""));
  return run;
}

}  // namespace perfcast::blocks
