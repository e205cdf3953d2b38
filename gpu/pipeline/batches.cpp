#include "gpu/pipeline/batches.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <shared_mutex>
#include <utility>

#include "base/thread_team.h"
#include "gpu/pipeline/workers.h"

namespace perfcast::gpu {
namespace {

// Smaller launches may share the machine: most of their time is the driver's compiler, which uses
// one core.
constexpr uint64_t large_launch_bytes = 64 << 20;
constexpr uint64_t large_launch_items = 1 << 16;

// Simulating costs up to some hundred times what the kernel does on a CPU, which a GPU beats by a
// hundred times again.
double time_limit(const trace::ReplayedLaunch& launch, const Request& request, size_t gpus) {
  const double slowdown = launch.device.type == "cpu" ? 1e3 : 1e5;
  return request.timeout.value_or(std::max(60.0, launch.seconds.value_or(0) * slowdown) *
                                  static_cast<double>(gpus));
}

bool is_large(const Task& task) {
  uint64_t bytes = 0;
  for (const trace::Memory& memory : task.recorded.memories) bytes += memory.size;
  const trace::Index3& items = task.launch.layout.range.global;
  return bytes > large_launch_bytes || items[0] * items[1] * items[2] > large_launch_items;
}

// Those of a batch's launches that one worker takes.
struct Share {
  const Batch& batch;
  std::vector<size_t> tasks;
};

// Each worker builds its program again, so a batch is divided only for jobs that were asked for.
std::vector<Share> share_out(std::span<const Batch> batches, size_t parts) {
  std::vector<Share> shares;
  for (const Batch& batch : batches) {
    const size_t first = shares.size();
    const size_t count = std::min(parts, batch.tasks.size());
    for (size_t i = 0; i < count; ++i) shares.push_back({batch});
    for (size_t i = 0; i < batch.tasks.size(); ++i)
      shares[first + i * count / batch.tasks.size()].tasks.push_back(batch.tasks[i]);
  }
  return shares;
}

}  // namespace

std::set<std::string> run_batches(std::span<const Batch> batches, std::span<const Task> tasks,
                                  const Request& request, base::Progress& progress,
                                  std::span<Answer> answers) {
  const base::Launcher& launcher = request.launcher;
  std::optional<uint64_t> jobs = request.jobs;
  if (!launcher.empty() && !jobs) jobs = launched_jobs;
  const std::vector<Share> shares = share_out(batches, jobs.value_or(1));
  std::atomic<double> finished = 0;  // tasks
  std::shared_mutex machine;
  std::vector<WorkerResults> outcomes(shares.size());

  const auto run_share = [&](size_t index, unsigned /*thread*/) {
    const Share& share = shares[index];
    Assignment assignment = share.batch.assignment;
    if (!launcher.empty() && !request.threads_given) assignment.options.threads = 0;
    std::vector<double> limits;
    for (const size_t i : share.tasks) {
      limits.push_back(time_limit(tasks[i].launch, request, assignment.machines.size()));
      assignment.tasks.push_back(tasks[i]);
    }
    std::unique_lock alone(machine, std::defer_lock);
    std::shared_lock beside_others(machine, std::defer_lock);
    !jobs && (request.time || std::ranges::any_of(assignment.tasks, is_large))
        ? alone.lock()
        : beside_others.lock();
    double counted = 0;
    const auto show = [&](const char* activity, size_t task, double done) {
      const double reached = static_cast<double>(task) + done;
      finished += reached - std::exchange(counted, reached);
      const trace::ReplayedLaunch& launch = tasks[share.tasks[task]].launch;
      progress.show(finished / static_cast<double>(tasks.size()),
                    fmt::format("{} {} (launch {})", activity, launch.kernel.name, launch.number));
    };
    const char* activity = request.count_only ? "counting" : "simulating";
    show(launcher.empty() ? "building" : "starting a job for", 0, 0);
    WorkerResults& results = outcomes[index] =
        run_workers(std::move(assignment), launcher, limits,
                    [&](size_t task, double done) { show(activity, task, done); });
    show(activity, share.tasks.size() - 1, 1);
    for (size_t i = 0; i < share.tasks.size(); ++i)
      answers[share.tasks[i]] = std::move(results.answers[i]);
  };
  base::ThreadTeam(std::min<size_t>(jobs.value_or(request.simulation.threads), shares.size()))
      .for_each(shares.size(), run_share);
  std::set<std::string> devices;
  // One job that cannot start costs only its own launches. If none can, the call is at fault.
  const bool any_ready = std::ranges::any_of(outcomes, &WorkerResults::any_ready);
  for (const WorkerResults& results : outcomes) {
    base::require(any_ready || results.not_started.empty(), "{}", results.not_started);
    if (!results.device.empty()) devices.insert(results.device);
  }
  return devices;
}

}  // namespace perfcast::gpu
