#include "tune/search/scop.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "base/hash.h"

namespace perfcast::tune {
namespace {

std::vector<unsigned> depths_of(isl::ctx context, const Nest& nest) {
  std::vector<unsigned> depths;
  for (const NestStatement& statement : nest.statements)
    depths.push_back(isl::set(context, statement.domain).tuple_dim());
  return depths;
}

int64_t integer(isl_val* value) {
  const isl::val owned = isl::manage(value);
  if (owned.abs().gt(int64_t{1} << 40)) throw TooComplex("a coefficient is too large");
  return owned.num_si();
}

}  // namespace

isl::union_flow data_flow(const isl::union_map& reads, const isl::union_map& writes,
                          const isl::union_map& schedule) {
  return isl::union_access_info(reads)
      .set_must_source(writes)
      .set_schedule_map(schedule)
      .compute_flow();
}

Scop::Scop(const base::IslContext& isl, Nest source, Sizes measured)
    : isl(isl),
      nest(std::move(source)),
      sizes(std::move(measured)),
      space(depths_of(isl.get(), nest), nest.parameters.size()) {
  std::vector<std::string> ids;
  std::string large = "true";
  for (size_t p = 0; p < nest.parameters.size(); ++p) {
    ids.push_back(nest.parameters[p].id);
    // Code for tiny sizes is mostly special cases, and the original serves as well there.
    if (!sizes.least.empty() && sizes.least[p] >= 4) large += fmt::format(" and {} >= 4", ids[p]);
  }
  parameters_ = fmt::format("[{}] -> ", fmt::join(ids, ", "));
  context = isl::set(isl.get(), parameters_ + "{ : " + large + " }")
                .intersect(isl::set(isl.get(), nest.assumed))
                .coalesce();
  typical = at(sizes.typical);
  space.vector_bytes = sizes.vector_bytes;
  std::vector<std::string> schedules;
  for (const NestStatement& statement : nest.statements) {
    statements.push_back(read(statement));
    schedules.push_back(statement.schedule);
  }
  for (const NestStatement& statement : nest.epilogue) epilogue.push_back(read(statement));
  original = read_schedule(schedules);
}

isl::set Scop::at(const Vector& values) const {
  std::string equal = "true";
  for (size_t p = 0; p < values.size(); ++p)
    equal += fmt::format(" and {} = {}", nest.parameters[p].id, values[p]);
  return isl::set(isl.get(), parameters_ + "{ : " + equal + " }");
}

Scop::Statement Scop::read(const NestStatement& source) const {
  const isl::set domain(isl.get(), source.domain);
  Statement statement{&source,
                      isl::manage(isl_set_align_params(domain.gist_params(context).release(),
                                                       typical.space().release()))};
  for (const NestAccess& access : source.accesses) {
    std::optional<std::vector<Vector>> subscripts(std::in_place);
    for (const auto& subscript : affine_outputs(isl::map(isl.get(), access.index))) {
      if (!subscript) subscripts.reset();
      if (subscripts) subscripts->push_back(*subscript);
    }
    statement.accesses.push_back(
        {isl::map(isl.get(), access.relation).intersect_domain(statement.domain), subscripts});
  }
  return statement;
}

isl::union_map Scop::read_schedule(const std::vector<std::string>& maps) const {
  std::vector<isl::map> parsed;
  unsigned longest = 0;
  for (const std::string& text : maps) {
    parsed.emplace_back(isl.get(), text);
    longest = std::max(longest, parsed.back().range_tuple_dim());
  }
  isl::union_map schedule = isl::union_map::empty(isl.get());
  for (const isl::map& map : parsed) {
    isl_map* padded = isl_map_add_dims(isl_map_reset_tuple_id(map.copy(), isl_dim_out), isl_dim_out,
                                       longest - map.range_tuple_dim());
    for (unsigned i = map.range_tuple_dim(); i < longest; ++i)
      padded = isl_map_fix_si(padded, isl_dim_out, i, 0);
    schedule = schedule.unite(isl::manage(padded));
  }
  return schedule;
}

std::vector<std::optional<Vector>> Scop::affine_outputs(const isl::map& map) const {
  std::vector<std::optional<Vector>> outputs(map.range_tuple_dim());
  const isl::map aligned = isl::manage(isl_map_align_params(map.copy(), typical.space().release()));
  if (!aligned.is_single_valued()) return outputs;
  const isl::pw_multi_aff function = aligned.as_pw_multi_aff();
  for (size_t i = 0; i < outputs.size(); ++i) {
    const isl::pw_multi_aff one = function.at(i).coalesce();
    if (one.n_piece() != 1) continue;
    one.foreach_piece([&](const isl::set&, const isl::multi_aff& piece) {
      const isl::aff value = piece.at(0);
      isl_aff* raw = value.get();
      if (integer(isl_aff_get_denominator_val(raw)) != 1) return;
      for (int k = 0; k < isl_aff_dim(raw, isl_dim_div); ++k) {
        if (integer(isl_aff_get_coefficient_val(raw, isl_dim_div, k)) != 0) return;
      }
      Vector& terms = outputs[i].emplace();
      for (unsigned k = 0; k < map.domain_tuple_dim(); ++k)
        terms.push_back(integer(isl_aff_get_coefficient_val(raw, isl_dim_in, k)));
      for (unsigned p = 0; p < space.parameters(); ++p)
        terms.push_back(integer(isl_aff_get_coefficient_val(raw, isl_dim_param, p)));
      terms.push_back(integer(isl_aff_get_constant_val(raw)));
    });
  }
  return outputs;
}

std::vector<Vector> Scop::rows_of(const isl::union_map& schedule) const {
  std::vector<Vector> rows;
  for (unsigned s = 0; s < statements.size(); ++s) {
    const isl::union_map own = schedule.intersect_domain(statements[s].domain.space());
    if (own.is_empty()) continue;
    const auto outputs = affine_outputs(own.as_map());
    rows.resize(std::max(rows.size(), outputs.size()), Vector(space.columns()));
    size_t r = 0;
    for (const auto& terms : outputs) {
      if (!terms) continue;
      const int64_t* next = terms->data();
      for (unsigned k = 0; k < space.depth(s); ++k) rows[r][space.counter(s, k)] = *next++;
      for (unsigned p = 0; p < space.parameters(); ++p) rows[r][space.parameter(s, p)] = *next++;
      rows[r++][space.constant(s)] = *next;
    }
  }
  return rows;
}

isl::union_pw_aff Scop::function(const Vector& row, const Statements& chosen,
                                 const std::string& wrap) const {
  std::vector<std::string> pieces;
  for (const unsigned s : chosen) {
    std::vector<std::string> counters;
    std::string value = std::to_string(row[space.constant(s)]);
    const auto add = [&](int64_t factor, const std::string& name) {
      if (factor != 0)
        value += fmt::format(" {} {}*{}", factor < 0 ? '-' : '+', std::abs(factor), name);
    };
    for (unsigned k = 0; k < space.depth(s); ++k)
      add(row[space.counter(s, k)], counters.emplace_back(fmt::format("i{}", k)));
    for (unsigned p = 0; p < space.parameters(); ++p)
      add(row[space.parameter(s, p)], nest.parameters[p].id);
    pieces.push_back(fmt::format("{}[{}] -> [({})]", nest.statements[s].name,
                                 fmt::join(counters, ", "),
                                 fmt::format(fmt::runtime(wrap), value)));
  }
  return isl::union_pw_aff(isl.get(),
                           fmt::format("{}{{ {} }}", parameters_, fmt::join(pieces, "; ")));
}

isl::union_map Scop::schedule_of(const std::vector<Vector>& rows) const {
  const Statements all = space.all_statements();
  isl::multi_union_pw_aff time = function(rows.empty() ? Vector(space.columns()) : rows[0], all);
  for (size_t r = 1; r < rows.size(); ++r) time = time.flat_range_product(function(rows[r], all));
  return isl::union_map::from(time);
}

isl::union_set Scop::domain(const Statements& chosen) const {
  isl::union_set all = isl::union_set::empty(isl.get());
  for (const unsigned s : chosen) all = all.unite(statements[s].domain);
  return all;
}

isl::union_map Scop::accesses(bool writes, std::optional<size_t> variable) const {
  isl::union_map all = isl::union_map::empty(isl.get());
  for (const Statement& statement : statements) {
    for (size_t a = 0; a < statement.accesses.size(); ++a) {
      const NestAccess& access = statement.source->accesses[a];
      if ((writes ? access.writes : access.reads) &&
          variable.value_or(access.variable) == access.variable)
        all = all.unite(statement.accesses[a].relation);
    }
  }
  return all.intersect_params(context).coalesce();
}

// Null if there are none.
isl::set Scop::elements(size_t variable, bool reads, bool writes) const {
  isl::union_set all = isl::union_set::empty(isl.get());
  if (reads) all = all.unite(accesses(false, variable).range());
  if (writes) all = all.unite(accesses(true, variable).range());
  return all.is_empty() ? isl::set() : all.as_set().coalesce();
}

// Coefficients of the set's dimensions, the parameters and 1. Constraints with a division are
// dropped, as are the limits of integer types.
std::vector<Vector> Scop::constraints_of(isl::basic_set set) const {
  set = isl::manage(isl_basic_set_remove_redundancies(isl_basic_set_remove_divs(
      isl_basic_set_align_params(set.release(), typical.space().release()))));
  std::vector<Vector> constraints;
  for (const bool equalities : {true, false}) {
    const std::unique_ptr<isl_mat, decltype(&isl_mat_free)> matrix(
        (equalities ? isl_basic_set_equalities_matrix : isl_basic_set_inequalities_matrix)(
            set.get(), isl_dim_set, isl_dim_param, isl_dim_cst, isl_dim_div),
        isl_mat_free);
    if (!matrix) throw TooComplex("isl exceeded its limit on work");
    for (int r = 0; r < isl_mat_rows(matrix.get()); ++r) {
      Vector row;
      for (int c = 0; c < isl_mat_cols(matrix.get()); ++c) {
        const isl::val entry = isl::manage(isl_mat_get_element_val(matrix.get(), r, c));
        if (entry.abs().lt(int64_t{1} << 30)) row.push_back(entry.num_si());
      }
      if (std::ssize(row) < isl_mat_cols(matrix.get())) continue;
      constraints.push_back(row);
      if (equalities) constraints.push_back(negated(row));
    }
  }
  return constraints;
}

// Splits the pairs by the original row that carries them, so the sampler can fall back on that row.
void Scop::add_dependences(const isl::map& pairs) {
  const auto index = [&](const isl::id& id) -> unsigned {
    return std::ranges::find(nest.statements, id.name(), &NestStatement::name) -
           nest.statements.begin();
  };
  const unsigned source = index(pairs.domain_tuple_id());
  const unsigned target = index(pairs.range_tuple_id());
  pairs.wrap().foreach_basic_set([&](const isl::basic_set& piece) {
    std::vector<Vector> constraints = constraints_of(piece);
    for (const Vector& row : space.original) {
      Vector distance = space.counters_of(negated(row), source);
      std::ranges::copy(space.counters_of(row, target), std::back_inserter(distance));
      for (unsigned p = 0; p < space.parameters(); ++p)
        distance.push_back(row[space.parameter(target, p)] - row[space.parameter(source, p)]);
      distance.push_back(row[space.constant(target)] - row[space.constant(source)]);
      --constraints.emplace_back(distance).back();
      const Dependence carried = space.polyhedron(source, target, constraints);
      if (std::ranges::any_of(carried.generators, [](const Vector& g) { return g.back() > 0; }))
        space.dependences.push_back(carried);
      constraints.back() = distance;
      constraints.insert(constraints.begin(), negated(distance));
    }
  });
}

// Estimates the number of instances by Monte Carlo sampling of their bounding box.
StatementWork Scop::work_of(unsigned s) const {
  const NestStatement& source = nest.statements[s];
  const unsigned depth = space.depth(s);
  StatementWork work{.extents = std::vector<double>(depth, 1),
                     .operations = std::max(source.operations, 1U),
                     .calls = source.calls,
                     .lanewise = source.lanewise,
                     .bytes = 4};
  for (size_t a = 0; a < source.accesses.size(); ++a) {
    StatementWork::Access access{source.accesses[a].variable, source.accesses[a].writes};
    for (const Vector& terms :
         statements[s].accesses[a].subscripts.value_or(std::vector<Vector>{Vector(depth, 2)})) {
      access.strides.emplace_back(terms.begin(), terms.begin() + depth);
      access.has_offset.push_back(std::any_of(terms.begin() + depth, terms.end(), std::identity()));
    }
    work.bytes = std::max(work.bytes, nest.variables[access.variable].bytes);
    work.accesses.push_back(access);
  }
  const isl::set instances = statements[s].domain.intersect_params(typical);
  if (instances.is_empty()) return work;
  Vector lowest;
  work.instances = 1;
  for (unsigned k = 0; k < depth; ++k) {
    lowest.push_back(integer(instances.dim_min_val(k).release()));
    work.extents[k] = integer(instances.dim_max_val(k).release()) - lowest[k] + 1;
    work.instances *= work.extents[k];
  }
  Vector point = lowest;
  point.insert(point.end(), sizes.typical.begin(), sizes.typical.end());
  point.push_back(1);
  base::Random random(1);
  constexpr int samples = 2000;
  int hits = 1;
  for (int i = 1; i < samples; ++i) {
    for (unsigned k = 0; k < depth; ++k)
      point[k] = lowest[k] + random.next() % static_cast<uint64_t>(work.extents[k]);
    hits += std::ranges::all_of(space.domains[s], [&](auto& one) { return dot(one, point) >= 0; });
  }
  work.instances *= static_cast<double>(hits) / samples;
  return work;
}

void Scop::analyse() {
  const isl::union_map reads = accesses(false);
  const isl::union_map writes = accesses(true);
  const isl::union_map overwritten = isl::union_access_info(writes)
                                         .set_must_source(writes)
                                         .set_may_source(reads)
                                         .set_schedule_map(original)
                                         .compute_flow()
                                         .may_dependence();
  dependences = data_flow(reads, writes, original).may_dependence().unite(overwritten).coalesce();
  space.original = rows_of(original);
  const isl::union_map affine = schedule_of(space.original);
  base::require(dependences.is_subset(
                    isl::manage(isl_union_map_lex_lt_union_map(affine.copy(), affine.copy()))),
                "the original schedule has a division or cases, and tune needs an affine one");
  std::map<std::string, isl::map> ordered;  // isl's own order of them depends on addresses
  dependences.foreach_map([&](const isl::map& pairs) {
    ordered.emplace(pairs.domain_tuple_id().name() + " " + pairs.range_tuple_id().name(), pairs);
  });
  for (const auto& [names, pairs] : ordered) add_dependences(pairs);
  for (const Statement& statement : statements) {
    space.domains.push_back(constraints_of(
        isl::manage(isl_set_simple_hull(statement.domain.intersect_params(context).release()))));
  }
  for (unsigned s = 0; s < statements.size(); ++s) space.work.push_back(work_of(s));
}

}  // namespace perfcast::tune
