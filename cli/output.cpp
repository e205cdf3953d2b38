#include "cli/output.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace perfcast::cli {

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

// Files come first, so that a reader of the text that stops early, as `head` does, costs none.
void deliver(const std::string& text, std::FILE* stream, const std::vector<Form>& forms) {
  std::exception_ptr failure;
  for (const Form& form : forms) {
    try {
      if (!form.file.empty() && form.file != "-") base::write_file(form.file, form.content());
    } catch (const base::Error&) {
      if (!failure) failure = std::current_exception();
    }
  }
  const auto on_stdout = std::ranges::find(forms, "-", &Form::file);
  if (stream != stdout || on_stdout == forms.end()) print(text, stream);
  if (on_stdout != forms.end()) print(on_stdout->content(), stdout);
  if (failure) std::rethrow_exception(failure);
}

void check_apart(const std::string& input, const std::vector<std::string>& outputs) {
  for (const std::string& output : outputs) {
    std::error_code missing;
    base::require<base::UsageError>(
        !std::filesystem::equivalent(output, input, missing),
        "writing {} would overwrite an input; give the output another name", output);
  }
}

void check_writable(const std::vector<std::string>& files) {
  std::set<base::Path> named;
  for (const std::string& file : files) {
    if (file.empty()) continue;
    const base::Path path = std::filesystem::absolute(file).lexically_normal();
    base::require<base::UsageError>(file == "/dev/null" || named.insert(path).second,
                                    "two outputs would be written to {}; give each its own file",
                                    file == "-" ? "stdout" : file);
    if (file == "-") continue;
    const bool exists = ::access(path.c_str(), F_OK) == 0;
    if (::access((exists ? path : path.parent_path()).c_str(), W_OK) != 0)
      base::fail("cannot write {}: {}", file, std::strerror(errno));
    base::require(!std::filesystem::is_directory(path), "cannot write {}: it is a folder", file);
  }
}

}  // namespace perfcast::cli
