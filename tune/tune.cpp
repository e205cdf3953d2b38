#include "tune/tune.h"

#include <fmt/ranges.h>

#include <regex>

#include "base/error.h"
#include "base/messages.h"
#include "base/text.h"
#include "tune/codegen/lower.h"
#include "tune/extract/jscop.h"
#include "tune/extract/nests.h"
#include "tune/measure/command_evaluator.h"
#include "tune/measure/program_evaluator.h"
#include "tune/properties.h"
#include "tune/search/search.h"

namespace perfcast::tune {
namespace {

using Kind = Note::Kind;

constexpr int64_t assumed_size = 1024;

std::string with_line_ends_of(const std::string& file, const std::string& code) {
  const bool crlf = file.find("\r\n") != std::string::npos;
  return crlf ? std::regex_replace(code, std::regex("\r?\n"), "\r\n") : code;
}

class Tuner {
 public:
  Tuner(const Request& request, Result& result) : request_(request), result_(result) {}

  void tune_program() {
    const Source source = source_of(request_);
    const std::vector<Nest> nests =
        extract_nests(source.compilation, request_.functions, result_.refused);
    for (const auto& [line, reason] : result_.refused)
      base::say(fmt::format("{}:{}: not tuned: {}", request_.file, line, reason));
    base::require(!nests.empty(), "{} has no affine loop nest to tune", request_.file);
    base::require<base::UsageError>(settings_.imports.empty() || nests.size() == 1,
                                    "{} has {} nests, and an imported schedule is for one",
                                    request_.file, nests.size());
    if (has_dormant_directives(source, nests)) {
      base::say(
          fmt::format("{} has other OpenMP directives, which parallel loops will turn on too; "
                      "add -fopenmp after --, or use --threads 1",
                      request_.file));
    }
    result_.build =
        fmt::format("{} {}", fmt::join(source.compiler, " "), fmt::join(source.flags, " "));
    StateFolder state(settings_);
    Program program(source, settings_, state);
    std::string& output = result_.output;
    size_t copied = 0;
    for (const Nest& nest : nests) {
      const Clock::time_point now = Clock::now();
      const auto share = (end_ - now) / static_cast<int>(nests.size() - result_.regions.size());
      const RegionResult& region =
          result_.regions.emplace_back(tune_nest(nest, program, state, now + share));
      if (region.kept) continue;
      output += source.text.substr(copied, nest.begin - copied) +
                with_line_ends_of(source.text, region.code);
      copied = nest.end;
    }
    output += source.text.substr(copied);
    const std::string failure =
        copied > 0 ? program.compile_errors(output, openmp_flags(std::ranges::any_of(
                                                        result_.regions, &RegionResult::parallel)))
                   : "";
    base::require(failure.empty(),
                  "the tuned file does not compile, which is a bug in perfcast: {}", failure);
  }

  void tune_jscop() {
    isl_.allow(10 * settings_.isl_operations);
    const Nest nest = read_jscop(request_.file, isl_);
    const std::string jscop = result_.output = base::read_file(request_.file);
    RegionResult& region = result_.regions.emplace_back();
    region.function = nest.function;
    region.statements = nest.statements.size();
    const Scops scops = analyse(isl_, nest, given_sizes(nest, region), settings_, false);
    StateFolder state(settings_);
    CommandEvaluator evaluator(settings_, state, jscop);
    const Candidate original = evaluator.evaluate_original(scops[0]);
    const std::vector<Candidate> ranked =
        search({scops, settings_, evaluator, state, progress_, end_, jscop}, region);
    const bool timed = !settings_.command.argv.empty();
    region.notes.push_back({timed ? Kind::not_timed_again : Kind::not_timed});
    if (timed) region.original = {.seconds = original.outcome->seconds};
    if (timed && !ranked.empty())
      region.finalists.push_back(
          {.schedule = ranked[0].index, .seconds = ranked[0].outcome->seconds});
    if (ranked.empty() ||
        (timed && !settings_.always && region.finalists[0].median() >= original.fitness())) {
      region.kept = KeptReason::none_faster;
      return;
    }
    isl_.allow(0);
    result_.output = jscop_text(ranked[0].plan, scops[0], jscop);
    region.loops = describe(ranked[0].plan, scops[0]);
    if (timed) region.best = region.finalists[0];
    region.validated = evaluator.validates();
  }

 private:
  RegionResult tune_nest(const Nest& nest, Program& program, const StateFolder& state,
                         Clock::time_point end) try {
    RegionResult region{nest.function, nest.first_line, nest.last_line, nest.statements.size()};
    progress_.show(fmt::format("{}: timing the original", nest.function));
    Run probe = program.probe(nest, isl_);
    region.calls = probe.calls;
    region.kept = obstacle_in(probe);
    if (region.kept) return region;
    probe.sizes.typical.pop_back();  // the result of the run-time check
    probe.sizes.least.pop_back();
    for (size_t p = 0; p < nest.parameters.size(); ++p)
      region.sizes.emplace_back(nest.parameters[p].text, probe.sizes.typical[p]);
    if (probe.done()) region.notes.push_back({Kind::ended_early, probe.calls});
    if (probe.seconds < 0.002) region.notes.push_back({Kind::too_short});
    if (probe.processors < settings_.threads)
      region.notes.push_back({Kind::few_processors, probe.processors});
    if (settings_.jobs > 1 && settings_.launcher.empty())
      region.notes.push_back({Kind::not_pinned});

    const Scops scops = analyse(isl_, nest, probe.sizes, settings_, true);
    ProgramEvaluator evaluator(program, scops[0], settings_, probe, request_.baselines, region);
    const Clock::time_point deadline =
        end - std::min(evaluator.time_for_finalists(), (end - Clock::now()) / 2);
    const std::vector<Candidate> ranked =
        search({scops, settings_, evaluator, state, progress_, deadline}, region);
    evaluator.choose_winner(ranked, region, progress_);
    if (region.trials.empty()) region.kept = KeptReason::out_of_time;
    return region;
  } catch (const TooComplex& error) {
    return {.function = nest.function,
            .first_line = nest.first_line,
            .last_line = nest.last_line,
            .kept = KeptReason::too_complex,
            .error = error.what()};
  }

  bool has_dormant_directives(const Source& source, const std::vector<Nest>& nests) const {
    std::string rest = source.text;
    for (const Nest& nest : nests)
      rest.replace(nest.begin, nest.end - nest.begin, nest.end - nest.begin, ' ');
    return settings_.threads > 1 && rest.find("pragma omp parallel") != std::string::npos &&
           std::ranges::none_of(source.flags,
                                [](auto& flag) { return flag.starts_with("-fopenmp"); });
  }

  // A JSCOP is never run, so its sizes come from the settings.
  Sizes given_sizes(const Nest& nest, RegionResult& region) const {
    Sizes sizes;
    for (const NestParameter& parameter : nest.parameters) {
      const bool given = settings_.sizes.contains(parameter.id);
      sizes.typical.push_back(given ? settings_.sizes.at(parameter.id) : assumed_size);
      region.sizes.emplace_back(parameter.id, sizes.typical.back());
      if (!given) region.notes.push_back({Kind::assumed_size, assumed_size, parameter.id});
    }
    for (const auto& [name, size] : settings_.sizes) {
      if (std::ranges::count(nest.parameters, name, &NestParameter::id) == 0)
        region.notes.push_back({Kind::unknown_size, 0, name});
    }
    return sizes;
  }

  const Request& request_;
  Result& result_;
  const Settings& settings_ = result_.settings;
  Clock::time_point end_ = Clock::now() + ticks(settings_.seconds.value_or(1e9));
  base::Progress progress_;
  base::IslContext isl_;
};

}  // namespace

bool Request::is_jscop() const {
  return base::lower_case(base::Path(file).filename().string()).find(".jscop") != std::string::npos;
}

Result tune_loops(const Request& request) {
  base::require<base::UsageError>(
      !request.is_jscop() || (request.flags.empty() && request.build.empty() &&
                              request.baselines.empty() && request.functions.empty()),
      "a JSCOP is not compiled, so it takes no flags, -p, --baseline or --function");
  Result result{request.file, settings_of(request)};
  const Clock::time_point began = Clock::now();
  Tuner tuner(request, result);
  request.is_jscop() ? tuner.tune_jscop() : tuner.tune_program();
  result.seconds = seconds_since(began);
  return result;
}

}  // namespace perfcast::tune
