// Feeds the readers that stand on TOML, JSON and the command line: machines, --set and --cache,
// ERM's options, suites, JSCOPs, results and MPI profiles. The first byte chooses one. Any input
// must give a base::Error or a result.
#include <algorithm>

#include "analysis/diff/diff.h"
#include "analysis/machines/machines.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "cpuside/blocks/suite/suite.h"
#include "machines/erm_options.h"
#include "machines/reader.h"
#include "mpi/mpi.h"
#include "mpi/report/report.h"
#include "trace/recording/recording.h"
#include "tune/extract/jscop.h"

namespace perfcast {
namespace {

void load(const std::string& name, const machines::Overrides& overrides) {
  machines_text(analysis::load_machines({{name}, overrides}));
}

// A preset's name, then an option on each line.
void override_preset(const std::string& text) {
  const std::vector<std::string> lines = base::split(text, '\n');
  if (std::ranges::count(machines::preset_names(), lines.at(0)) == 0) return;
  machines::Overrides overrides;
  for (const std::string& line : std::span(lines).subspan(1))
    (line.find('.') == std::string::npos ? overrides.caches : overrides.sets).push_back(line);
  load(lines[0], overrides);
}

void apply_erm(const std::string& text) {
  static const machines::Cpu preset = machines::load_cpu("sandybridge");
  machines::Cpu cpu = preset;
  std::vector<std::string> words = base::split(text, '\n');
  apply_erm_options(cpu, machines::take_erm_options(words));
  analysis::machines_text({.cpus = {cpu}, .named = {{machines::Kind::cpu, 0}}});
}

void compare_with_itself(const std::string& text) {
  const analysis::Document document = analysis::read_document("file", text);
  const analysis::Comparison comparison = compare(document, document);
  diff_text(comparison, {});
  analysis::diff_json({{}, comparison, gate_on_limits(comparison, {{"sectors", 0}}, {})});
}

void read(char kind, const std::string& text) {
  static const base::TemporaryDirectory folder;
  const base::Path recording = folder.path() / "recording";
  const base::Path file = recording / "mpi/1-0.json";
  if (!exists(recording)) trace::create_recording(recording);
  create_directories(file.parent_path());
  base::write_file(file, text);
  if (kind == 'm') load(file, {});
  if (kind == 'o') override_preset(text);
  if (kind == 'e') apply_erm(text);
  // Patterns could take any time to match outside the folder.
  if (kind == 's' && text.find('/') == std::string::npos) blocks::read_suite(file, folder.path());
  if (kind == 'r') compare_with_itself(text);
  if (kind == 'p') mpi::profile_text(mpi::read_profiles(recording).at(0), {});
  if (kind == 'j') {
    const base::IslContext isl;
    isl.allow(1'000'000);
    tune::read_jscop(file, isl);
  }
}

}  // namespace
}  // namespace perfcast

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) try {
  if (size > 0) perfcast::read(static_cast<char>(data[0]), std::string(data + 1, data + size));
  return 0;
} catch (const perfcast::base::Error&) {
  return 0;  // a clear refusal is right
}
