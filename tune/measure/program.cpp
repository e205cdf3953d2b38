#include "tune/measure/program.h"

#include <fmt/ranges.h>

#include "base/dependencies.h"
#include "base/embedded.h"
#include "base/input_files.h"
#include "base/json.h"
#include "base/text.h"
#include "base/thread_team.h"
#include "base/words.h"
#include "tune/codegen/code.h"

namespace perfcast::loop {

std::span<const base::EmbeddedFile> clock_files();

namespace {

using namespace base::words;

// The lines that name an error, or else the last ones.
std::string gist_of(const base::Path& log) {
  Words lines = base::split(base::read_file(log), '\n');
  std::erase(lines, "");
  const auto error = std::ranges::find_if(lines, [](const std::string& line) {
    return line.find("error") != std::string::npos || line.find("undefined") != std::string::npos;
  });
  const auto first = error != lines.end() ? error : lines.end() - std::min<size_t>(lines.size(), 3);
  std::string gist;
  for (auto line = first; line != lines.end() && line < first + 3; ++line)
    gist += "\n  " + line->substr(0, 300);
  return gist;
}

std::string failure_of(const base::Command& command) {
  const base::Output output = base::run_and_capture(command);
  return output.status.ok() ? "" : fmt::format("{}\n{}", output.status.describe(), output.err);
}

}  // namespace

Program::Program(const Source& source, const Settings& settings, const State& state)
    : source_(source), settings_(settings), state_(state) {
  for (const base::EmbeddedFile& file : clock_files())
    base::write_file(state.scratch() / file.name, file.text);
  const auto compile = [&](const std::string& file, const Words& flags) {
    objects_.push_back(state.scratch() / fmt::format("{}.o", objects_.size()));
    std::string failure;
    note(base::watch_files([&] {
      failure =
          loop::failure_of({source.compiler + flags + Words{"-c", file, "-o", objects_.back()}});
    }));
    base::require(failure.empty(), "{} cannot compile {}: {}", source.compiler.back(), file,
                  failure);
  };
  compile(state.scratch() / "tune_clock.c", {"-O2", "-fPIC", "-x", "c"});
  for (const std::string& file : source.other_sources) compile(file, source.compile_flags);
}

void Program::note(base::UsedFiles used) const {
  base::forget_folder(used, state_.scratch().parent_path());
  for (const auto& [path, opened] : used.opened) {
    used_.opened[path] |= opened;
    if (opened) base::note_input(path);
  }
  if (used_.doubt.empty()) used_.doubt = used.doubt;
}

void Program::choose(const Model& model) {
  begin_ = model.nest.begin;
  end_ = model.nest.end;
  last_line_ = model.nest.last_line;
  shaking_ = shaking_code(model);
  mixing_ = mixing_code(model);
}

Words Program::command(const std::string& name, const std::string& text, const Words& flags) const {
  const base::Path file = state_.scratch() / (name + ".source");
  base::write_file(file, text);
  const base::Path folder = std::filesystem::absolute(source_.file).parent_path();
  const Words libraries = source_.language == "c++" ? Words{"-lstdc++"} : Words{};
  return source_.compiler + Words{"-iquote", folder, "-x", source_.language, file, "-x", "none"} +
         objects_ + source_.flags + flags + libraries +
         Words{"-w", "-pthread", "-lm", "-o", binary(name)};
}

std::string Program::failure_of(const std::string& text, const Words& flags) const {
  return loop::failure_of({command("output", text, flags)});
}

void Program::build(std::vector<Build>& builds) const {
  std::vector<base::BatchJob> jobs;
  for (const Build& build : builds) {
    const std::string block = fmt::format(
        "{{ {}\n{} perfcast_tune_start();\n{}\nif (perfcast_tune_stop()) {{ "
        "{}\nperfcast_tune_end(); "
        "}} }}\n#line {}\n",
        build.before, build.shakes ? "if (perfcast_tune_chosen()) " + shaking_ + "\n" : "",
        build.code, mixing_, last_line_);
    const Words clock{"-include", state_.scratch() / "tune_clock.h"};
    const std::string text = source_.text.substr(0, begin_) + block + source_.text.substr(end_);
    jobs.push_back({{command(build.name, text, build.flags + clock), {{"SOURCE_DATE_EPOCH", "0"}}},
                    state_.scratch() / (build.name + ".log"),
                    settings_.compile_seconds});
    jobs.back().watched = build.name == probe;
  }
  base::run_jobs(
      jobs, {base::available_processors()}, [](size_t) {},
      [&](size_t i, const base::JobEnd& end) {
        note(end.used);
        builds[i].timed_out = end.timed_out;
        if (end.timed_out) builds[i].failure = "the compiler took too long";
        if (!end.timed_out && !end.status.ok())
          builds[i].failure = "the compiler failed:" + gist_of(jobs[i].log);
      });
}

std::optional<Run> Program::recall(const std::string& run) const {
  if (!std::filesystem::exists(state_.run(run))) return std::nullopt;
  try {
    const base::Json json = base::Json::parse(base::read_file(state_.run(run)));
    return Run{.end = json.at("end"),
               .seconds = std::max(json.at("nanoseconds").get<double>(), 1.0) / 1e9,
               .calls = json.at("calls"),
               .heaviest_call = json.at("heaviest_call"),
               .processors = json.at("processors"),
               .digest = json.at("digest"),
               .values = json.at("values"),
               .finite_values = json.at("finite_values"),
               .notes = {json.at("typical"), json.at("least")},
               .first_notes = json.at("first")};
  } catch (const base::Json::exception&) {
    return std::nullopt;
  }
}

std::vector<Run> Program::run(const std::vector<Request>& requests) const {
  std::vector<Run> runs(requests.size());
  std::vector<base::BatchJob> jobs;
  std::vector<size_t> asked;
  for (size_t i = 0; i < requests.size(); ++i) {
    const Request& request = requests[i];
    if (const std::optional<Run> known = recall(request.run)) {
      runs[i] = *known;
      continue;
    }
    base::Command command{
        Words{binary(request.build)} + source_.arguments,
        {{"PERFCAST_TUNE", fmt::format("{} {:.0f} {}", request.calls, request.limit * 1e9,
                                       static_cast<int>(request.data))},
         {"PERFCAST_TUNE_RESULT", state_.run(request.run)},
         {"OMP_NUM_THREADS", std::to_string(settings_.threads)}}};
    // Jobs that share this machine would all be pinned to its first cores.
    if ((settings_.jobs == 1 || !settings_.launcher.empty()) && !std::getenv("OMP_PROC_BIND"))
      command.environment.insert({{"OMP_PROC_BIND", "close"}, {"OMP_PLACES", "cores"}});
    jobs.push_back({command, state_.scratch() / (request.run + ".out"),
                    settings_.run_seconds ? settings_.run_seconds : patience});
    jobs.back().only_writes = state_.scratch().parent_path();
    jobs.back().watched = request.run == probe;
    asked.push_back(i);
  }
  base::run_jobs(
      jobs, {settings_.jobs, settings_.launcher, state_.supervisor()}, [](size_t) {},
      [&](size_t job, const base::JobEnd& end) {
        // It says nothing of the candidate, so it must not be stored as that one's failure.
        base::require(!end.lost || recall(requests[asked[job]].run),
                      "a run was lost ({}); run the command again to go on{}",
                      end.status.describe(), gist_of(jobs[job].log));
        note(end.used);
        const std::string why = end.timed_out ? "it took too long" : end.status.describe();
        Run& run = runs[asked[job]];
        run = recall(requests[asked[job]].run).value_or(Run());
        if (run.end.empty() || !end.status.ok()) run.failure = why + gist_of(jobs[job].log);
        std::filesystem::remove(jobs[job].log);
      });
  return runs;
}

}  // namespace perfcast::loop
