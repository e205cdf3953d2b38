#include "base/private_files.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <mntent.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <deque>
#include <map>
#include <string>

namespace perfcast::base {
namespace {

namespace fs = std::filesystem;

// Limits on what is copied before the program starts, as opposed to on its first write.
constexpr uintmax_t most_copied_bytes = 64 << 20;
constexpr size_t most_copied_entries = 5000;
constexpr const char* temporary_folder = ".temporary";

void check(bool done, const std::string& action) {
  if (!done) throw std::system_error(errno, std::generic_category(), "cannot " + action);
}

fs::directory_iterator entries_of(const fs::path& folder) {
  std::error_code unreadable;
  return {folder, unreadable};
}

// Copies breadth first, up to the limits. With `link_rest`, the rest stays readable through links.
void copy_folder(const fs::path& from, const fs::path& to, const std::vector<fs::path>& skipped,
                 bool link_rest) {
  uintmax_t bytes = 0;
  size_t entries = 0;
  std::error_code error;
  for (std::deque<fs::path> folders{""}; !folders.empty(); folders.pop_front()) {
    const bool within = entries < most_copied_entries;
    const fs::path folder = folders.front();
    if (!folder.empty() && (!within || !fs::create_directory(to / folder, error))) {
      if (link_rest) fs::create_symlink(from / folder, to / folder, error);
      continue;
    }
    for (const fs::directory_entry& entry : entries_of(from / folder)) {
      if (std::ranges::count(skipped, entry.path()) > 0) continue;
      const fs::path name = folder / entry.path().filename();
      const fs::file_status status = entry.symlink_status(error);
      const uintmax_t size = fs::is_regular_file(status) ? entry.file_size(error) : UINTMAX_MAX;
      ++entries;
      if (fs::is_directory(status)) {
        folders.push_back(name);
      } else if (fs::is_symlink(status)) {
        fs::copy_symlink(entry, to / name, error);
      } else if (size <= most_copied_bytes - bytes && fs::copy_file(entry, to / name, error)) {
        fs::last_write_time(to / name, entry.last_write_time(error), error);
        bytes += size;
      } else if (link_rest) {
        fs::create_symlink(entry, to / name, error);
      }
    }
  }
}

// Builds a second tree of all mounts on a tmpfs, and makes that the root. An overlay does not show
// the mounts below its folder, so a folder that has some is put together entry by entry.
class Overlays {
 public:
  explicit Overlays(const std::vector<fs::path>& kept) : kept_(kept) {}

  void enter() {
    unshare();
    read_mounts();
    // This hides nothing, since only ".." leads to a mount that is on top of the root.
    check(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
              ::mount("perfcast", "/", "tmpfs", 0, "nr_inodes=0") == 0 && ::chdir("/..") == 0 &&
              ::mkdir("root", 0755) == 0 && ::mount("root", "root", nullptr, MS_BIND, nullptr) == 0,
          "mount a tmpfs");
    add_entries("/", "rw");
    for (const fs::path& path : kept_) check(bind(fs::canonical(path)), "keep " + path.string());
    check(::chdir("root") == 0 && ::mount(".", "/", nullptr, MS_MOVE, nullptr) == 0 &&
              ::chroot(".") == 0 && ::chdir(directory_.c_str()) == 0,
          "enter the overlays");
    if (!own_user_namespace_) return;
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, 2> none{};
    check(::syscall(SYS_capset, &header, none.data()) == 0, "drop capabilities");
  }

 private:
  static fs::path view_of(const fs::path& real) { return "root" / real.relative_path(); }
  static bool is_within(const fs::path& path, const fs::path& folder) {
    return (path / "").string().starts_with((folder / "").string());
  }

  void unshare() {
    if (::unshare(CLONE_NEWNS) == 0) return;
    check(::unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0, "create a user namespace");
    own_user_namespace_ = true;
    const auto as_itself = [](unsigned id) {
      return std::to_string(id) + " " + std::to_string(id) + " 1";
    };
    for (const auto& [file, text] : {std::pair{"/proc/self/uid_map", as_itself(user_)},
                                     {"/proc/self/setgroups", "deny"},
                                     {"/proc/self/gid_map", as_itself(group_)}}) {
      const int fd = ::open(file, O_WRONLY | O_CLOEXEC);
      check(::write(fd, text.data(), text.size()) > 0, std::string("write ") + file);
      ::close(fd);
    }
  }

  void read_mounts() {
    std::FILE* table = ::setmntent("/proc/self/mounts", "r");
    check(table != nullptr, "read /proc/self/mounts");
    while (const mntent* mount = ::getmntent(table)) {
      const std::string type = mount->mnt_type;
      mounts_[mount->mnt_dir] = type == "autofs"                      ? type
                                : ::hasmntopt(mount, "ro") != nullptr ? "ro"
                                                                      : "rw";
    }
    ::endmntent(table);
  }

  static bool bind(const fs::path& real) {
    return ::mount(real.c_str(), view_of(real).c_str(), nullptr, MS_BIND | MS_REC, nullptr) == 0;
  }

  static void bind_read_only(const fs::path& real) {
    mount_attr read_only{.attr_set = MOUNT_ATTR_RDONLY};
    if (!bind(real)) return;
    check(::mount_setattr(AT_FDCWD, view_of(real).c_str(), AT_RECURSIVE | AT_NO_AUTOMOUNT,
                          &read_only, sizeof read_only) == 0,
          "protect " + real.string());
  }

  static void make_like(const fs::path& real, const fs::path& ours) {
    struct stat status{};
    ::mkdir(ours.c_str(), 0755);
    if (::stat(real.c_str(), &status) != 0) return;
    // In a user namespace it stays ours, and must not shut us out.
    const bool same_owner = ::chown(ours.c_str(), status.st_uid, status.st_gid) == 0;
    ::chmod(ours.c_str(), status.st_mode | (same_owner ? 0 : S_IRWXU));
  }

  // In a user namespace, an overlay cannot copy up what belongs to another user or group. So the
  // way to the working directory is made beforehand, and that of a project's group is copied.
  void prepare_directory(const fs::path& real, const fs::path& upper) const {
    fs::path below;
    for (const fs::path& name : directory_.lexically_relative(real)) {
      below /= name;
      make_like(real / below, upper / below);
    }
    struct stat status{};
    if (::stat(directory_.c_str(), &status) == 0 && (status.st_mode & S_ISGID) != 0 &&
        status.st_gid != group_)
      copy_folder(directory_, upper / below, kept_, false);
  }

  bool overlay(const fs::path& real) {
    const std::string upper = "upper" + std::to_string(++layers_);
    const std::string work = "work" + std::to_string(layers_);
    make_like(real, upper);
    ::mkdir(work.c_str(), 0700);
    if (own_user_namespace_ && is_within(directory_, real)) prepare_directory(real, upper);
    // The folder is named by a descriptor, since commas and colons are separators in the options.
    const int lower = ::open(real.c_str(), O_PATH | O_CLOEXEC);
    const auto mount_with = [&](const char* option) {
      const std::string options = "lowerdir=/proc/self/fd/" + std::to_string(lower) +
                                  ",upperdir=" + upper + ",workdir=" + work + "," + option;
      return ::mount("perfcast", view_of(real).c_str(), "overlay", 0, options.c_str()) == 0;
    };
    // Only root may use redirect_dir, which lets a program rename the user's folders.
    const bool mounted =
        (!own_user_namespace_ && mount_with("redirect_dir=on")) || mount_with("userxattr");
    ::close(lower);
    return mounted;
  }

  // `access` is that of the mount above it.
  void add_folder(const fs::path& real, std::string access) {
    if (const auto own = mounts_.find(real); own != mounts_.end()) access = own->second;
    const auto next = mounts_.upper_bound(real);
    const bool has_mounts = next != mounts_.end() && is_within(next->first, real);
    ::mkdir(view_of(real).c_str(), 0755);
    if (real == "/proc" || real == "/sys" || real == "/dev") {
      check(bind(real), "bind " + real.string());
      if (real == "/dev" && !overlay("/dev/shm")) bind_read_only("/dev/shm");
    } else if (has_mounts && ::access(real.c_str(), R_OK) == 0) {
      make_like(real, view_of(real));
      add_entries(real, access);
    } else if (has_mounts || access != "rw" || !overlay(real)) {
      check(!is_within(directory_, real) || access != "rw", "put an overlay on " + real.string());
      bind_read_only(real);
    }
  }

  void add_entries(const fs::path& folder, const std::string& access) {
    uintmax_t bytes = 0;
    std::error_code error;
    for (const fs::directory_entry& entry : entries_of(folder)) {
      const fs::path view = view_of(entry);
      if (entry.is_symlink(error)) {
        fs::copy_symlink(entry, view, error);
      } else if (entry.is_directory(error)) {
        add_folder(entry, access);
      } else if (folder == directory_ && entry.file_size(error) <= most_copied_bytes - bytes &&
                 fs::copy_file(entry, view, error)) {
        bytes += entry.file_size(error);
      } else {
        ::mknod(view.c_str(), S_IFREG, 0);
        bind_read_only(entry);
      }
    }
  }

  const std::vector<fs::path>& kept_;
  const fs::path directory_ = fs::current_path();
  const uid_t user_ = ::geteuid();
  const gid_t group_ = ::getegid();
  bool own_user_namespace_ = false;
  std::map<fs::path, std::string> mounts_;  // "rw", "ro" or "autofs"
  unsigned layers_ = 0;
};

// Tries in a child, because a process cannot leave a namespace and some systems refuse a late step.
bool overlays_work(const std::vector<fs::path>& kept) {
  const pid_t child = ::_Fork();
  if (child == 0) {
    try {
      Overlays(kept).enter();
    } catch (const std::exception&) {
      ::_exit(1);
    }
    ::_exit(0);
  }
  int status = 1;
  TEMP_FAILURE_RETRY(::waitpid(child, &status, 0));
  return status == 0;
}

void allow_changes_only_in(const std::vector<fs::path>& paths, long version) {
  constexpr uint64_t truncate = 1 << 14;  // newer than Debian 12's headers
  const uint64_t of_files = LANDLOCK_ACCESS_FS_WRITE_FILE | (version >= 3 ? truncate : 0);
  // The bits from removing a folder to making a link, and from version 2 on moving a file.
  const uint64_t of_folders =
      (LANDLOCK_ACCESS_FS_REFER << (version >= 2 ? 1 : 0)) - LANDLOCK_ACCESS_FS_REMOVE_DIR;
  const landlock_ruleset_attr handled{of_files | of_folders};
  const auto rules =
      static_cast<int>(::syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0));
  for (const fs::path& path : paths) {
    const landlock_path_beneath_attr rule{of_files | (fs::is_directory(path) ? of_folders : 0),
                                          ::open(path.c_str(), O_PATH | O_CLOEXEC)};
    ::syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
    ::close(rule.parent_fd);
  }
  check(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
            ::syscall(SYS_landlock_restrict_self, rules, 0) == 0,
        "protect the files with Landlock");
  ::close(rules);
}

void enter_copy(std::vector<fs::path> kept, const fs::path& scratch) {
  const long version =
      ::syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
  if (version < 1) {
    throw std::runtime_error(
        "the program would change your files, since this system offers neither user namespaces nor "
        "Landlock; run it in a copy of its folder, with PERFCAST_REAL_FILES=1");
  }
  const fs::path directory = fs::current_path();
  const fs::path copy = scratch / directory.relative_path();
  check(::mkdir(scratch.c_str(), S_IRWXU) == 0, "create " + scratch.string());
  fs::create_directories(copy);
  fs::create_directory(scratch / temporary_folder);
  std::error_code exists;
  for (fs::path above = directory; above != "/";) {  // for paths that start with ".."
    above = above.parent_path();
    for (const fs::directory_entry& entry : entries_of(above))
      fs::create_symlink(entry, scratch / entry.path().relative_path(), exists);
  }
  kept.push_back(scratch);
  for (fs::path& path : kept) path = fs::canonical(path);
  copy_folder(directory, copy, kept, true);
  fs::current_path(copy);
  set_variables_for_copy(scratch);
  kept.insert(kept.end(), {"/dev", "/proc"});
  allow_changes_only_in(kept, version);
}

}  // namespace

PrivateFiles enter_private_files(const std::vector<fs::path>& kept, const fs::path& scratch) {
  const char* real = std::getenv("PERFCAST_REAL_FILES");
  if (real != nullptr && std::string_view(real) == "1") return PrivateFiles::none;
  if (!overlays_work(kept)) {
    enter_copy(kept, scratch);
    return PrivateFiles::copy;
  }
  Overlays(kept).enter();
  return PrivateFiles::overlay;
}

void set_variables_for_copy(const fs::path& scratch) {
  ::setenv("PWD", fs::current_path().c_str(), 1);
  ::setenv("TMPDIR", (scratch / temporary_folder).c_str(), 1);
}

}  // namespace perfcast::base
