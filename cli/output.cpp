#include "cli/output.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "base/error.h"
#include "base/files.h"

namespace perfcast::cli {

report::Style style_for(std::FILE* stream) {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view(value != nullptr ? value : "");
  };
  return {::isatty(::fileno(stream)) == 1 && variable("NO_COLOR").empty() &&
          variable("TERM") != "dumb"};
}

bool takes_stdout(const std::vector<std::string>& outputs) {
  return std::ranges::any_of(outputs, base::is_stdout);
}

// Files come first, so that a reader of the text that stops early, as `head` does, costs none.
void deliver(const std::string& text, std::FILE* stream, const std::vector<Form>& forms) {
  const auto on_stdout = std::ranges::find_if(forms, base::is_stdout, &Form::file);
  std::exception_ptr failure;
  for (auto form = forms.begin(); form != forms.end(); ++form) {
    if (form->file.empty() || form == on_stdout) continue;
    try {
      const std::string content = form->content();
      base::check_unread(form->file);
      base::write_file(form->file, content);
    } catch (const base::Error&) {
      if (!failure) failure = std::current_exception();
    }
  }
  if (stream != stdout || on_stdout == forms.end()) base::print(text, stream);
  if (on_stdout != forms.end()) base::print(on_stdout->content(), stdout);
  if (failure) std::rethrow_exception(failure);
}

int end_as(const base::ExitStatus& app) {
  if (app.signal == 0) return app.code;
  const rlimit no_core{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core);
  std::signal(app.signal, SIG_DFL);
  std::raise(app.signal);
  return 128 + app.signal;
}

}  // namespace perfcast::cli
