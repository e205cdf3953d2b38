#include "base/output_checks.h"

#include <sys/stat.h>
#include <unistd.h>

#include <set>

#include "base/error.h"
#include "base/input_files.h"

namespace perfcast::base {
namespace {

namespace fs = std::filesystem;

// Resolves links, including one to a file that does not exist yet.
Path real_path(Path path) {
  std::error_code error;
  if (fs::is_symlink(path, error) && !fs::exists(path, error))
    path = path.parent_path() / fs::read_symlink(path, error);
  const Path real = fs::weakly_canonical(fs::absolute(path), error);
  if (error) return fs::absolute(path);
  return real.has_filename() ? real : real.parent_path();
}

void refuse_if(bool is_input, const std::string& output) {
  require<UsageError>(!is_input,
                      "writing {} would overwrite an input; give the output another name", output);
}

}  // namespace

bool is_stdout(const std::string& file) {
  struct stat named{};
  struct stat ours{};
  return file == "-" || (file != "/dev/null" && ::stat(file.c_str(), &named) == 0 &&
                         ::fstat(STDOUT_FILENO, &ours) == 0 && named.st_dev == ours.st_dev &&
                         named.st_ino == ours.st_ino);
}

void check_unread(const std::string& output) { refuse_if(is_input(output), output); }

void check_apart(const std::string& input, const std::vector<std::string>& outputs) {
  std::error_code missing;
  if (input.empty() || fs::is_other(input, missing)) return;
  const Path read = real_path(input);
  for (const std::string& output : outputs) {
    if (output.empty() || output == "-") continue;
    const Path written = real_path(output);
    refuse_if(written == read || fs::equivalent(output, input, missing), output);
    // A result may lie at the top of a recording, whose own names there have no extension.
    require<UsageError>(!written.string().starts_with((read / "").string()) ||
                            (written.parent_path() == read && written.has_extension()),
                        "writing {} would change {}, which is an input; put the output elsewhere",
                        output, input);
  }
}

void check_writable(const std::vector<std::string>& files) {
  std::set<Path> named;
  for (const std::string& file : files) {
    if (file.empty() || file == "/dev/null") continue;
    const Path path = is_stdout(file) ? "stdout" : real_path(file);
    require<UsageError>(named.insert(path).second,
                        "two outputs would be written to {}; give each its own file",
                        path == "stdout" ? "stdout" : file);
    if (path == "stdout") continue;
    check_unread(file);
    std::error_code missing;
    const fs::file_status status = fs::status(file, missing);
    require(!fs::is_directory(status) && !file.ends_with('/'), "cannot write {}: it is a folder",
            file);
    // A file is replaced by a whole new one, which needs its folder.
    if ((fs::exists(status) && ::access(file.c_str(), W_OK) != 0) ||
        (!fs::is_other(status) && ::access(path.parent_path().c_str(), W_OK) != 0))
      fail_on_file("write", file);
  }
}

}  // namespace perfcast::base
