#include "tune/codegen/code.h"

#include <fmt/ranges.h>

#include "tune/codegen/loop_writer.h"
#include "tune/codegen/lower.h"

namespace perfcast::tune {
namespace {

using Storage = NestVariable::Storage;
using Conditions = std::vector<std::string>;

// The first and the last value of one subscript.
std::pair<Linear, Linear> range_of(const isl::set& elements, int subscript, const CWriter& out) {
  return {out.value(isl::manage(isl_set_dim_min(elements.copy(), subscript))),
          out.value(isl::manage(isl_set_dim_max(elements.copy(), subscript)))};
}

// Declares the addresses at which the accessed rows begin and end, for the alias check.
std::pair<std::string, std::string> declare_bounds(size_t index, const Scop& scop, CWriter& out) {
  const NestVariable& variable = scop.nest.variables[index];
  auto [first, end] = variable.rank == 0 ? std::pair(Linear(), Linear())
                                         : range_of(scop.elements(index, true, true), 0, out);
  end = end + Linear(1);
  const auto address = [&](const Linear& row) {
    if (row.value() == 0) return "(unsigned long)" + variable.address;
    std::string offset = row.operand();
    for (const std::string& extent : variable.extents) offset += " * " + extent;
    return fmt::format("(unsigned long)({} + {})", variable.address, offset);
  };
  const std::string stem = prefix_for(variable.name + variable.member);
  const std::pair names{out.fresh(stem + "begin"), out.fresh(stem + "end")};
  out.line(fmt::format("const unsigned long {} = {}, {} = {};", names.first,
                       out.null_checked(address(first)), names.second,
                       out.null_checked(address(end))));
  return names;
}

Conditions conditions_of(const Scop& scop, CWriter& out) {
  Conditions conditions = scop.nest.non_null;
  conditions.insert(conditions.end(), scop.nest.checks.begin(), scop.nest.checks.end());
  const isl::set any = scop.context.space().universe_set();
  if (!any.is_subset(scop.context))
    conditions.push_back(
        "(" + out.condition(isl::ast_build::from_context(any).expr_from(scop.context)) + ")");
  const std::vector<NestVariable>& variables = scop.nest.variables;
  std::vector<size_t> reachable;
  std::set<size_t> written;
  for (size_t v = 0; v < variables.size(); ++v) {
    if (variables[v].address.empty()) continue;
    if (variables[v].rank == 0 || !scop.elements(v, true, true).is_null()) reachable.push_back(v);
    if (!scop.accesses(true, v).is_empty()) written.insert(v);
  }
  std::map<size_t, std::pair<std::string, std::string>> bounds;
  for (const size_t a : reachable) {
    for (const size_t b : reachable) {
      if (a >= b || (!written.contains(a) && !written.contains(b)) ||
          (!variables[a].may_alias && !variables[b].may_alias) ||
          variables[a].name == variables[b].name)
        continue;
      for (const size_t v : {a, b}) {
        if (!bounds.contains(v)) bounds[v] = declare_bounds(v, scop, out);
      }
      conditions.push_back(fmt::format("({} <= {} || {} <= {})", bounds[a].second, bounds[b].first,
                                       bounds[b].second, bounds[a].first));
    }
  }
  return conditions;
}

// Returns the names of those that are allocated on the heap.
std::vector<std::string> declare_variables(const Scop& scop, CWriter& out) {
  std::vector<std::string> allocated;
  for (size_t v = 0; v < scop.nest.variables.size(); ++v) {
    const NestVariable& variable = scop.nest.variables[v];
    const isl::set elements =
        variable.storage == Storage::outside ? isl::set() : scop.elements(v, true, true);
    if (elements.is_null()) continue;
    if (variable.storage == Storage::local) {
      out.line(fmt::format("{} {} = 0;", variable.type, variable.name));
      continue;
    }
    CWriter::Box& box = out.boxes[v];
    std::string size = fmt::format("sizeof({})", variable.type);
    for (unsigned k = 0; k < variable.rank; ++k) {
      const auto [first, last] = range_of(elements, k, out);
      const std::string extent = (last - first + Linear(1)).operand();
      box.origins.push_back(first);
      if (k > 0) box.extents.push_back(extent);
      size += " * (unsigned long)" + extent;
    }
    out.line(fmt::format("{0} *const {1} = ({0} *)__builtin_malloc({2});", variable.type,
                         variable.name, size));
    allocated.push_back(variable.name);
  }
  return allocated;
}

std::string scanning_code(const Scop& scop, bool writes, const char* format) {
  CWriter out(scop);
  for (size_t v = 0; v < scop.nest.variables.size(); ++v) {
    const NestVariable& variable = scop.nest.variables[v];
    if (variable.storage != Storage::outside || (writes ? !variable.live_out : variable.constant))
      continue;
    // Integers may be sizes or divisors, so they keep the program's values unless they are arrays.
    if (!writes && !variable.floating && variable.rank == 0) continue;
    const isl::set elements = scop.elements(v, !writes, writes);
    if (elements.is_null()) continue;
    write_scan(elements, out, [&](const std::vector<Linear>& subscripts) {
      return fmt::format(fmt::runtime(format), out.element(v, subscripts), variable.type,
                         variable.floating ? 1 : 0);
    });
  }
  return out.block();
}

}  // namespace

std::string tuned_code(const LoopPlan& plan, const Scop& scop, const Scop& plain,
                       const std::string& original) {
  CWriter out(scop);
  out.line("/* Rescheduled by perfcast tune. The loops of each statement, from the outermost:");
  for (const std::string& line : describe(plan, scop)) out.line("     " + line);
  out.line("   i/32 counts tiles of 32, and i x4 is unrolled 4 times into the innermost loop. */");
  Conditions conditions = conditions_of(plain, out);
  const std::vector<std::string> allocated = declare_variables(scop, out);
  conditions.insert(conditions.end(), allocated.begin(), allocated.end());
  if (!conditions.empty()) out.open(fmt::format("if ({})", fmt::join(conditions, " &&\n    ")));
  write_plan(plan, out);
  for (const Scop::Statement& copy : scop.epilogue) {
    write_scan(copy.domain, out, [&](const std::vector<Linear>& counters) {
      return out.statement({&copy, counters});
    });
  }
  if (conditions.empty()) {
    for (const std::string& counter : scop.nest.outer_counters) out.line("(void)" + counter + ";");
  } else {
    out.open_else();
    out.verbatim(original);
    out.close();
  }
  for (const std::string& name : allocated) out.line("__builtin_free(" + name + ");");
  return out.block();
}

std::string record_sizes_code(const Scop& scop) {
  CWriter out(scop);
  Conditions conditions = conditions_of(scop, out);
  conditions.emplace_back("1");
  for (const NestParameter& parameter : scop.nest.parameters)
    out.line("perfcast_tune_note(" + parameter.name + ");");
  out.line(fmt::format("perfcast_tune_note({});", fmt::join(conditions, " && ")));
  return out.block();
}

std::string perturb_inputs_code(const Scop& scop) {
  return scanning_code(scop, false, "{0} = ({1})perfcast_tune_shake({0}, {2});");
}

std::string hash_outputs_code(const Scop& scop) {
  return scanning_code(scop, true, "perfcast_tune_mix({0});");
}

}  // namespace perfcast::tune
