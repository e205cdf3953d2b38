#include "base/file_watch.h"

#include <fcntl.h>
#include <poll.h>
#include <seccomp.h>
#include <sys/eventfd.h>
#include <sys/uio.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstring>
#include <future>
#include <memory>
#include <thread>

#include "base/error.h"
#include "base/files.h"

namespace perfcast::base {
namespace {

namespace fs = std::filesystem;

constexpr size_t most_files = 200'000;

enum class Use : uint8_t { lookup, read, write, by_flags };

struct Call {
  const char* name;
  Use use;
  int path;               // the index of that argument; an open's flags follow it
  bool relative = false;  // to the folder in the argument before
};

constexpr std::array<Call, 29> calls{{
    {"open", Use::by_flags, 0},
    {"openat", Use::by_flags, 1, true},
    {"openat2", Use::read, 1, true},
    {"execve", Use::read, 0},
    {"execveat", Use::read, 1, true},
    {"access", Use::lookup, 0},
    {"faccessat", Use::lookup, 1, true},
    {"faccessat2", Use::lookup, 1, true},
    {"stat", Use::lookup, 0},
    {"stat64", Use::lookup, 0},
    {"lstat", Use::lookup, 0},
    {"lstat64", Use::lookup, 0},
    {"newfstatat", Use::lookup, 1, true},
    {"fstatat64", Use::lookup, 1, true},
    {"statx", Use::lookup, 1, true},
    {"readlink", Use::lookup, 0},
    {"readlinkat", Use::lookup, 1, true},
    {"creat", Use::write, 0},
    {"mkdir", Use::write, 0},
    {"mkdirat", Use::write, 1, true},
    {"rename", Use::write, 1},
    {"renameat", Use::write, 3, true},
    {"renameat2", Use::write, 3, true},
    {"link", Use::write, 1},
    {"linkat", Use::write, 3, true},
    {"symlink", Use::write, 1},
    {"symlinkat", Use::write, 2, true},
    {"unlink", Use::write, 0},
    {"unlinkat", Use::write, 1, true},
}};

// Watches the calling thread. Returns the descriptor on which its system calls arrive, or -1.
int install_filter() {
  ::seccomp_reset(nullptr, SCMP_ACT_ALLOW);  // or libseccomp gives the last filter's descriptor
  const std::unique_ptr<void, void (*)(scmp_filter_ctx)> filter(::seccomp_init(SCMP_ACT_ALLOW),
                                                                ::seccomp_release);
  if (::seccomp_arch_native() == SCMP_ARCH_X86_64) ::seccomp_arch_add(filter.get(), SCMP_ARCH_X86);
  ::seccomp_attr_set(filter.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW);
  // Without this, older kernels turn on a Spectre mitigation that slows the program's loads down.
  ::seccomp_attr_set(filter.get(), SCMP_FLTATR_CTL_SSB, 1);
  for (const Call& call : calls) {
    if (::seccomp_rule_add(filter.get(), SCMP_ACT_NOTIFY, ::seccomp_syscall_resolve_name(call.name),
                           0) != 0)
      return -1;
  }
  return ::seccomp_load(filter.get()) == 0 ? ::seccomp_notify_fd(filter.get()) : -1;
}

class Listener {
 public:
  // Notes one call, and lets it go on.
  void answer(int descriptor) {
    seccomp_notif request{};
    if (::seccomp_notify_receive(descriptor, &request) != 0) return;  // its process has ended
    if (!note(request) && ::seccomp_notify_id_valid(descriptor, request.id) == 0)
      used_.doubt = "one of its processes could not be watched";
    seccomp_notif_resp go_on{.id = request.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    ::seccomp_notify_respond(descriptor, &go_on);
  }

  UsedFiles finish() {
    for (const auto& [path, file] : files_) {
      if (file.written && !file.read) continue;
      used_.opened[path] = file.read;
      if (file.read && !file.written && file.changed != last_change(path))
        used_.doubt = path + " changed while it ran";
    }
    return std::move(used_);
  }

 private:
  struct File {
    bool read = false;  // before it was written
    bool written = false;
    fs::file_time_type changed;
  };

  static fs::file_time_type last_change(const Path& path) {
    std::error_code absent;
    return fs::is_regular_file(path, absent) ? fs::last_write_time(path, absent)
                                             : fs::file_time_type();
  }

  const Call& call_of(const seccomp_data& data) {
    const Call*& known = numbers_[{data.arch, data.nr}];
    for (const Call* call = calls.begin(); known == nullptr; ++call) {
      if (::seccomp_syscall_resolve_name_arch(data.arch, call->name) == data.nr) known = call;
    }
    return *known;
  }

  void add(const std::string& path, bool reads, bool writes) {
    for (const char* system : {"/proc/", "/sys/", "/dev/"}) {
      if (path.starts_with(system) && !path.starts_with("/dev/shm/")) return;
    }
    if (files_.size() >= most_files) {
      used_.doubt = fmt::format("it uses over {} files", most_files);
      return;
    }
    File& file = files_[path];
    if (reads && !file.read && !file.written) file = {true, false, last_change(path)};
    file.written |= writes;
  }

  bool note(const seccomp_notif& request) {
    const Call& call = call_of(request.data);
    const auto* arguments = request.data.args;
    std::array<char, PATH_MAX + 1> name{};
    const iovec ours{name.data(), PATH_MAX};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process
    const iovec theirs{reinterpret_cast<void*>(arguments[call.path]), PATH_MAX};
    if (::process_vm_readv(static_cast<pid_t>(request.pid), &ours, 1, &theirs, 1, 0) < 0)
      return errno == EFAULT;
    if (name[0] == '\0') return true;
    const Path process = fmt::format("/proc/{}", request.pid);
    const int folder = call.relative ? static_cast<int>(arguments[call.path - 1]) : AT_FDCWD;
    std::error_code error;
    Path path = name.data();
    if (path.is_relative()) {
      const Path start = folder == AT_FDCWD ? "cwd" : fmt::format("fd/{}", folder);
      path = fs::read_symlink(process / start, error) / path;
    }
    const uint64_t flags = call.use == Use::by_flags ? arguments[call.path + 1] : O_PATH;
    const bool reads =
        (flags & O_ACCMODE) != O_WRONLY && (flags & (O_TRUNC | O_EXCL | O_PATH)) == 0;
    if ((flags & O_TMPFILE) == O_TMPFILE) return true;
    add(path, call.use == Use::read || reads, call.use == Use::write || (flags & O_ACCMODE) != 0);
    // The kernel opens a script's interpreter by itself.
    if (const Path program = fs::read_symlink(process / "exe", error); !error && program != own_)
      add(program, true, false);
    return true;
  }

  const Path own_ = fs::read_symlink("/proc/self/exe");
  std::map<std::pair<uint32_t, int>, const Call*> numbers_;
  std::map<std::string, File> files_;
  UsedFiles used_;
};

}  // namespace

UsedFiles watch_files(const std::function<void()>& work) {
  Listener listener;
  const Descriptor ended(::eventfd(0, EFD_CLOEXEC));
  std::promise<int> installed;
  std::packaged_task<void()> task(work);
  const std::jthread worker([&] {
    installed.set_value(install_filter());
    task();
    ::eventfd_write(ended.get(), 1);
  });
  const Descriptor notifications(installed.get_future().get());
  std::array<pollfd, 2> events{{{ended.get(), POLLIN}, {notifications.get(), POLLIN}}};
  while (events[0].revents == 0) {
    if (::poll(events.data(), events.size(), -1) > 0 && (events[1].revents & POLLIN) != 0)
      listener.answer(notifications.get());
  }
  task.get_future().get();
  if (notifications.get() < 0)
    return {.doubt = "this system does not let perfcast watch its files"};
  return listener.finish();
}

}  // namespace perfcast::base
