// The helper process of cleanup.h. Its standard input is the socket, and its argument is the
// environment entry that marks the processes that perfcast has started.

#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <fstream>
#include <set>

#include "base/cleanup.h"
#include "base/process_tree.h"

namespace {

using namespace perfcast::base;

bool has_entry(pid_t process, const std::string& wanted) {
  std::ifstream environment(fmt::format("/proc/{}/environ", process));
  for (std::string entry; std::getline(environment, entry, '\0');) {
    if (entry == wanted) return true;
  }
  return false;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  // A reader of perfcast's output must see its end without waiting for us.
  ::closefrom(STDOUT_FILENO);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) std::signal(signal, SIG_IGN);
  std::set<std::string> processes;
  std::set<std::string> paths;
  std::array<char, PATH_MAX + 1> bytes{};
  for (ssize_t size = 0; (size = ::read(STDIN_FILENO, bytes.data(), bytes.size())) > 0;) {
    const std::string subject(bytes.data() + 1, size - 1);
    switch (static_cast<CleanupMessage>(bytes[0])) {
      case CleanupMessage::add_process: processes.insert(subject); break;
      case CleanupMessage::drop_process: processes.erase(subject); break;
      case CleanupMessage::add_path: paths.insert(subject); break;
      case CleanupMessage::drop_path: paths.erase(subject); break;
    }
  }
  end_process_trees([&](pid_t id, pid_t /*parent*/) {
    return processes.contains(std::to_string(id)) || has_entry(id, argv[1]);
  });
  for (const std::string& path : paths) perfcast::base::discard(path);
  return 0;
} catch (const std::exception&) {
  return 1;
}
