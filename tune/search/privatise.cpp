#include "tune/search/privatise.h"

#include <fmt/format.h>

#include <algorithm>

namespace perfcast::loop {
namespace {

constexpr double most_elements = 1 << 23;

// Statements that pass a variable's values among themselves, and the loops within one iteration of
// which they do.
struct Web {
  Statements statements;
  unsigned first_loop = 0;
  unsigned end_loop = 0;
};

isl::map counters(const isl::set& domain, unsigned first, unsigned end) {
  isl_map* map = domain.space().universe_set().identity().release();
  map = isl_map_project_out(map, isl_dim_out, end, domain.tuple_dim() - end);
  return isl::manage(
      isl_map_reset_tuple_id(isl_map_project_out(map, isl_dim_out, 0, first), isl_dim_out));
}

bool stays_within(const Model& model, const Web& web, const isl::union_map& flow, unsigned loops) {
  isl::union_map iteration = isl::union_map::empty(model.isl.get());
  for (const unsigned s : web.statements) {
    if (model.space.depth(s) < loops) return false;
    iteration = iteration.unite(counters(model.statements[s].domain, 0, loops));
  }
  return flow.intersect_domain(model.domain(web.statements))
      .is_subset(iteration.apply_range(iteration.reverse()));
}

std::vector<Web> webs_of(const Model& model, size_t variable, const isl::union_map& flow) {
  const isl::union_map joined = flow.unite(flow.reverse());
  std::vector<Web> webs;
  for (unsigned s = 0; s < model.statements.size(); ++s) {
    if (std::ranges::count(model.nest.statements[s].accesses, variable,
                           &trace::NestAccess::variable) == 0)
      continue;
    const isl::union_set neighbours = joined.intersect_domain(model.statements[s].domain).range();
    Web own{{s}};
    std::erase_if(webs, [&](const Web& web) {
      if (neighbours.universe().is_disjoint(model.domain(web.statements))) return false;
      own.statements.insert(own.statements.end(), web.statements.begin(), web.statements.end());
      return true;
    });
    webs.push_back(own);
  }
  const isl::set elements = model.elements(variable, true, true).intersect_params(model.typical);
  for (Web& web : webs) {
    while (stays_within(model, web, flow, web.end_loop + 1)) ++web.end_loop;
    double size = 1;
    for (unsigned k = 0; k < elements.tuple_dim() && !elements.is_empty(); ++k)
      size *= elements.dim_max_val(k).sub(elements.dim_min_val(k)).num_si() + 1;
    const std::vector<double>& extents = model.space.shapes[web.statements[0]].extents;
    for (web.first_loop = web.end_loop; web.first_loop > 0; --web.first_loop) {
      size *= extents[web.first_loop - 1];
      if (size > most_elements) break;
    }
  }
  return webs;
}

void expand(const Model& model, size_t variable, const Web& web, trace::Nest& nest) {
  const trace::NestVariable& old = model.nest.variables[variable];
  const size_t index = nest.variables.size();
  const std::string id = fmt::format("V{}", index);
  const unsigned rank = old.rank + web.end_loop - web.first_loop;
  using Home = trace::NestVariable::Home;
  nest.variables.push_back(
      {.id = id,
       .name = trace::fresh_name(nest.names, trace::stem_of(old.name) + "private"),
       .type = old.type,
       .rank = rank,
       .home = rank == 0 ? Home::local : Home::heap,
       .floating = old.floating,
       .outlives = false});
  const isl::union_map last_writer = model.accesses(true, variable)
                                         .reverse()
                                         .apply_range(model.original)
                                         .lexmax()
                                         .apply_range(model.original.reverse());
  for (const unsigned s : web.statements) {
    const isl::map iteration = counters(model.statements[s].domain, web.first_loop, web.end_loop);
    const auto widened = [&](const std::string& text) {
      return base::isl_text(
          isl::manage(isl_map_flat_range_product(iteration.copy(),
                                                 isl::map(model.isl.get(), text).release()))
              .set_range_tuple(id));
    };
    for (size_t a = 0; a < nest.statements[s].accesses.size(); ++a) {
      trace::NestAccess& access = nest.statements[s].accesses[a];
      if (access.variable != variable) continue;
      const trace::NestAccess before = access;
      access.variable = index;
      access.index = widened(access.index);
      access.relation = widened(access.relation);
      const isl::union_set last =
          last_writer.reverse().intersect(model.statements[s].accesses[a].relation).domain();
      if (!old.outlives || !access.writes || last.is_empty()) continue;
      trace::NestStatement& copy = nest.epilogue.emplace_back(nest.statements[s]);
      copy.domain = base::isl_text(last.as_set().coalesce());
      copy.accesses = {before, access};
      copy.text = trace::hole_for(trace::Hole::access, 0) + " = " +
                  trace::hole_for(trace::Hole::access, 1) + ";";
    }
  }
}

bool has_plain_subscripts(const Model& model, size_t variable) {
  return std::ranges::all_of(model.statements, [&](const Model::Statement& statement) {
    for (size_t a = 0; a < statement.accesses.size(); ++a) {
      if (statement.source->accesses[a].variable == variable && !statement.accesses[a].subscripts)
        return false;
    }
    return true;
  });
}

}  // namespace

std::optional<trace::Nest> privatise(const Model& model) {
  trace::Nest nest = model.nest;
  for (size_t variable = 0; variable < model.nest.variables.size(); ++variable) {
    const isl::union_map writes = model.accesses(true, variable);
    if (writes.is_empty() || !has_plain_subscripts(model, variable)) continue;
    const isl::union_flow flow = data_flow(model.accesses(false, variable), writes, model.original);
    if (!flow.may_no_source().is_empty()) continue;
    const std::vector<Web> webs = webs_of(model, variable, flow.may_dependence());
    // Only an element that two iterations both write makes them wait for each other.
    const isl::union_map rivals = writes.apply_range(writes.reverse());
    if (std::ranges::none_of(webs, [&](const Web& web) {
          const isl::union_set own = model.domain(web.statements);
          return web.first_loop < web.end_loop &&
                 !stays_within(model, web, rivals.intersect_range(own), web.end_loop);
        }))
      continue;
    for (const Web& web : webs) expand(model, variable, web, nest);
  }
  if (nest.variables.size() == model.nest.variables.size()) return std::nullopt;
  return nest;
}

}  // namespace perfcast::loop
