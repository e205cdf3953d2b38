#include "cli/variants.h"

#include <algorithm>

#include "base/error.h"
#include "gpu/report/report.h"

namespace perfcast::cli {

using base::UsageError;

void add_variants(Flags& flags, ReportOptions& options) {
  gpu::vary::Settings& settings = options.variants;
  flags.list({"--vary", "NAME=A,B,C",
              "rank the variants with these values of a macro;\n`local-size` tries the legal "
              "work-group sizes"},
             settings.vary);
  flags.text({"--variants", "FILE.csv", "rank the variants that this table lists"}, settings.list);
  flags.list({"--where", "CONDITION", "keep only the variants for which this C expression is true"},
             settings.where);
  flags.number({"--evaluations", "N", "evaluate at most N variants in full"}, settings.evaluations,
               1, 1e9);
  flags.number({"--time-limit", "SECONDS",
                fmt::format("limit the search's time (default: {}, for over {} variants)",
                            gpu::vary::default_time_limit, gpu::vary::small_space)},
               settings.time_limit, 0.01, 1e9);
  flags.text({"--state", "DIR", "keep the search's results here (default: your cache folder)"},
             settings.state);
  flags.toggle("--again", "discard the results of an earlier search", settings.again);
  flags.text({"--kernel-tuner", "FILE", "write the variants as Kernel Tuner's cache file"},
             options.kernel_tuner);
}

void check_variants(const ReportOptions& options) {
  const gpu::vary::Settings& settings = options.variants;
  if (!settings.any()) {
    base::require<UsageError>(
        settings.where.empty() && !settings.evaluations && !settings.time_limit &&
            !settings.again && (settings.state + options.kernel_tuner).empty(),
        "--where, --evaluations, --time-limit, --state, --again and --kernel-tuner "
        "need --vary or --variants");
    return;
  }
  base::require<UsageError>(
      (options.callgrind + options.timeline + options.trace).empty() &&
          options.gate.fail_on.empty() && !options.count_only && !options.time,
      "--callgrind, --timeline, --trace, --fail-on, --count and --time are for one variant; choose "
      "it with -D in place of --vary");
  gpu::vary::check_settings(options, settings);
}

std::vector<std::string> kernel_tuner_files(const ReportOptions& options) {
  if (options.kernel_tuner.empty()) return {};
  const std::vector<machines::Gpu> gpus = gpus_of(options);
  if (gpus.size() == 1) return {options.kernel_tuner};
  base::require<UsageError>(!base::is_stdout(options.kernel_tuner),
                            "--kernel-tuner writes a file for each machine, so it needs a name");
  std::vector<std::string> files;
  for (const machines::Gpu& gpu : gpus) {
    base::Path file = options.kernel_tuner;
    std::string name = gpu.name;
    std::ranges::replace(name, '/', '_');
    files.push_back(file.replace_filename(
        fmt::format("{}.{}{}", file.stem().string(), name, file.extension().string())));
  }
  return files;
}

int deliver_ranking(const ReportOptions& options, std::FILE* stream) {
  const std::vector<std::string> caches = kernel_tuner_files(options);
  const gpu::vary::Ranking ranking = analysis::rank_variants(options, options.variants);
  std::vector<Form> others{{options.csv, [&] { return ranking_csv(ranking); }}};
  for (size_t gpu = 0; gpu < caches.size(); ++gpu)
    others.push_back({caches[gpu], [&, gpu] { return kernel_tuner_cache(ranking, gpu); }});
  deliver(ranking_text(ranking, style_for(stream)), stream,
          options.files.forms(
              [&] { return ranking_json(ranking); }, [&] { return ranking_html(ranking); },
              [&](report::ImageFormat format) { return ranking_plot(ranking, format); }, others));
  if (std::ranges::any_of(ranking.winners, &std::optional<gpu::Result>::has_value)) return 0;
  say("no variant can be recommended");
  return 1;
}

}  // namespace perfcast::cli
