#include "base/cleanup.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <cstring>

#include "base/process_tree.h"

namespace perfcast::base {
namespace {

int cleanup_socket = -1;

}  // namespace

Cleanup::Cleanup() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    fail("cannot start {}: {}", cleanup_program, std::strerror(errno));
  socket_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);
  const std::string owner =
      fmt::format("{}-{}", ::getpid(), std::chrono::steady_clock::now().time_since_epoch().count());
  process_.emplace(
      Command{.argv = {install_root() / "libexec" / cleanup_program, "PERFCAST_OWNER=" + owner},
              .environment = {{"LD_PRELOAD", ""}},
              .descriptors = {{STDIN_FILENO, theirs.get()}},
              .own_group = true});
  ::setenv("PERFCAST_OWNER", owner.c_str(), 1);
  cleanup_socket = socket_.get();
}

Cleanup::~Cleanup() { cleanup_socket = -1; }

void tell_cleanup(CleanupMessage message, const std::string& subject) {
  if (cleanup_socket < 0) return;
  const std::string bytes = static_cast<char>(message) + subject;
  TEMP_FAILURE_RETRY(::send(cleanup_socket, bytes.data(), bytes.size(), MSG_NOSIGNAL));
}

}  // namespace perfcast::base
