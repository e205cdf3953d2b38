#include "cpuside/roofline/roofline.h"

#include "base/app.h"
#include "machines/erm_options.h"

namespace perfcast::roofline {

Result run(const Request& request) try {
  std::vector<machines::Core> cores;
  for (const machines::Cpu& cpu : request.cpus) cores.push_back(cpu.core);
  Result result{.cpus = request.cpus};
  result.run = trace_app(request.app, request.function, [&](DagSource& source) {
    result.analyses = analyse(source, cores, request.options);
  });
  for (size_t i = 0; i < cores.size(); ++i) {
    if (!cores[i].warm || result.analyses[i].calls >= 2) continue;
    throw NothingToAnalyse(
        result.run.function +
            " was called only once, and with a warm cache the first call only fills the caches; "
            "call it twice, or leave out --warm and -warm-cache",
        result.run.app);
  }
  return result;
} catch (const base::SpawnError& error) {
  throw base::AppNotStarted(error);
}

std::vector<machines::Cpu> load_cpus(std::vector<std::string> names,
                                     const machines::Overrides& overrides,
                                     const std::vector<std::string>& erm, bool warm) {
  base::require<base::UsageError>(
      overrides_for(machines::Kind::gpu, overrides, false).empty(),
      "a --set or --cache starts with 'gpu.', but roofline models only a CPU; leave it out");
  if (names.empty()) names.emplace_back(names_of(machines::Kind::cpu).default_machine);
  std::vector<machines::Cpu> cpus;
  for (const std::string& name : names) {
    cpus.push_back(load_cpu(name, overrides_for(machines::Kind::cpu, overrides, true)));
    apply_erm_options(cpus.back(), erm);
    cpus.back().core.warm |= warm;
  }
  return cpus;
}

}  // namespace perfcast::roofline
