#include "analysis/choose_machines.h"

#include <fmt/ranges.h>

#include "base/error.h"

namespace perfcast::cli {
namespace {

using machines::Kind;

std::vector<std::string> named(const AnalysisOptions& options, Kind kind) {
  std::vector<std::string> names = options.machines;
  std::erase_if(names, [&](const std::string& name) { return machines::kind_of(name) != kind; });
  return names;
}

// The option that can only be meant for this kind, if there is one.
std::string asks_for(const AnalysisOptions& options, Kind kind) {
  const machines::KindNames& names = names_of(kind);
  if (const std::vector<std::string> given = named(options, kind); !given.empty())
    return fmt::format("-m {} is a {}", given[0], names.noun);
  const machines::Overrides own = overrides_for(kind, options.overrides, false);
  if (own.empty()) return "";
  return fmt::format("{} {}.{} changes a {}", own.sets.empty() ? "--cache" : "--set", names.key,
                     own.sets.empty() ? own.caches[0] : own.sets[0], names.noun);
}

void refuse(const AnalysisOptions& options, Kind kind) {
  const std::string option = asks_for(options, kind);
  if (option.empty()) return;
  base::require<base::UsageError>(kind != Kind::cluster,
                                  "{}, which only `perfcast mpi predict` uses", option);
  if (kind == Kind::gpu) {
    base::fail<base::UsageError>("{}, but {} holds only host code; choose a CPU: {}", option,
                                 options.input, fmt::join(preset_names(Kind::cpu), ", "));
  }
  base::require<base::UsageError>(
      !options.kernels_only, "{}, but replay runs only kernels; use `perfcast report`", option);
  base::fail<base::UsageError>(
      "{}, but {} holds no host code; build the app with `perfcast cc --for cache`, or choose a "
      "GPU: {}",
      option, options.input, fmt::join(preset_names(Kind::gpu), ", "));
}

template <class Load>
auto load_all(const AnalysisOptions& options, Kind kind, Kind plain, Load load) {
  std::vector<std::string> names = named(options, kind);
  if (names.empty()) names.emplace_back(names_of(kind).default_machine);
  const machines::Overrides overrides = overrides_for(kind, options.overrides, kind == plain);
  std::vector<decltype(load(names[0], overrides))> loaded;
  loaded.reserve(names.size());
  for (const std::string& name : names) loaded.push_back(load(name, overrides));
  return loaded;
}

}  // namespace

bool favours_host(const AnalysisOptions& options, Contents contents) {
  return contents.host &&
         (!contents.kernels || (!options.machines.empty() && named(options, Kind::gpu).empty()));
}

report::Machines choose_machines(const AnalysisOptions& options, Contents contents) {
  refuse(options, Kind::cluster);
  if (!contents.kernels) refuse(options, Kind::gpu);
  if (!contents.host) refuse(options, Kind::cpu);
  const Kind plain = favours_host(options, contents) ? Kind::cpu : Kind::gpu;
  report::Machines chosen;
  if (contents.kernels) chosen.gpus = load_all(options, Kind::gpu, plain, machines::load_gpu);
  if (contents.host)
    chosen.cpus = load_all(options, Kind::cpu, plain, machines::load_cpu_with_caches);
  return chosen;
}

void check_machines(const AnalysisOptions& options) {
  const Contents asked{.kernels = !asks_for(options, Kind::gpu).empty(),
                       .host = !asks_for(options, Kind::cpu).empty()};
  if (asked.kernels || asked.host) {
    choose_machines(options, asked);
    return;
  }
  try {
    choose_machines(options, {.kernels = true});
  } catch (const base::UsageError& as_gpu) {
    try {
      choose_machines(options, {.host = true});
    } catch (const base::Error& as_cpu) {
      if (std::string_view(as_gpu.what()) == as_cpu.what()) throw;
      base::fail<base::UsageError>("{}. Nor does it suit host code's CPU: {}", as_gpu.what(),
                                   as_cpu.what());
    }
  }
}

}  // namespace perfcast::cli
