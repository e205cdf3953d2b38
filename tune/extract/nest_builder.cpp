#include "tune/extract/nest_builder.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "tune/extract/nest_statement.h"
#include "tune/extract/normalise.h"

namespace perfcast::tune {

using namespace clang;
using namespace rewriter;

namespace {

bool declares_real(const Stmt* statement) {
  const auto* declarations = dyn_cast<DeclStmt>(statement);
  return declarations && std::ranges::any_of(declarations->decls(), [](const Decl* one) {
           return isa<VarDecl>(one) && llvm::cast<VarDecl>(one)->getType()->isRealFloatingType();
         });
}

class Builder {
 public:
  // `plain` is the normalised form of `region`.
  Builder(Region region, const ClosedForms& plain, const FunctionDecl& function, NestScope scope,
          const Liveness& liveness)
      : scope_(std::move(scope)),
        region_(region),
        plain_(plain),
        function_(function),
        liveness_(liveness) {}

  Nest build() {
    scope_.nest.replaced.insert(plain_.unused.begin(), plain_.unused.end());
    for (const Expr* condition : plain_.assumed)
      scope_.exclude(scope_.condition(*condition, scope_.universe).complement());
    for (const Stmt* statement : plain_.body) walk(*statement, scope_.universe);
    if (found_.empty()) throw NotAffine{region_[0]->getBeginLoc(), "it has no statement that runs"};
    check_uses_outside(*function_.getBody());
    for (const auto& [declaration, index] : scope_.variable_of_name) {
      NestVariable& variable = scope_.nest.variables[index];
      if (variable.storage != NestVariable::Storage::outside) continue;
      if (variable.address.empty() && is_local(declaration) &&
          liveness_.is_addressed(*declaration) && !variable.constant)
        variable.address = "&" + variable.name;
      if (variable.address.empty() && is_local(declaration) &&
          !liveness_.is_read_after(*declaration))
        variable.live_out = false;
    }
    unify_extents();
    for (const FoundStatement& found : found_) scope_.nest.statements.push_back(finish(found));
    scope_.nest.assumed = base::isl_text(scope_.excluded.complement().coalesce());
    return scope_.nest;
  }

 private:
  bool is_local(const ValueDecl* declaration) const {
    return llvm::cast<VarDecl>(declaration)->hasLocalStorage() &&
           !declaration->getType()->isReferenceType();
  }

  void add(FoundStatement found, const Stmt& place) {
    if (found_.size() == max_statements)
      throw NotAffine{place.getBeginLoc(), "the nest has over 200 statements; mark a part of it"};
    found.statement.name = fmt::format("S{}", found_.size());
    std::vector<std::string> counters;
    for (size_t i = 0; i < scope_.counters.size(); ++i) counters.push_back(fmt::format("i{}", i));
    std::vector<std::string> time = time_;
    time.push_back(std::to_string(position_++));
    found.statement.schedule = fmt::format("{{ {}[{}] -> [{}] }}", found.statement.name,
                                           fmt::join(counters, ", "), fmt::join(time, ", "));
    if (!found.domain.is_empty()) found_.push_back(std::move(found));
  }

  void walk(const Stmt& statement, const isl::set& domain) {
    if (isa<NullStmt>(statement)) return;
    if (const auto* loop = dyn_cast<ForStmt>(&statement)) return walk_loop(*loop, domain);
    // A block without loops that declares temporaries stays one statement, so they stay local.
    if (const auto* block = dyn_cast<CompoundStmt>(&statement);
        block != nullptr &&
        (has_loop(block) || !std::ranges::any_of(block->body(), declares_real))) {
      for (const Stmt* part : block->body()) walk(*part, domain);
      return;
    }
    if (const auto* declarations = dyn_cast<DeclStmt>(&statement)) {
      for (const Decl* one : declarations->decls()) {
        const VarDecl& variable = checked_variable(*one, statement, scope_);
        if (variable.hasInit()) add(read_initialiser(variable, domain, scope_), statement);
      }
      return;
    }
    if (const auto* choice = dyn_cast<IfStmt>(&statement);
        choice != nullptr && !choice->hasInitStorage() && !choice->hasVarStorage()) {
      const std::optional<isl::set> holds =
          has_loop(choice) ? scope_.condition(*choice->getCond(), domain)
                           : scope_.affine_condition(*choice->getCond(), domain);
      if (holds) {
        walk(*choice->getThen(), domain.intersect(*holds).coalesce());
        if (choice->getElse()) walk(*choice->getElse(), domain.subtract(*holds).coalesce());
        return;
      }
    }
    add(read_statement(statement, domain, scope_), statement);
  }

  int64_t step_of(const ForStmt& loop, const isl::pw_aff& counter) {
    const Expr* step = loop.getInc() != nullptr ? loop.getInc()->IgnoreParens() : nullptr;
    const Expr* target = step != nullptr ? target_of(*step) : nullptr;
    if (target == nullptr || named_by(*target) != scope_.counters.back())
      scope_.refuse(loop, "the loop does not increment the counter that it initialises");
    if (const auto* unary = dyn_cast<UnaryOperator>(step)) return unary->isIncrementOp() ? 1 : -1;
    const auto& binary = llvm::cast<BinaryOperator>(*step);
    const BinaryOperatorKind kind = binary.getOpcode();
    const isl::set nowhere = scope_.universe.complement();
    isl::pw_aff change = scope_.factor(*binary.getRHS(), nowhere);
    if (kind == BO_Assign) change = change.sub(counter);
    const bool constant = (kind == BO_Assign || kind == BO_AddAssign || kind == BO_SubAssign) &&
                          change.isa_aff() && change.as_aff().is_cst();
    const int64_t amount = constant ? change.as_aff().constant_val().num_si() : 0;
    if (amount == 0) scope_.refuse(*step, "is not a step by a constant");
    return kind == BO_SubAssign ? -amount : amount;
  }

  void walk_loop(const ForStmt& loop, const isl::set& outer) {
    const auto [counter, start] = start_of(loop);
    if (counter == nullptr || start == nullptr || loop.getCond() == nullptr ||
        loop.getConditionVariable() != nullptr)
      scope_.refuse(loop, "the loop does not have the form `for (i = first; condition; step)`");
    const QualType type = counter->getType();
    if (!type->isIntegerType() || type->isBooleanType() || type.isVolatileQualified())
      scope_.refuse(loop, "the loop's counter is not an integer");
    if (std::ranges::count(scope_.counters, counter) != 0)
      scope_.refuse(loop, "the loop has the same counter as one around it");
    if (scope_.counters.size() == max_depth) scope_.refuse(loop, "the nest is over 8 loops deep");
    if (!is_local(counter)) {
      scope_.refuse(loop, fmt::format("the counter `{}` is not a local variable; declare it in the "
                                      "loop",
                                      counter->getNameAsString()));
    }
    if (!scope_.declared.contains(counter)) {
      scope_.nest.replaced.insert(counter->getNameAsString());
      if (liveness_.is_read_after(*counter) || liveness_.is_addressed(*counter)) {
        scope_.refuse(
            loop, fmt::format(
                      "the counter `{}` is used after the nest; give the nest a counter of its own",
                      counter->getNameAsString()));
      }
    }

    const isl::pw_aff first = scope_.value(*start, outer);
    const std::string id = fmt::format("i{}", scope_.counters.size());
    const isl::pw_aff value = scope_.symbol(id);
    scope_.counters.push_back(counter);
    const int64_t step = step_of(loop, value);
    const isl::pw_aff way = step > 0 ? value.sub(first) : first.sub(value);
    const isl::set steps = outer.intersect(way.ge_set(scope_.number(0)))
                               .intersect(way.mod(std::abs(step)).eq_set(scope_.number(0)));

    // The counter's values that are in `relation` to some `earlier` value from the set.
    const isl::pw_aff earlier = scope_.symbol("earlier");
    const auto following = [&](const isl::set& set, const isl::set& relation) {
      return set.intersect(value.eq_set(earlier))
          .project_out_param(id)
          .intersect(relation)
          .project_out_param("earlier");
    };
    const isl::set stops = steps.subtract(scope_.condition(*loop.getCond(), outer.subtract(outer)));
    const isl::set domain =
        steps.subtract(following(stops, step > 0 ? value.ge_set(earlier) : value.le_set(earlier)))
            .coalesce();
    const isl::set endless = outer.subtract(stops.project_out_param(id));
    if (!outer.is_empty() && endless.is_equal(outer)) scope_.refuse(loop, "the loop never ends");
    scope_.exclude(endless);
    const isl::set bounded = domain.subtract(endless).coalesce();
    const isl::set tested = following(bounded, value.eq_set(earlier.add(scope_.number(step))))
                                .unite(outer.intersect(value.eq_set(first)));
    scope_.condition(*loop.getCond(), tested);
    if (type->isUnsignedIntegerType() && step < 0)
      scope_.exclude(tested.intersect(value.lt_set(scope_.number(0))));
    if (const unsigned bits = scope_.ast.getIntWidth(type); bits < 32) {
      const int64_t end = int64_t{1} << (type->isUnsignedIntegerType() ? bits : bits - 1);
      scope_.exclude(tested.intersect(
          value.ge_set(scope_.number(end)).unite(value.lt_set(scope_.number(-end)))));
    }

    const int position = std::exchange(position_, 0);
    time_.insert(time_.end(), {std::to_string(position), (step > 0 ? "" : "-") + id});
    walk(*loop.getBody(), bounded);
    time_.resize(time_.size() - 2);
    position_ = position + 1;
    scope_.counters.pop_back();
  }

  // The generated code drops the nest's declarations, so no other code may use them.
  void check_uses_outside(const Stmt& part) const {
    if (std::ranges::count(region_, &part) != 0) return;
    for (const Stmt* own : region_) {
      const auto* declarations = dyn_cast<DeclStmt>(own);
      if (declarations != nullptr && llvm::is_contained(declarations->decls(), named_by(part)))
        scope_.refuse(part, "is declared inside the nest and used after it; declare it before");
    }
    for (const Stmt* child : part.children()) {
      if (child != nullptr) check_uses_outside(*child);
    }
  }

  // Gives all accesses of a linearised array the same subscripts.
  void unify_extents() {
    std::map<size_t, std::vector<Polynomial>> indices;
    for (const FoundStatement& statement : found_) {
      for (const ScopedAccess& found : statement.accesses) {
        if (found.flat_index) indices[found.access.variable].push_back(*found.flat_index);
      }
    }
    for (FoundStatement& statement : found_) {
      scope_.counters.resize(statement.statement.counters.size());
      for (ScopedAccess& found : statement.accesses) {
        if (!found.flat_index) continue;
        NestVariable& variable = scope_.nest.variables[found.access.variable];
        const auto strides = NestScope::strides_of(indices.at(found.access.variable));
        if (!strides) {
          throw NotAffine{found.place, fmt::format("`{}` is indexed with rows of unrelated lengths",
                                                   variable.name)};
        }
        found.subscripts = scope_.delinearise(*found.flat_index, *strides, found.where);
        variable.rank = strides->size();
        variable.extents.clear();
        for (const size_t extent : scope_.extents_of(*strides))
          variable.extents.push_back(scope_.nest.parameters[extent].name);
      }
    }
  }

  // Turns the counters, and o0, o1, ..., from parameters into a map's dimensions.
  isl::map relation(const isl::set& set, const NestStatement& statement, const std::string& target,
                    size_t rank) const {
    std::vector<std::string> ids;
    for (size_t i = 0; i < statement.counters.size(); ++i) ids.push_back(fmt::format("i{}", i));
    for (size_t i = 0; i < rank; ++i) ids.push_back(fmt::format("o{}", i));
    for (const NestParameter& parameter : scope_.nest.parameters) ids.push_back(parameter.id);
    const isl::set order(set.ctx(), fmt::format("[{}] -> {{ : }}", fmt::join(ids, ", ")));
    isl_map* map = isl_map_from_range(
        isl_set_from_params(isl_set_align_params(set.copy(), order.space().release())));
    map = isl_map_move_dims(map, isl_dim_in, 0, isl_dim_param, 0, statement.counters.size());
    map = isl_map_move_dims(map, isl_dim_out, 0, isl_dim_param, 0, rank);
    return isl::manage(map).set_domain_tuple(statement.name).set_range_tuple(target).coalesce();
  }

  NestStatement finish(const FoundStatement& found) const {
    NestStatement statement = found.statement;
    statement.domain = base::isl_text(relation(found.domain, statement, "none", 0).domain());
    for (const ScopedAccess& one : found.accesses) {
      const std::vector<isl::pw_aff>& parts = one.subscripts;
      isl::set element = scope_.universe;
      for (size_t i = 0; i < parts.size(); ++i)
        element = element.intersect(scope_.symbol(fmt::format("o{}", i)).eq_set(parts[i]));
      const std::string& id = scope_.nest.variables[one.access.variable].id;
      NestAccess& access = statement.accesses.emplace_back(one.access);
      access.index = base::isl_text(relation(element, statement, id, parts.size()));
      access.relation =
          base::isl_text(relation(element.intersect(one.where), statement, id, parts.size()));
    }
    return statement;
  }

  NestScope scope_;
  Region region_;
  const ClosedForms& plain_;
  const FunctionDecl& function_;
  const Liveness& liveness_;
  std::vector<FoundStatement> found_;
  std::vector<std::string> time_;
  int position_ = 0;
};

}  // namespace

Nest build_nest(Region region, const FunctionDecl& function, isl::ctx context,
                const std::set<std::string>& names) {
  ASTContext& ast = function.getASTContext();
  const Liveness liveness(region, function);
  Nest nest{.names = names};
  const ClosedForms plain = substitute_closed_forms(
      inline_calls(simplify_loops(region, liveness, ast), function, nest), liveness, ast);
  return Builder(region, plain, function, {ast, context, plain.body, nest}, liveness).build();
}

}  // namespace perfcast::tune
