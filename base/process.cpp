#include "base/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/cleanup.h"
#include "base/files.h"

namespace perfcast::base {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!changes.contains(std::string(*entry, std::strcspn(*entry, "=")))) {
      entries.emplace_back(*entry);
    }
  }
  for (const auto& [name, value] : changes) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::atomic<pid_t> foreground_child;

void forward_signal(int signal, siginfo_t* info, void* /*context*/) {
  // The terminal sends its signals to the whole process group, so the child has those already.
  if (info->si_code != SI_KERNEL) ::kill(foreground_child, signal);
}

}  // namespace

std::string ExitStatus::describe() const {
  return signal != 0 ? ::strsignal(signal) : fmt::format("exit status {}", code);
}

Process::Process(const Command& command) {
  std::vector<std::string> argv = command.argv;
  std::vector<std::string> environment = environment_with(command.environment);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  for (const auto& [theirs, ours] : command.descriptors) {
    ::posix_spawn_file_actions_adddup2(&actions, ours, theirs);
  }
  if (!command.directory.empty())
    ::posix_spawn_file_actions_addchdir_np(&actions, command.directory.c_str());
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  if (command.own_group) ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int error = ::posix_spawnp(&id_, argv.at(0).c_str(), &actions, &attributes,
                                   pointers_to(argv).data(), pointers_to(environment).data());
  ::posix_spawn_file_actions_destroy(&actions);
  ::posix_spawnattr_destroy(&attributes);
  if (error != 0) {
    throw SpawnError(fmt::format("cannot run {}: {}", argv[0], std::strerror(error)), error);
  }
  tell_cleanup(CleanupMessage::add_process, std::to_string(id_));
}

Process::~Process() {
  if (id_ == 0) return;
  ::kill(id_, SIGKILL);
  wait();
}

ExitStatus Process::wait() {
  int status = 0;
  rusage usage{};
  while (::wait4(id_, &status, 0, &usage) < 0 && errno == EINTR) {
  }
  tell_cleanup(CleanupMessage::drop_process, std::to_string(id_));
  id_ = 0;
  return {.code = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
          .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
          .peak_bytes = static_cast<uint64_t>(usage.ru_maxrss) * 1024};
}

ExitStatus run_in_foreground(const Command& command) {
  static constexpr std::array signals{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
  Process child(command);
  foreground_child = child.id();
  struct sigaction forward{};
  forward.sa_sigaction = forward_signal;
  forward.sa_flags = SA_SIGINFO;
  std::array<struct sigaction, signals.size()> before{};
  for (size_t i = 0; i < signals.size(); ++i) ::sigaction(signals[i], &forward, &before[i]);
  const ExitStatus status = child.wait();
  for (size_t i = 0; i < signals.size(); ++i) ::sigaction(signals[i], &before[i], nullptr);
  return status;
}

Output run_and_capture(Command command) {
  const TemporaryDirectory folder;
  const Descriptor out = open_file(folder.path() / "out", O_WRONLY | O_CREAT | O_APPEND);
  const Descriptor err = open_file(folder.path() / "err", O_WRONLY | O_CREAT | O_APPEND);
  command.descriptors[STDOUT_FILENO] = out.get();
  command.descriptors[STDERR_FILENO] = err.get();
  const ExitStatus status = Process(command).wait();
  return {status, read_file(folder.path() / "out"), read_file(folder.path() / "err")};
}

}  // namespace perfcast::base
