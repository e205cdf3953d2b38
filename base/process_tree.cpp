#include "base/process_tree.h"

#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <sstream>
#include <thread>
#include <vector>

#include "base/text.h"

namespace perfcast::base {
namespace {

using namespace std::chrono_literals;

// The running processes that are a root or descend from one.
std::set<pid_t> trees_of(const std::function<bool(pid_t, pid_t)>& is_root) {
  std::multimap<pid_t, pid_t> children;
  std::vector<pid_t> waiting;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    const auto id = static_cast<pid_t>(parse_count(entry.path().filename().string()).value_or(0));
    std::string stat;  // "ID (NAME) STATE PARENT ...", where NAME may hold anything
    if (id == 0 || id == ::getpid() ||
        !std::getline(std::ifstream(entry.path() / "stat"), stat, '\0'))
      continue;
    const size_t name = stat.find('(') + 1;
    const size_t name_end = stat.rfind(')');
    char state = 'Z';
    pid_t parent = 0;
    std::istringstream(stat.substr(name_end + 1)) >> state >> parent;
    if (state == 'Z' || stat.substr(name, name_end - name) == cleanup_program) continue;
    children.emplace(parent, id);
    if (is_root(id, parent)) waiting.push_back(id);
  }
  std::set<pid_t> found;
  while (!waiting.empty()) {
    const pid_t id = waiting.back();
    waiting.pop_back();
    if (!found.insert(id).second) continue;
    for (auto [child, end] = children.equal_range(id); child != end; ++child)
      waiting.push_back(child->second);
  }
  return found;
}

}  // namespace

void end_process_trees(const std::function<bool(pid_t, pid_t)>& is_root) {
  const auto began = std::chrono::steady_clock::now();
  std::set<pid_t> found;  // remembered, since an orphan drops out of the tree
  // The time is limited, as a process that waits for a dead disk or is another user's cannot be
  // killed.
  for (auto now = began; now < began + 2s; now = std::chrono::steady_clock::now()) {
    const std::set<pid_t> running =
        trees_of([&](pid_t id, pid_t parent) { return found.contains(id) || is_root(id, parent); });
    if (running.empty()) return;
    for (const pid_t id : running) {
      if (now > began + 500ms) {
        ::kill(id, SIGKILL);
      } else if (!found.contains(id)) {
        ::kill(id, SIGTERM);
        ::kill(id, SIGCONT);
      }
    }
    found = running;
    std::this_thread::sleep_for(10ms);
  }
}

}  // namespace perfcast::base
