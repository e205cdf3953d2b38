// perfcast-job REQUEST ANSWER PROGRAM [ARGS], the supervisor of job_runner.h. If a signal ends it,
// it gives no answer.

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <future>

#include "base/at_signal.h"
#include "base/job_protocol.h"
#include "base/private_files.h"
#include "base/process_tree.h"
#include "base/time_limit.h"

namespace perfcast::base {
namespace {

void end_children() {
  end_process_trees([](pid_t /*id*/, pid_t parent) { return parent == ::getpid(); });
}

void run(const Command& command, std::optional<double> seconds, JobEnd& end) {
  Process process(command);
  std::future<ExitStatus> status = std::async(std::launch::async, [&] { return process.wait(); });
  TimeLimit limit(seconds.value_or(HUGE_VAL));
  while (!end.timed_out && status.wait_for(TimeLimit::tick) != std::future_status::ready)
    end.timed_out = limit.has_passed();
  if (end.timed_out) end_children();
  end.status = status.get();
  if (::waitpid(-1, nullptr, WNOHANG) >= 0) end_children();
  while (::waitpid(-1, nullptr, WNOHANG) > 0) {
  }
}

// Translates paths inside the private copy into those of the real files.
void map_to_real_files(UsedFiles& used, const std::string& copy) {
  for (const auto& [path, opened] : std::exchange(used.opened, {}))
    used.opened[path.starts_with(copy + "/") ? path.substr(copy.size()) : path] |= opened;
}

JobEnd supervise(const JobRequest& request, const Command& command, const std::string& copy) {
  const bool copied = !request.only_writes.empty() &&
                      enter_private_files({request.only_writes}, copy) == PrivateFiles::copy;
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  const AtSignal at_signal(end_children);
  JobEnd end;
  const auto work = [&] { run(command, request.seconds, end); };
  if (request.watched) {
    end.used = watch_files(work);
  } else {
    work();
  }
  if (!copied) return end;
  map_to_real_files(end.used, copy);
  std::error_code not_the_folder_itself;
  std::filesystem::remove_all(copy, not_the_folder_itself);
  return end;
}

}  // namespace
}  // namespace perfcast::base

int main(int argc, char** argv) try {
  using namespace perfcast::base;
  require(argc > 3, "only perfcast starts this program");
  const Descriptor file = open_file(argv[2], O_WRONLY | O_TRUNC);
  JobAnswer answer;
  try {
    answer.end = supervise(Json::from_cbor(read_file(argv[1])), {{argv + 3, argv + argc}},
                           fmt::format("{}.files-{}", argv[2], ::getpid()));
  } catch (const std::runtime_error& error) {
    answer.error = error.what();
  }
  write_all(file, to_cbor(answer), argv[2]);
  // Only the launcher's accounting uses the exit status.
  return answer.error.empty() && answer.end.status.ok() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "perfcast: %s\n", error.what());
  return 1;
}
