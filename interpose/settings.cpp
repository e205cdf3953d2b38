#include "interpose/settings.h"

#include <dlfcn.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "base/text.h"
#include "interpose/failures.h"
#include "interpose/session.h"

namespace perfcast::interpose {
namespace {

namespace fs = std::filesystem;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_on(const char* name) {
  const std::string value = variable(name);
  return !value.empty() && value != "0";
}

// Through libc's setenv: bash has one of its own, which is not ready before its main.
void set_variable(const char* name, const std::string& value) {
  const auto set = reinterpret_cast<decltype(&::setenv)>(::dlsym(RTLD_NEXT, "setenv"));
  if (set != nullptr && variable(name) != value) set(name, value.c_str(), 1);
}

void add_to_layers() {
  Dl_info self{};
  if (::dladdr(reinterpret_cast<void*>(&add_to_layers), &self) == 0) return;
  std::error_code error;
  std::string path = fs::canonical(self.dli_fname, error);
  // The list is split at colons, but we may have been loaded through a link that has none.
  if (error || path.find(':') != std::string::npos) path = self.dli_fname;
  const std::string layers = variable("OPENCL_LAYERS");
  for (const std::string& layer : base::split(layers, ':')) {
    if (fs::equivalent(layer, path, error)) return;
  }
  set_variable("OPENCL_LAYERS", layers.empty() ? path : layers + ":" + path);
}

__attribute__((constructor)) void on_load() {
  const int saved_errno = errno;
  try_or_stop([] {
    set_variable("PERFCAST_OUTPUT", settings().output);
    if (!is_on("PERFCAST_NO_LAYER")) add_to_layers();
    watch_process();
  });
  errno = saved_errno;
}

Settings read_settings() {
  std::string output = variable("PERFCAST_OUTPUT");
  if (output.empty()) output = "perfcast.rec";
  std::error_code error;
  const fs::path absolute = fs::absolute(output, error);
  return {.output = error ? output : absolute.string(),
          .kernel = variable("PERFCAST_KERNEL"),
          .skip = variable("PERFCAST_SKIP"),
          .count = variable("PERFCAST_COUNT"),
          .emulated_gpu = variable("PERFCAST_AS"),
          .all = is_on("PERFCAST_ALL")};
}

}  // namespace

const Settings& settings() {
  // Never destroyed: the app's own destructors may still call OpenCL.
  static const Settings* const all = new Settings(read_settings());
  return *all;
}

}  // namespace perfcast::interpose
