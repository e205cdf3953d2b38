#include "tune/extract/jscop.h"

#include <fmt/ranges.h>

#include "base/error.h"
#include "base/json.h"
#include "tune/search/legality.h"
#include "tune/codegen/lower.h"

namespace perfcast::loop {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tuning, tile, jam, order, tile_order, apart, split, parallel,
                                   wavefront, dynamic, simd, skew)

namespace {

using base::Json;

constexpr size_t most_statements = 200;

// Gives what `use` makes of the file, and names the file in whatever goes wrong.
template <class Use>
auto with_json(const base::Path& file, Use use) {
  const std::string text = base::read_input(file, 64, "a JSCOP or a generation");
  try {
    return use(base::parse_json(text));
  } catch (const Json::exception& error) {
    base::fail("{} is not a JSCOP file or a generation in UTF-8: {}", file.string(), error.what());
  } catch (const isl::exception& error) {
    base::fail("{}: isl cannot read a set or a map in it, or they do not fit together ({})",
               file.string(), error.what());
  } catch (const std::runtime_error& error) {
    base::fail("{}: {}", file.string(), error.what());
  }
}

void add_parameters(const isl::space& space, trace::Nest& nest) {
  for (int p = 0; p < isl_space_dim(space.get(), isl_dim_param); ++p) {
    const std::string id = isl_space_get_dim_name(space.get(), isl_dim_param, p);
    if (std::ranges::count(nest.parameters, id, &trace::NestParameter::id) == 0)
      nest.parameters.push_back({id, id, id});
  }
}

trace::NestStatement statement_of(const Json& json, trace::Nest& nest, isl::ctx context) {
  trace::NestStatement statement{
      .name = json.at("name"), .domain = json.at("domain"), .schedule = json.at("schedule")};
  const isl::set domain(context, statement.domain);
  const char* name = isl_set_get_tuple_name(domain.get());
  base::require(name != nullptr && name == statement.name &&
                    std::ranges::count(nest.statements, name, &trace::NestStatement::name) == 0,
                "the statement {} is there twice, or its domain has another name", statement.name);
  base::require(domain.tuple_dim() <= most_loops && isl_set_is_bounded(domain.get()) == 1,
                "the domain of {} is unbounded, or has over {} loops", name, most_loops);
  add_parameters(domain.space(), nest);
  for (const Json& access : json.at("accesses")) {
    const std::string text = access.at("relation");
    const isl::map relation(context, text);
    add_parameters(relation.space(), nest);
    const std::string id = relation.range_tuple_id().name();
    auto variable = std::ranges::find(nest.variables, id, &trace::NestVariable::id);
    if (variable == nest.variables.end()) variable = nest.variables.insert(variable, {id, id});
    const std::string kind = access.at("kind");
    base::require(kind == "read" || kind == "write", "'{}' is no kind of access", kind);
    statement.accesses.push_back(
        {.variable = static_cast<size_t>(variable - nest.variables.begin()),
         .reads = kind == "read",
         .writes = kind == "write",
         .index = text,
         .relation = text});
  }
  statement.operations = std::max<size_t>(statement.accesses.size(), 3) - 2;
  return statement;
}

Json jscop_of(const Model& model) {
  Json json{{"name", fmt::format("{}:{}", model.nest.function, model.nest.first_line)},
            {"context", base::isl_text(model.context)},
            {"arrays", Json::array()}};
  for (const trace::NestVariable& variable : model.nest.variables)
    json["arrays"].push_back(
        {{"name", variable.id}, {"type", variable.type}, {"source", variable.name}});
  for (const trace::NestStatement& statement : model.nest.statements) {
    Json accesses = Json::array();
    for (const trace::NestAccess& access : statement.accesses) {
      if (access.reads) accesses.push_back({{"kind", "read"}, {"relation", access.relation}});
      if (access.writes) accesses.push_back({{"kind", "write"}, {"relation", access.relation}});
    }
    json["statements"].push_back(
        {{"name", statement.name}, {"domain", statement.domain}, {"accesses", accesses}});
  }
  return json;
}

// Legal for the first of the models that it can be, and so privatised only if it must be.
Genome genome_of(const isl::union_map& schedule, std::span<const Model* const> models) {
  std::optional<std::string> fault;
  for (const Model* model : models) {
    fault = fault_of(schedule, *model);
    if (fault) continue;
    const std::vector<Vector> rows = model->rows_of(schedule);
    return {Rows(rows.begin(), rows.end()), {}, model != models[0], "imported"};
  }
  base::fail("its schedule is not legal: {}", *fault);
}

Json row_json(const Row& row) {
  static constexpr std::array lists{"vertexSummands", "raySummands", "lineSummands"};
  Json generators;
  for (const char* list : lists) generators[list] = Json::array();
  for (const Summand& summand : row.summands) {
    generators[lists.at(static_cast<size_t>(summand.kind))].push_back(
        {{"coeff",
          fmt::format("({} / {})", summand.numerator, summand.denominator * summand.scale)},
         {"v", summand.vector}});
  }
  return {{"coeffs", row.coefficients}, {"generators", generators}};
}

std::string schedule_text(const Candidate& candidate) {
  std::vector<Vector> rows;
  for (const Row& row : candidate.genome.rows) rows.push_back(row.coefficients);
  return base::isl_text(candidate.model->schedule_of(rows));
}

}  // namespace

trace::Nest read_jscop(const base::Path& file, const base::IslContext& isl) {
  return with_json(file, [&](const Json& json) {
    trace::Nest nest{.function = json.at("name")};
    const Json& statements = json.at("statements");
    base::require(!statements.empty() && statements.size() <= most_statements,
                  "it must have from 1 to {} statements", most_statements);
    for (const Json& statement : statements)
      nest.statements.push_back(statement_of(statement, nest, isl.get()));
    const Model fits(isl, nest, {});
    return nest;
  });
}

std::string jscop_text(const Plan& plan, const Model& model, const std::string& input) {
  const isl::schedule schedule = lower(plan, model, false).schedule;
  const isl::union_map times = schedule.map();
  Json json = input.empty() ? jscop_of(model) : Json::parse(input);
  json["schedTree"] = base::isl_text(schedule);
  for (size_t s = 0; s < model.statements.size(); ++s) {
    const isl::union_map own = times.intersect_domain(model.statements[s].domain.space());
    json["statements"][s]["schedule"] =
        own.is_empty() ? model.nest.statements[s].schedule : base::isl_text(own.as_map());
  }
  return base::to_text(json, 2) + "\n";
}

std::vector<Genome> read_schedules(const base::Path& file, std::span<const Model* const> models) {
  const Model& plain = *models[0];
  return with_json(file, [&](const Json& json) {
    std::vector<Genome> genomes;
    std::vector<std::string> maps;
    if (json.contains("statements")) {
      for (const Json& statement : json.at("statements")) maps.push_back(statement.at("schedule"));
      return std::vector{genome_of(plain.read_schedule(maps), models)};
    }
    for (const Json& entry : json.at("schedules")) {
      const isl::union_map schedule(plain.isl.get(),
                                    entry.at("schedule").at("schedule").get<std::string>());
      maps.clear();
      schedule.foreach_map([&](const isl::map& map) { maps.push_back(base::isl_text(map)); });
      Genome& genome = genomes.emplace_back(genome_of(plain.read_schedule(maps), models));
      genome.privatised |= entry.value("privatised", false) && models.size() > 1;
      genome.tunings = entry.value("tunings", std::vector<Tuning>());
      base::require(genome.tunings.empty() || genome.tunings.size() == plain.statements.size(),
                    "its tunings are for another nest");
    }
    return genomes;
  });
}

std::string generation_json(unsigned generation, std::span<const Candidate* const> population) {
  using Status = Outcome::Status;
  Json json{{"generation", generation}, {"schedules", Json::array()}};
  for (const Candidate* candidate : population) {
    Json vectors = Json::array();
    for (const Row& row : candidate->genome.rows) vectors.push_back(row_json(row));
    const Outcome& outcome = *candidate->outcome;
    json["schedules"].push_back(
        {{"index", candidate->index},
         {"origin", candidate->genome.origin},
         {"privatised", candidate->genome.privatised},
         {"tunings", candidate->genome.tunings},
         {"estimate", candidate->estimate},
         {"schedule", {{"schedule", schedule_text(*candidate)}, {"scheduleVectors", vectors}}},
         {"evalResult",
          {{"completelyEvaluated", outcome.status == Status::timed},
           {"isCodegenSuccessful", outcome.status != Status::refused},
           {"timedOut", outcome.status == Status::slow},
           {"hasValidResultPar", outcome.status == Status::timed   ? Json(true)
                                 : outcome.status == Status::wrong ? Json(false)
                                                                   : Json()},
           {"executionTimesPar", outcome.status == Status::timed ? Json(outcome.seconds) : Json()},
           {"detail", outcome.detail}}}});
  }
  return base::to_text(json) + "\n";
}

// isl's text starts with a bracket and has no quote, so a spreadsheet takes it as text.
std::string generation_csv(std::span<const Candidate* const> population) {
  size_t runs = 1;
  for (const Candidate* candidate : population)
    runs = std::max(runs, candidate->outcome->seconds.size());
  std::string text = "index\tschedule\torigin\tstatus\testimate";
  for (size_t run = 0; run < runs; ++run) text += fmt::format("\tt{}par", run);
  for (const Candidate* candidate : population) {
    const Outcome& outcome = *candidate->outcome;
    text += fmt::format("\n{}\t\"{}\"\t{}\t{}\t{:.0f}", candidate->index, schedule_text(*candidate),
                        candidate->genome.origin,
                        status_names.at(static_cast<size_t>(outcome.status)), candidate->estimate);
    for (size_t run = 0; run < runs; ++run) {
      const bool known = outcome.status == Outcome::Status::timed && run < outcome.seconds.size();
      text += known ? fmt::format("\t{}", outcome.seconds[run]) : "\t-";
    }
  }
  return text + "\n";
}

}  // namespace perfcast::loop
