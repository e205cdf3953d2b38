#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/files.h"
#include "base/text.h"
#include "cli/verbs.h"

namespace perfcast::cli {
namespace {

void print(const std::string& text, std::FILE* stream) {
  base::require(
      std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0,
      "cannot write the output: {}", std::strerror(errno));
}

// So that whoever started us sees the app's own end, a signal included.
int end_as(const base::ExitStatus& app) {
  if (app.signal == 0) return app.code;
  const rlimit no_core{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core);
  std::signal(app.signal, SIG_DFL);
  std::raise(app.signal);
  return 128 + app.signal;
}

int dispatch(const Options& options) {
  if (options.verb == "run") return end_as(run(options.record, options.analysis));
  if (options.verb == "record") return end_as(record(options.record).app);
  if (options.verb == "replay") replay(options.analysis);
  if (options.verb == "report") report(options.analysis, stdout);
  if (options.verb == "machines") list_machines(options.machines);
  print(options.help, stdout);
  return 0;
}

}  // namespace

void say(std::string_view message) {
  std::fprintf(stderr, "perfcast: %s\n", base::printable(message).c_str());
}

void deliver(const std::string& text, std::FILE* stream, const std::string& json_file,
             const std::function<std::string()>& json) {
  if (json_file != "-" || stream != stdout) print(text, stream);
  if (json_file == "-") {
    print(json(), stdout);
  } else if (!json_file.empty()) {
    base::write_file(json_file, json());
  }
}

void check_writable(const std::string& file) {
  if (file.empty() || file == "-") return;
  const base::Path path = std::filesystem::absolute(file);
  const bool exists = ::access(path.c_str(), F_OK) == 0;
  if (::access((exists ? path : path.parent_path()).c_str(), W_OK) != 0)
    base::fail("cannot write {}: {}", file, std::strerror(errno));
  base::require(!std::filesystem::is_directory(path), "cannot write {}: it is a folder", file);
}

}  // namespace perfcast::cli

int main(int argc, char** argv) {
  using perfcast::cli::say;
  try {
    return perfcast::cli::dispatch(perfcast::cli::parse_arguments(argc, argv));
  } catch (const perfcast::cli::AppNotStarted& error) {
    say(error.what());
    return error.exit_code;
  } catch (const perfcast::base::UsageError& error) {
    say(error.what());
    return 2;
  } catch (const std::exception& error) {
    say(error.what());
    return 1;
  }
}
