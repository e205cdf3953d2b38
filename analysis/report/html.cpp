#include <fmt/format.h>

#include "analysis/report/report.h"
#include "cpuside/cache/report/report.h"
#include "gpu/report/report.h"

namespace perfcast::analysis {

using report::Json;

std::span<const base::EmbeddedFile> report_script();

std::string report_html(const Result& result) {
  constexpr size_t most_source_bytes = 2'000'000;
  constexpr size_t most_host_bytes = 3'000'000;
  const std::vector<gpu::MachineResult>& gpus = result.kernels.gpus;
  const std::vector<cache::Result>& cpus = result.hosts;
  report::SourcePool sources(most_source_bytes);
  Json hosts = Json::array();
  for (const cache::Result& host : cpus)
    hosts.push_back(host_for_page(host, sources, most_host_bytes / cpus.size()));
  Json texts = sources.texts();
  Json results =
      gpus.empty() ? Json::array()
                   : results_for_page(result.kernels, report::bytes_in_page(hosts), sources, texts);
  const std::string title =
      gpus.empty() ? hosts[0]["title"].get<std::string>()
                   : page_title(result.kernels) + (cpus.empty() ? "" : ", and host code");
  // One GPU and one CPU share a result. Among more, each has its own, so that none is there twice.
  for (size_t i = 0; i < cpus.size(); ++i) {
    std::string label = cpus[i].cpu.name;
    if (gpus.size() == 1 && cpus.size() == 1) {
      label = fmt::format("{} + {}", gpus[0].machine.name, label);
    } else {
      results.push_back({{"notes", input_notes_on(result.kernels)}});
    }
    results.back()["label"] = label;
    results.back()["host"] = std::move(hosts[i]);
  }
  return report::page(title, {{"results", std::move(results)}, {"sources", std::move(texts)}},
                      report_script());
}

std::string report_plot(const Result& result, report::ImageFormat format) {
  return result.plots_host ? cache::miss_plot(result.hosts, format)
                           : access_plot(result.kernels.gpus[0], format);
}

}  // namespace perfcast::analysis
