#include "tune/measure/command_judge.h"

#include <fmt/ranges.h>

#include "base/job_runner.h"
#include "base/text.h"
#include "tune/extract/jscop.h"

namespace perfcast::loop {

using Status = Outcome::Status;

const std::map<std::string, std::string>& command_keys() {
  static const std::map<std::string, std::string> keys{{"measurementWorkingDir", "."},
                                                       {"measurementTmpDirBase", ""},
                                                       {"measurementTmpDirNamePrefix", "perfcast"},
                                                       {"benchmarkName", ""},
                                                       {"functionName", ""},
                                                       {"scopRegionStart", ""},
                                                       {"scopRegionEnd", ""},
                                                       {"referenceOutputFile", "reference"},
                                                       {"numCompilatonDurationMeasurements", "0"},
                                                       {"validateOutput", "false"},
                                                       {"irFilesLocation", "."},
                                                       {"evaluationSigIntExitCode", "42"},
                                                       {"measureCacheHitRatePar", "false"},
                                                       {"measureCacheHitRateSeq", "false"},
                                                       {"measureParExecTime", "true"},
                                                       {"measureSeqExecTime", "false"},
                                                       {"optimizeParallelExecTime", "true"},
                                                       {"seqPollyOptFlags", ""},
                                                       {"parPollyOptFlags", ""},
                                                       {"numactlConf", ""}};
  return keys;
}

std::string CommandJudge::key(const std::string& name) const {
  const auto given = settings_.command.keys.find(name);
  return given != settings_.command.keys.end() ? given->second : command_keys().at(name);
}

bool CommandJudge::validates() const {
  return !settings_.command.argv.empty() && key("validateOutput") == "true";
}

std::vector<std::string> CommandJudge::argv(size_t worker) const {
  const auto path = [&](const char* name) { return std::filesystem::absolute(key(name)).string(); };
  std::vector<std::string> words = settings_.command.argv;
  words.insert(words.end(),
               {std::to_string(worker),
                (key("measurementTmpDirBase").empty() ? state_.scratch().string()
                                                      : path("measurementTmpDirBase")) +
                    "/",
                key("measurementTmpDirNamePrefix"),
                key("benchmarkName"),
                key("functionName"),
                key("scopRegionStart"),
                key("scopRegionEnd"),
                path("referenceOutputFile"),
                key("numCompilatonDurationMeasurements"),
                key("validateOutput"),
                std::to_string(settings_.repeats),
                path("irFilesLocation"),
                key("evaluationSigIntExitCode"),
                key("measureCacheHitRatePar"),
                key("measureCacheHitRateSeq"),
                key("measureParExecTime"),
                key("measureSeqExecTime"),
                key("seqPollyOptFlags"),
                key("parPollyOptFlags"),
                key("numactlConf").empty() ? "false" : "true"});
  if (!key("numactlConf").empty()) words.push_back(key("numactlConf"));
  return words;
}

Outcome CommandJudge::outcome_of(const std::string& answer) const {
  const std::vector<std::string> lines = base::split(answer, '\n');
  size_t next = 0;
  const auto expect = [&](bool condition, const char* what) {
    base::require(condition,
                  "measurementCommand printed '{}' as line {}, where the protocol has {}",
                  next <= lines.size() ? lines[next - 1].substr(0, 80) : "", next, what);
  };
  const auto line = [&] { return ++next <= lines.size() ? lines[next - 1] : ""; };
  const auto yes = [&] {
    const std::string word = base::lower_case(line());
    expect(word == "true" || word == "false", "true or false");
    return word == "true";
  };
  expect(line() == "Started", "Started");
  base::require(yes(),
                "measurementCommand rejected a schedule that isl finds legal; check that it "
                "builds the region that the JSCOP is from");
  if (!yes()) return {Status::refused, {}, "the command could not generate code"};
  std::vector<bool> modes;  // whether each is parallel
  if (key("measureParExecTime") == "true") modes.push_back(true);
  if (key("measureSeqExecTime") == "true") modes.push_back(false);
  if (key("numCompilatonDurationMeasurements") != "0") next += modes.size();
  for (size_t mode = 0; mode < modes.size() && validates(); ++mode) {
    if (!yes()) return {Status::failed, {}, "the run that validates it failed"};
    if (!yes()) return {Status::wrong, {}, "its output differs from the reference"};
  }
  Outcome outcome{Status::timed};
  for (const bool parallel : modes) {
    if (!yes()) return {Status::failed, {}, "a timed run failed"};
    std::istringstream numbers(line());
    const std::vector<double> seconds(std::istream_iterator<double>(numbers), {});
    expect(numbers.eof() && !seconds.empty() && std::ranges::min(seconds) >= 0, "seconds");
    if (modes.size() == 1 || parallel == (key("optimizeParallelExecTime") == "true"))
      outcome.seconds = seconds;
  }
  base::require(!modes.empty(), "set measureParExecTime or measureSeqExecTime to true");
  return outcome;
}

void CommandJudge::judge(std::span<Candidate* const> candidates, double /*best*/,
                         Clock::time_point deadline,
                         const std::function<void(Candidate&, const Outcome&)>& judged) {
  if (settings_.command.argv.empty()) {
    for (Candidate* one : candidates) judged(*one, {Status::estimated});
    return;
  }
  for (size_t first = 0; first < candidates.size() && Clock::now() < deadline;
       first += settings_.jobs) {
    std::vector<base::BatchJob> jobs;
    for (size_t i = first; i < std::min<size_t>(first + settings_.jobs, candidates.size()); ++i) {
      const Candidate& one = *candidates[i];
      const auto file = [&](const char* kind) { return state_.scratch() / (one.key + kind); };
      one.model->isl.allow(0);
      base::write_file(file(".jscop"), jscop_text(one.plan, *one.model, jscop_));
      jobs.push_back(
          {.command = {.argv = argv(i - first), .directory = key("measurementWorkingDir")},
           .log = file(".log"),
           .seconds = settings_.run_seconds.value_or(1800),
           .input = file(".jscop"),
           .output = file(".answer"),
           .watched = one.key == "original"});
    }
    base::run_jobs(
        jobs, {settings_.jobs, settings_.launcher, state_.supervisor()}, [](size_t) {},
        [&](size_t job, const base::JobEnd& end) {
          try {
            base::require(!end.lost, "a measurement was lost; run the command again to go on");
            if (jobs[job].watched) used = end.used;
            judged(*candidates[first + job], end.timed_out
                                                 ? Outcome{Status::slow, {}, "it took too long"}
                                                 : outcome_of(base::read_file(jobs[job].output)));
          } catch (const base::Error& error) {
            base::fail("{} ({})\n{}", error.what(), end.status.describe(),
                       base::read_file(jobs[job].log).substr(0, 2000));
          }
        });
  }
}

}  // namespace perfcast::loop
