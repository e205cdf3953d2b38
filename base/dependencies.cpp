#include "base/dependencies.h"

#include <fmt/ranges.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <set>

#include "base/hash.h"
#include "base/json.h"

namespace perfcast::base {
namespace {

namespace fs = std::filesystem;

// A larger file is identified by its size and modification time, as make and rsync do.
constexpr off_t most_hashed_bytes = 256 << 20;

constexpr std::array session_variables{
    "_",         "*PWD",    "SHLVL",    "HOSTNAME", "PS[1-4]",  "COLUMNS",    "LINES",
    "*TERM*",    "*COLOR*", "*DISPLAY", "*TTY*",    "WINDOW*",  "XAUTHORITY", "STY",
    "TMUX*",     "SSH_*",   "DBUS_*",   "XDG_*",    "VSCODE_*", "KONSOLE_*",  "KRB5CCNAME",
    "*SESSION*", "SLURM*",  "SRUN_*",   "PBS_*",    "LSB_*",    "PERFCAST_*"};

std::string hash_of_content(const Path& path, const struct stat& status) {
  // Cached, because every program of a suite reads the same compiler.
  static std::map<std::string, std::string> known;
  std::string& hash =
      known[fmt::format("{} {} {} {}.{}", status.st_dev, status.st_ino, status.st_size,
                        status.st_ctim.tv_sec, status.st_ctim.tv_nsec)];
  if (!hash.empty()) return hash;
  std::ifstream file(path, std::ios::binary);
  std::string block(1 << 16, '\0');
  for (hash = "unreadable"; file;) {
    file.read(block.data(), std::ssize(block));
    hash = hash_of(hash.append(hash_of({block.data(), static_cast<size_t>(file.gcount())})));
  }
  return hash;
}

// Summarises what a program could have learnt by opening the path, or by only looking it up.
std::string state_of(const Path& path, bool opened) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return "absent";
  if (S_ISDIR(status.st_mode)) {
    std::set<std::string> names;
    std::error_code unreadable;
    if (!opened) return "folder";
    for (const auto& entry : fs::directory_iterator(path, unreadable))
      names.insert(entry.path().filename());
    return "folder " + hash_of(fmt::to_string(fmt::join(names, "/")));
  }
  if (!S_ISREG(status.st_mode)) return "special";
  if (opened && status.st_size <= most_hashed_bytes) return hash_of_content(path, status);
  return fmt::format("{} bytes at {}.{:09}", status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec);
}

struct List {
  std::string context;
  std::string doubt;
  std::map<std::string, std::string> opened;
  std::map<std::string, std::string> asked_about;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(List, context, doubt, opened, asked_about)

List read_list(const Path& file) {
  try {
    return parse_json(read_file(file));
  } catch (const std::exception&) {
    return {.doubt = "it is not known which files it used"};
  }
}

}  // namespace

std::string context_of(const Launcher& launcher) {
  std::set<std::string> facts{fmt::format("{}", launcher)};
  std::ifstream processors("/proc/cpuinfo");
  for (std::string line; std::getline(processors, line);) {
    if (line.starts_with("model") || line.starts_with("CPU part")) facts.insert(line);
  }
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(*entry, std::strcspn(*entry, "="));
    if (std::ranges::none_of(session_variables, [&](const char* pattern) {
          return ::fnmatch(pattern, name.c_str(), 0) == 0;
        }))
      facts.insert(*entry);
  }
  return hash_of(fmt::to_string(fmt::join(facts, "\n")));
}

void forget_folder(UsedFiles& used, const Path& folder) {
  const std::string start = fs::weakly_canonical(folder) / "";
  std::erase_if(used.opened, [&](const auto& entry) {
    std::error_code unreadable;
    return (fs::weakly_canonical(entry.first, unreadable) / "").string().starts_with(start);
  });
}

void store_dependencies(const Path& list, const std::string& context, const UsedFiles& used) {
  List all{context, used.doubt};
  for (const auto& [path, opened] : used.opened) {
    (opened ? all.opened : all.asked_about)[path] = state_of(path, opened);
    if (to_text(Json(path)).find("\uFFFD") != std::string::npos)
      all.doubt = "it uses a file whose name is not UTF-8";
  }
  write_file(list, to_text(Json(all), 1));
}

UsedFiles stored_files(const Path& list) {
  const List all = read_list(list);
  UsedFiles used{.doubt = all.doubt};
  for (const auto& [path, state] : all.asked_about) used.opened[path] = false;
  for (const auto& [path, state] : all.opened) used.opened[path] = true;
  return used;
}

std::string change_since(const Path& list, const std::string& context) {
  const List all = read_list(list);
  if (!all.doubt.empty()) return all.doubt;
  if (all.context != context) return "the environment, the launcher or the processor has changed";
  for (const bool opened : {true, false}) {
    for (const auto& [path, state] : opened ? all.opened : all.asked_about) {
      if (state_of(path, opened) != state) return path + " has changed";
    }
  }
  return "";
}

}  // namespace perfcast::base
