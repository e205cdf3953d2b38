#include "tune/extract/jscop.h"

#include <fmt/ranges.h>

#include "base/error.h"
#include "base/json.h"
#include "tune/codegen/lower.h"

namespace perfcast::tune {

namespace {

using base::Json;

void add_parameters(const isl::space& space, Nest& nest) {
  for (int p = 0; p < isl_space_dim(space.get(), isl_dim_param); ++p) {
    const std::string id = isl_space_get_dim_name(space.get(), isl_dim_param, p);
    if (std::ranges::count(nest.parameters, id, &NestParameter::id) == 0)
      nest.parameters.push_back({id, id, id});
  }
}

NestStatement statement_of(const Json& json, Nest& nest, isl::ctx context) {
  NestStatement statement{
      .name = json.at("name"), .domain = json.at("domain"), .schedule = json.at("schedule")};
  const isl::set domain(context, statement.domain);
  const char* name = isl_set_get_tuple_name(domain.get());
  base::require(name != nullptr && name == statement.name &&
                    std::ranges::count(nest.statements, name, &NestStatement::name) == 0,
                "the statement {} is there twice, or its domain has another name", statement.name);
  base::require(domain.tuple_dim() <= max_depth && isl_set_is_bounded(domain.get()) == 1,
                "the domain of {} is unbounded, or has over {} loops", name, max_depth);
  add_parameters(domain.space(), nest);
  for (const Json& access : json.at("accesses")) {
    const std::string text = access.at("relation");
    const isl::map relation(context, text);
    add_parameters(relation.space(), nest);
    const std::string id = relation.range_tuple_id().name();
    auto variable = std::ranges::find(nest.variables, id, &NestVariable::id);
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

Json jscop_of(const Scop& scop) {
  Json json{{"name", fmt::format("{}:{}", scop.nest.function, scop.nest.first_line)},
            {"context", base::isl_text(scop.context)},
            {"arrays", Json::array()}};
  for (const NestVariable& variable : scop.nest.variables)
    json["arrays"].push_back(
        {{"name", variable.id}, {"type", variable.type}, {"source", variable.name}});
  for (const NestStatement& statement : scop.nest.statements) {
    Json accesses = Json::array();
    for (const NestAccess& access : statement.accesses) {
      if (access.reads) accesses.push_back({{"kind", "read"}, {"relation", access.relation}});
      if (access.writes) accesses.push_back({{"kind", "write"}, {"relation", access.relation}});
    }
    json["statements"].push_back(
        {{"name", statement.name}, {"domain", statement.domain}, {"accesses", accesses}});
  }
  return json;
}

}  // namespace

void with_json(const base::Path& file, const std::function<void(const Json&)>& use) {
  const std::string text = base::read_input(file, 64, "a JSCOP or a generation");
  try {
    use(base::parse_json(text));
  } catch (const Json::exception& error) {
    base::fail("{} is not a JSCOP file or a generation in UTF-8: {}", file.string(), error.what());
  } catch (const isl::exception& error) {
    base::fail("{}: isl cannot read a set or a map in it, or they do not fit together ({})",
               file.string(), error.what());
  } catch (const std::runtime_error& error) {
    base::fail("{}: {}", file.string(), error.what());
  }
}

Nest read_jscop(const base::Path& file, const base::IslContext& isl) {
  Nest nest;
  with_json(file, [&](const Json& json) {
    json.at("name").get_to(nest.function);
    const Json& statements = json.at("statements");
    base::require(!statements.empty() && statements.size() <= max_statements,
                  "it must have from 1 to {} statements", max_statements);
    for (const Json& statement : statements)
      nest.statements.push_back(statement_of(statement, nest, isl.get()));
    const Scop check(isl, nest, {});  // throws if the sets and maps do not fit together
  });
  return nest;
}

std::string jscop_text(const LoopPlan& plan, const Scop& scop, const std::string& input) {
  const isl::schedule schedule = lower(plan, scop);
  const isl::union_map times = schedule.map();
  Json json = input.empty() ? jscop_of(scop) : Json::parse(input);
  json["schedTree"] = base::isl_text(schedule);
  for (size_t s = 0; s < scop.statements.size(); ++s) {
    const isl::union_map own = times.intersect_domain(scop.statements[s].domain.space());
    json["statements"][s]["schedule"] =
        own.is_empty() ? scop.nest.statements[s].schedule : base::isl_text(own.as_map());
  }
  return base::to_text(json, 2) + "\n";
}

}  // namespace perfcast::tune
