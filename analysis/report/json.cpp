#include "analysis/report/report.h"
#include "cpuside/cache/report/report.h"
#include "gpu/report/report.h"
#include "report/machine_json.h"

namespace perfcast::analysis {
namespace {

using report::Json;

Json document(const gpu::Result& kernels, const gpu::MachineResult* gpu,
              const cache::Result* host) {
  Json json{{"schema", report::schema}};
  if (gpu == nullptr && host != nullptr) {
    json["machine"] = report::machine_json(host->cpu);
    json["seed"] = kernels.request.simulation.seed;
  }
  add_launches(json, kernels, gpu);
  if (host != nullptr) json["host"] = host_json(*host);
  add_totals(json, kernels);
  return json;
}

}  // namespace

std::string report_json(const Result& result) {
  const auto& [kernels, hosts, plots_host] = result;
  Json json{{"schema", report::schema}};
  for (size_t gpu = 0; gpu < std::max<size_t>(1, kernels.gpus.size()); ++gpu) {
    for (size_t cpu = 0; cpu < std::max<size_t>(1, hosts.size()); ++cpu) {
      json["results"].push_back(document(kernels,
                                         kernels.gpus.empty() ? nullptr : &kernels.gpus[gpu],
                                         hosts.empty() ? nullptr : &hosts[cpu]));
    }
  }
  return base::to_text(json["results"].size() == 1 ? json["results"][0] : json, 1) + "\n";
}

}  // namespace perfcast::analysis
