#include "cpuside/cache/rewrite/loop_syntax.h"

#include <clang/AST/Attr.h>
#include <clang/Basic/Builtins.h>

namespace perfcast::rewriter {

using namespace clang;

const VarDecl* variable_named(const Stmt* statement) {
  const auto* expression = dyn_cast_or_null<Expr>(statement);
  const auto* name =
      expression != nullptr ? dyn_cast<DeclRefExpr>(expression->IgnoreParenImpCasts()) : nullptr;
  return name != nullptr ? dyn_cast<VarDecl>(name->getDecl()) : nullptr;
}

const Expr* target_of(const Stmt* statement) {
  if (const auto* binary = dyn_cast<BinaryOperator>(statement))
    return binary->isAssignmentOp() ? binary->getLHS() : nullptr;
  const auto* unary = dyn_cast<UnaryOperator>(statement);
  return unary != nullptr && unary->isIncrementDecrementOp() ? unary->getSubExpr() : nullptr;
}

size_t mentions(const Stmt* statement, const VarDecl* variable) {
  size_t count = 0;
  contains(statement, [&](const Stmt& part) {
    count += isa<DeclRefExpr>(part) && variable_named(&part) == variable ? 1 : 0;
    return false;
  });
  return count;
}

std::optional<BinaryOperatorKind> reduction_of(const Expr& update) {
  const QualType type = target_of(&update)->getType();
  if (!type->isIntegerType() || type->isBooleanType()) return std::nullopt;
  if (isa<UnaryOperator>(update)) return BO_AddAssign;
  const auto* compound = dyn_cast<CompoundAssignOperator>(&update);
  if (compound == nullptr || !compound->getComputationResultType()->isIntegerType())
    return std::nullopt;
  const BinaryOperatorKind kind =
      compound->getOpcode() == BO_SubAssign ? BO_AddAssign : compound->getOpcode();
  return llvm::is_contained({BO_AddAssign, BO_MulAssign, BO_AndAssign, BO_OrAssign, BO_XorAssign},
                            kind)
             ? std::optional(kind)
             : std::nullopt;
}

bool is_contiguous(QualType type) {
  return llvm::is_contained({"vector", "array", "span", "valarray"}, std_class_name(type));
}

bool is_pure(const FunctionDecl& function) {
  const ASTContext& context = function.getASTContext();
  if (function.hasAttr<ConstAttr>()) return true;
  if (!is_in_library(function)) return false;
  const std::string name = function.getNameAsString();
  if (const auto* method = dyn_cast<CXXMethodDecl>(&function))
    return method->isConst() && (name == "size" || name == "real" || name == "imag");
  if (function.isOverloadedOperator()) return std_class_name(function.getReturnType()) == "complex";
  const unsigned builtin = context.Idents.get("__builtin_" + name).getBuiltinID();
  return name == "min" || name == "max" ||
         (builtin != 0 && (context.BuiltinInfo.isConst(builtin) ||
                           context.BuiltinInfo.isConstWithoutErrnoAndExceptions(builtin)));
}

}  // namespace perfcast::rewriter
