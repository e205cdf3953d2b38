#include "cpuside/cache/rewrite/syntax.h"

#include <clang/AST/Attr.h>
#include <clang/Basic/Builtins.h>

namespace perfcast::cache {

using namespace clang;
using namespace rewriter;

const VarDecl* variable_named(const Stmt* statement) {
  return statement != nullptr ? dyn_cast_or_null<VarDecl>(named_by(*statement)) : nullptr;
}

size_t mentions(const Stmt* statement, const VarDecl* variable) {
  size_t count = 0;
  for_each_part(statement, [&](const Stmt& part) {
    count += isa<DeclRefExpr>(part) && variable_named(&part) == variable ? 1 : 0;
  });
  return count;
}

std::optional<BinaryOperatorKind> reduction_of(const Expr& update) {
  const QualType type = target_of(update)->getType();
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
  return is_array_like(type) || std_class_name(type) == "valarray";
}

bool is_large(QualType type, const ASTContext& context) {
  return !type->isIncompleteType() && type->isConstantSizeType() &&
         context.getTypeSizeInChars(type).getQuantity() > 64;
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

}  // namespace perfcast::cache
