// perfcast-replay: reads an Assignment on stdin and answers on stdout (gpu/worker/protocol.h). It
// runs the recorded code, so it may crash or hang; perfcast then starts another for the remaining
// tasks.

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <iostream>
#include <sstream>

#include "gpu/gpu.h"
#include "gpu/replay/replay.h"
#include "gpu/replay/timing.h"
#include "gpu/worker/protocol.h"

namespace perfcast::gpu {
namespace {

using Progress = std::function<void(double)>;

// Our stdout, which nothing that a driver prints may get into.
class Channel {
 public:
  Channel() : file_(::dup(STDOUT_FILENO)) {
    ::dup2(STDERR_FILENO, STDOUT_FILENO);
    base::write_all(file_, "\n", "the answer");  // ends whatever a launcher has begun to print
  }

  void send(const Answer& answer) { base::write_all(file_, encode(answer) + "\n", "the answer"); }

  // For one of several passes over a launch.
  Progress progress(size_t pass, size_t passes) {
    return [=, this](double done) {
      const auto now = std::chrono::steady_clock::now();
      if (now < next_progress_) return;
      next_progress_ = now + std::chrono::milliseconds(200);
      send({.kind = Answer::Kind::progress,
            .progress = (static_cast<double>(pass) + done) / static_cast<double>(passes)});
    };
  }

 private:
  base::Descriptor file_;
  std::chrono::steady_clock::time_point next_progress_;
};

// A file without a name, so that nothing is left of it however the worker ends.
base::Descriptor scratch_file() {
  const base::TemporaryDirectory folder;
  return base::open_file(folder.path() / "trace", O_RDWR | O_CREAT);
}

// Zero, or why the folder cannot take a compiled program. One that is over its quota still seems
// writable.
int try_writing_in(const base::Path& folder) {
  if (folder.empty()) return ENOENT;
  std::string name = folder / "probe-XXXXXX";
  const base::Descriptor file(::mkstemp(name.data()));
  if (file.get() < 0 || ::unlink(name.c_str()) != 0) return errno;
  return ::posix_fallocate(file.get(), 0, 512 << 10);
}

// PoCL cannot start without a folder for what it compiles, and that holds the user's kernels. Gives
// the folder if it is the worker's to remove.
std::unique_ptr<base::TemporaryDirectory> choose_driver_cache(const Assignment& assignment) {
  constexpr const char* variable = "POCL_CACHE_DIR";
  int cause = 0;
  const auto use = [&](const base::Path& folder) {
    cause = try_writing_in(folder);
    return cause == 0 && ::setenv(variable, std::filesystem::absolute(folder).c_str(), 1) == 0;
  };
  const char* chosen = std::getenv(variable);
  if (chosen != nullptr) ::mkdir(chosen, S_IRWXU);
  if (use(chosen != nullptr ? chosen : "") || use(assignment.driver_cache) ||
      use(base::cache_directory("pocl").value_or("")))
    return nullptr;
  auto own = std::make_unique<base::TemporaryDirectory>();
  if (!use(own->path())) {
    base::fail(
        "cannot write PoCL's cache, in the cache folder or in {}: {}; free some space, or set "
        "TMPDIR",
        own->path().parent_path().string(), std::strerror(cause));
  }
  return own;
}

class Worker {
 public:
  Worker(const Assignment& assignment, Channel& channel)
      : assignment_(assignment), channel_(channel) {
    base::require(std::filesystem::exists(input_),
                  "{} is not there where the job runs; --launcher needs it on a shared file system",
                  assignment.input);
    if (assignment.stored) return;
    device_.emplace(assignment.device, assignment.options.threads);
    try {
      program_ =
          build_program(*device_, assignment.source,
                        fmt::format("{} -w {} {}", device_->language_option(),
                                    assignment.has_prototypes ? device_->no_header_options() : "",
                                    assignment.build_options));
      if (assignment.originals.empty()) return;
      std::filesystem::current_path(assignment.header_root);
      original_ = build_original(*device_, assignment.originals);
    } catch (const base::Error& error) {
      build_error_ = error.what();
    }
  }

  std::string device_name() const { return device_ ? device_->name() : ""; }

  Answer run(const Task& task) {
    Answer answer{.launch = task.launch};
    options_.points = task.points;
    try {
      base::require(build_error_.empty(), "{}", build_error_);
      if (assignment_.stored) {
        simulate_stored(assignment_.input, {task.launch, task.stored_offset, task.stored_size},
                        answer);
      } else {
        run_recorded(task, answer);
      }
    } catch (const trace::WriteError&) {
      throw;
    } catch (const base::Error& error) {
      answer.launch.verdict = {trace::Status::skipped, error.what()};
      answer.simulations.clear();
    }
    for (size_t i = 0; i < answer.simulations.size() && !assignment_.count_only; ++i) {
      answer.simulations[i].bounds = time_bounds(answer.simulations[i], answer.launch.kernel,
                                                 answer.launch.arithmetic, assignment_.machines[i]);
    }
    return answer;
  }

 private:
  void simulate(trace::AccessSource& source, size_t machine, const Progress& progress,
                Answer& answer) const {
    const trace::ReplayedLaunch& launch = answer.launch;
    const machines::Gpu& gpu = assignment_.machines[machine];
    // First, since the outputs that are checked must be those of the whole launch.
    const sched::AccessPatterns patterns =
        sched::find_access_patterns(source, launch.kernel, launch.layout, gpu.sector);
    sched::Simulation& simulation = answer.simulations.emplace_back(
        sched::simulate(source, launch.kernel, launch.layout, gpu, options_, progress));
    simulation.examples =
        typical_requests(patterns, simulation, {launch.kernel, launch.layout, gpu});
    answer.advice.push_back(
        advise({launch, simulation, patterns, gpu, assignment_.options.registers}));
  }

  void simulate_stored(const base::Path& path, const trace::StoredLaunch& stored, Answer& answer) {
    const size_t before = assignment_.stored ? 0 : 1;
    for (size_t i = 0; i < assignment_.machines.size(); ++i) {
      simulate(*play_trace(path, stored), i,
               channel_.progress(before + i, before + assignment_.machines.size()), answer);
    }
  }

  void run_recorded(const Task& task, Answer& answer) {
    trace::ReplayedLaunch& launch = answer.launch;
    replay::Replay replay(*device_, program_, input_, task.recorded, task.launch.kernel);
    launch.layout = replay.plan().layout;
    launch.layout.footprint = task.launch.layout.footprint;
    launch.local_size_assumed = replay.plan().local_size_assumed;
    launch.groups_interact = !replay.plan().independent_groups;
    const auto finish = [&] {
      launch.verdict = replay.check_outputs(assignment_.tolerance);
      launch.arithmetic = replay.arithmetic();
      if (launch.verdict.status == trace::Status::differs && launch.groups_interact) {
        launch.verdict.reason += "; its results may depend on the order in which work-items run";
      }
      return launch;
    };

    const bool kept = !task.trace_output.empty();
    const bool shared = assignment_.machines.size() > 1 && options_.sample == 1;
    if (assignment_.count_only) {
      sched::Simulation& counted = answer.simulations.emplace_back();
      for (const uint64_t accesses : replay.count(channel_.progress(0, 1)))
        counted.refs.push_back({.accesses = accesses});
      finish();
    } else if (!(kept || shared) || launch.groups_interact) {
      // What such groups do depends on the order that a machine gives them, so each has a replay.
      if (kept)
        write_trace(task.trace_output, replay, launch.layout, finish, channel_.progress(0, 2));
      for (size_t i = 0; i < assignment_.machines.size(); ++i)
        simulate(replay, i, channel_.progress(i, assignment_.machines.size()), answer);
      finish();
      mark_sample(answer);
    } else {
      // Each machine wants the groups in another order, so one replay reaches them through a file.
      const base::Descriptor scratch = kept ? base::Descriptor() : scratch_file();
      const base::Path file =
          kept ? task.trace_output : fmt::format("/proc/self/fd/{}", scratch.get());
      write_trace(file, replay, launch.layout, finish,
                  channel_.progress(0, 1 + assignment_.machines.size()));
      simulate_stored(file, trace::open_trace(file).launches.at(0), answer);
    }
    require_no_foreign_pointers(task, answer);
    if (launch.verdict.status == trace::Status::differs && !answer.simulations[0].faults.empty()) {
      launch.verdict.reason += "; it accesses memory out of bounds";
    }
    if (original_)
      answer.replay_seconds =
          time_launch(*device_, original_.get(), input_, task.recorded, task.launch.kernel);
  }

  // In an app with shared virtual memory, a pointer into none of the arguments may be a sound one.
  static void require_no_foreign_pointers(const Task& task, const Answer& answer) {
    if (std::ranges::none_of(task.recorded.memories, &trace::Memory::svm_address)) return;
    constexpr int64_t near_null = 1 << 20;
    for (const sched::Fault& fault : answer.simulations[0].faults) {
      base::require(answer.launch.kernel.refs[fault.ref].region != 0 || fault.offset < near_null,
                    "it follows a pointer to memory that is not among its arguments, which was not "
                    "recorded; pass each block of shared virtual memory as an argument");
    }
  }

  static void mark_sample(Answer& answer) {
    const sched::Simulation& last = answer.simulations.back();
    if (last.simulated_groups == last.groups) return;
    answer.launch.verdict = {
        trace::Status::skipped,
        "its outputs cannot be checked: --sample ran only some of its work-groups"};
    for (uint64_t* count :
         {&answer.launch.arithmetic.single_ops, &answer.launch.arithmetic.double_ops}) {
      *count =
          static_cast<uint64_t>(static_cast<double>(*count) / last.simulated_groups * last.groups);
    }
  }

  const Assignment& assignment_;
  const base::Path input_ = assignment_.input;
  sched::Options options_ = assignment_.options;
  Channel& channel_;
  std::optional<replay::Device> device_;
  replay::Program program_;
  replay::ProgramHandle original_;
  std::string build_error_;
};

}  // namespace
}  // namespace perfcast::gpu

int main() try {
  using perfcast::gpu::Answer;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGXFSZ, SIG_IGN);  // so that a write reports the limit
  const rlimit no_core{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core);
  perfcast::gpu::Channel channel;
  try {
    std::ios::sync_with_stdio(false);
    std::ostringstream input;
    input << std::cin.rdbuf();
    channel.send({.kind = Answer::Kind::started});
    perfcast::base::require(!input.view().empty(), "the launcher gave its job no standard input");
    auto assignment = perfcast::gpu::decode_assignment(input.str());
    if (assignment.options.threads == 0)
      assignment.options.threads = perfcast::gpu::default_threads();
    auto driver_cache =
        assignment.stored ? nullptr : perfcast::gpu::choose_driver_cache(assignment);
    perfcast::gpu::Worker worker(assignment, channel);
    channel.send({.kind = Answer::Kind::ready, .text = worker.device_name()});
    for (const perfcast::gpu::Task& task : assignment.tasks) channel.send(worker.run(task));
    driver_cache.reset();
    ::_exit(0);  // the driver's own clean-up takes a while, and frees nothing that matters
  } catch (const perfcast::base::Error& error) {
    channel.send({.kind = Answer::Kind::fatal, .text = error.what()});
    return 1;
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
