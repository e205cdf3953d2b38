#include "tune/extract/liveness.h"

#include <clang/Basic/SourceManager.h>

namespace perfcast::tune {

using namespace clang;
using namespace rewriter;

namespace {

std::vector<const Stmt*> statements_of(const CFGBlock& block) {
  std::vector<const Stmt*> statements;
  for (const CFGElement& element : block) {
    if (const auto statement = element.getAs<CFGStmt>()) statements.push_back(statement->getStmt());
  }
  return statements;
}

const Expr* assigned_by(const Stmt& statement) {
  const auto* binary = dyn_cast<BinaryOperator>(&statement);
  return binary && binary->getOpcode() == BO_Assign ? binary->getLHS()->IgnoreParens() : nullptr;
}

const Decl* defined_by(const Stmt& statement) {
  if (const auto* declaration = dyn_cast<DeclStmt>(&statement)) return *declaration->decl_begin();
  return assigned_by(statement) != nullptr ? named_by(*assigned_by(statement)) : nullptr;
}

}  // namespace

Liveness::Liveness(Region region, const FunctionDecl& function)
    : sources_(function.getASTContext().getSourceManager()),
      range_(sources_.getExpansionLoc(region[0]->getBeginLoc()),
             last_token(*region.back(), function.getASTContext())) {
  CFG::BuildOptions options;
  options.setAllAlwaysAdd().PruneTriviallyFalseEdges = false;
  graph_ = CFG::buildCFG(&function, function.getBody(), &function.getASTContext(), options);
  if (!graph_)
    throw NotAffine{range_.getBegin(), "Clang cannot analyse this function's control flow"};
  std::set<const Stmt*> names;
  std::set<const Stmt*> plain;
  for (const CFGBlock* block : *graph_) {
    for (const Stmt* statement : statements_of(*block)) {
      if (isa<DeclRefExpr>(statement)) names.insert(statement);
      overwritten_.insert(assigned_by(*statement));
      if (const Expr* target = target_of(*statement)) plain.insert(target->IgnoreParens());
      const auto* cast = dyn_cast<ImplicitCastExpr>(statement);
      if (cast && (cast->getCastKind() == CK_LValueToRValue || cast->getType().isConstQualified()))
        plain.insert(cast->getSubExpr()->IgnoreParens());
    }
  }
  for (const Stmt* name : names) {
    if (!plain.contains(name)) addressed_.insert(named_by(*name)->getLocation());
  }
}

bool Liveness::is_addressed(const ValueDecl& variable) const {
  return addressed_.contains(variable.getLocation());
}

std::optional<bool> Liveness::is_inside(const Stmt& statement) const {
  if (statement.getBeginLoc().isInvalid()) return std::nullopt;
  return sources_.isPointWithin(sources_.getExpansionLoc(statement.getBeginLoc()),
                                range_.getBegin(), range_.getEnd());
}

bool Liveness::is_read_after(const ValueDecl& variable) const {
  enum class Path : uint8_t { before, inside, after };
  const auto is_it = [&](const Decl* other) {
    return other != nullptr && other->getLocation() == variable.getLocation();
  };
  std::set<std::pair<const CFGBlock*, Path>> seen;
  std::vector<std::pair<const CFGBlock*, Path>> open{{&graph_->getEntry(), Path::before}};
  while (!open.empty()) {
    auto [block, path] = open.back();
    open.pop_back();
    if (block == nullptr || !seen.emplace(block, path).second) continue;
    for (const Stmt* statement : statements_of(*block)) {
      const bool inside = is_inside(*statement).value_or(path == Path::inside);
      if (path == Path::before && inside) path = Path::inside;
      if (path == Path::inside && !inside) path = Path::after;
      if (path != Path::after) continue;
      if (isa<DeclRefExpr>(statement) && is_it(named_by(*statement)) &&
          !overwritten_.contains(statement))
        return true;
      if (is_it(defined_by(*statement))) path = Path::before;
    }
    for (const CFGBlock* next : block->succs()) open.emplace_back(next, path);
  }
  return false;
}

}  // namespace perfcast::tune
