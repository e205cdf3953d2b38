#include "analysis/choose_machines.h"

#include <fmt/ranges.h>

#include "base/error.h"

namespace perfcast::analysis {
namespace {

using machines::Kind;

std::vector<std::string> named(const Request& request, Kind kind) {
  std::vector<std::string> names = request.machines;
  std::erase_if(names, [&](const std::string& name) { return machines::kind_of(name) != kind; });
  return names;
}

// The option that can only be meant for this kind, if there is one.
std::string asks_for(const Request& request, Kind kind) {
  const machines::KindNames& names = names_of(kind);
  if (const std::vector<std::string> given = named(request, kind); !given.empty())
    return fmt::format("-m {} is a {}", given[0], names.noun);
  const machines::Overrides own = overrides_for(kind, request.overrides, false);
  if (own.empty()) return "";
  return fmt::format("{} {}.{} changes a {}", own.sets.empty() ? "--cache" : "--set", names.key,
                     own.sets.empty() ? own.caches[0] : own.sets[0], names.noun);
}

void refuse(const Request& request, Kind kind) {
  const std::string option = asks_for(request, kind);
  if (option.empty()) return;
  base::require<base::UsageError>(kind != Kind::cluster,
                                  "{}, which only `perfcast mpi predict` uses", option);
  if (kind == Kind::gpu) {
    base::fail<base::UsageError>("{}, but {} holds only host code; choose a CPU: {}", option,
                                 request.input, fmt::join(preset_names(Kind::cpu), ", "));
  }
  base::require<base::UsageError>(
      !request.replay_only, "{}, but replay runs only kernels; use `perfcast report`", option);
  base::fail<base::UsageError>(
      "{}, but {} holds no host code; build the app with `perfcast cc --for cache`, or choose a "
      "GPU: {}",
      option, request.input, fmt::join(preset_names(Kind::gpu), ", "));
}

template <class Load>
auto load_all(const Request& request, Kind kind, Kind plain, Load load) {
  std::vector<std::string> names = named(request, kind);
  if (names.empty()) names.emplace_back(names_of(kind).default_machine);
  const machines::Overrides overrides = overrides_for(kind, request.overrides, kind == plain);
  std::vector<decltype(load(names[0], overrides))> loaded;
  loaded.reserve(names.size());
  for (const std::string& name : names) loaded.push_back(load(name, overrides));
  return loaded;
}

}  // namespace

bool favours_host(const Request& request, Contents contents) {
  return contents.host &&
         (!contents.kernels || (!request.machines.empty() && named(request, Kind::gpu).empty()));
}

Machines choose_machines(const Request& request, Contents contents) {
  refuse(request, Kind::cluster);
  if (!contents.kernels) refuse(request, Kind::gpu);
  if (!contents.host) refuse(request, Kind::cpu);
  const Kind plain = favours_host(request, contents) ? Kind::cpu : Kind::gpu;
  Machines chosen;
  if (contents.kernels) chosen.gpus = load_all(request, Kind::gpu, plain, machines::load_gpu);
  if (contents.host)
    chosen.cpus = load_all(request, Kind::cpu, plain, machines::load_cpu_with_caches);
  return chosen;
}

void check_machines(const Request& request) {
  const Contents asked{.kernels = !asks_for(request, Kind::gpu).empty(),
                       .host = !asks_for(request, Kind::cpu).empty()};
  if (asked.kernels || asked.host) {
    choose_machines(request, asked);
    return;
  }
  try {
    choose_machines(request, {.kernels = true});
  } catch (const base::UsageError& as_gpu) {
    try {
      choose_machines(request, {.host = true});
    } catch (const base::Error& as_cpu) {
      if (std::string_view(as_gpu.what()) == as_cpu.what()) throw;
      base::fail<base::UsageError>("{}. Nor does it suit host code's CPU: {}", as_gpu.what(),
                                   as_cpu.what());
    }
  }
}

}  // namespace perfcast::analysis
