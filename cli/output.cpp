#include "cli/output.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/input_files.h"
#include "base/text.h"

namespace perfcast::cli {
namespace {

namespace fs = std::filesystem;

// With links followed, also one to a file that is not there yet.
base::Path real_path(base::Path path) {
  std::error_code error;
  if (fs::is_symlink(path, error) && !fs::exists(path, error))
    path = path.parent_path() / fs::read_symlink(path, error);
  const base::Path real = fs::weakly_canonical(fs::absolute(path), error);
  if (error) return fs::absolute(path);
  return real.has_filename() ? real : real.parent_path();
}

bool is_stdout(const std::string& file) {
  struct stat named{};
  struct stat ours{};
  return file == "-" || (file != "/dev/null" && ::stat(file.c_str(), &named) == 0 &&
                         ::fstat(STDOUT_FILENO, &ours) == 0 && named.st_dev == ours.st_dev &&
                         named.st_ino == ours.st_ino);
}

void refuse_if(bool is_input, const std::string& output) {
  base::require<base::UsageError>(
      !is_input, "writing {} would overwrite an input; give the output another name", output);
}

}  // namespace

void say(std::string_view message) {
  std::fprintf(stderr, "perfcast: %s\n", base::printable(message).c_str());
}

void print(const std::string& text, std::FILE* stream) {
  base::require(
      std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0,
      "cannot write the output: {}", std::strerror(errno));
}

report::Style style_for(std::FILE* stream) {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view(value != nullptr ? value : "");
  };
  return {::isatty(::fileno(stream)) == 1 && variable("NO_COLOR").empty() &&
          variable("TERM") != "dumb"};
}

bool takes_stdout(const std::vector<std::string>& outputs) {
  return std::ranges::any_of(outputs, is_stdout);
}

// Files come first, so that a reader of the text that stops early, as `head` does, costs none.
void deliver(const std::string& text, std::FILE* stream, const std::vector<Form>& forms) {
  const auto on_stdout = std::ranges::find_if(forms, is_stdout, &Form::file);
  std::exception_ptr failure;
  for (auto form = forms.begin(); form != forms.end(); ++form) {
    if (form->file.empty() || form == on_stdout) continue;
    try {
      const std::string content = form->content();
      refuse_if(base::is_input(form->file), form->file);
      base::write_file(form->file, content);
    } catch (const base::Error&) {
      if (!failure) failure = std::current_exception();
    }
  }
  if (stream != stdout || on_stdout == forms.end()) print(text, stream);
  if (on_stdout != forms.end()) print(on_stdout->content(), stdout);
  if (failure) std::rethrow_exception(failure);
}

void check_apart(const std::string& input, const std::vector<std::string>& outputs) {
  std::error_code missing;
  if (input.empty() || fs::is_other(input, missing)) return;
  const base::Path read = real_path(input);
  for (const std::string& output : outputs) {
    if (output.empty() || output == "-") continue;
    const base::Path written = real_path(output);
    refuse_if(written == read || fs::equivalent(output, input, missing), output);
    // A result may lie at the top of a recording, whose own names there have no extension.
    base::require<base::UsageError>(
        !written.string().starts_with((read / "").string()) ||
            (written.parent_path() == read && written.has_extension()),
        "writing {} would change {}, which is an input; put the output elsewhere", output, input);
  }
}

void check_writable(const std::vector<std::string>& files) {
  std::set<base::Path> named;
  for (const std::string& file : files) {
    if (file.empty() || file == "/dev/null") continue;
    const base::Path path = is_stdout(file) ? "stdout" : real_path(file);
    base::require<base::UsageError>(named.insert(path).second,
                                    "two outputs would be written to {}; give each its own file",
                                    path == "stdout" ? "stdout" : file);
    if (path == "stdout") continue;
    refuse_if(base::is_input(file), file);
    std::error_code missing;
    const fs::file_status status = fs::status(file, missing);
    base::require(!fs::is_directory(status) && !file.ends_with('/'),
                  "cannot write {}: it is a folder", file);
    // A file is replaced by a whole new one, which needs its folder.
    if ((fs::exists(status) && ::access(file.c_str(), W_OK) != 0) ||
        (!fs::is_other(status) && ::access(path.parent_path().c_str(), W_OK) != 0))
      base::fail("cannot write {}: {}", file, std::strerror(errno));
  }
}

}  // namespace perfcast::cli
