// Questions about single expressions and types, for finding accesses and dependences.
#pragma once

#include <optional>

#include "rewriter/ast.h"

namespace perfcast::cache {

// Null unless the statement is just a variable's name.
const clang::VarDecl* variable_named(const clang::Stmt* statement);
// How often the statement names the variable.
size_t mentions(const clang::Stmt* statement, const clang::VarDecl* variable);
// The operator of an update that has the same result in any order, as only integer updates do.
std::optional<clang::BinaryOperatorKind> reduction_of(const clang::Expr& update);
// Whether it is a standard container whose elements lie side by side.
bool is_contiguous(clang::QualType type);
// Whether it is larger than a cache line, and so cannot be assumed to stay in registers.
bool is_large(clang::QualType type, const clang::ASTContext& context);
// Whether it reads its arguments and nothing else, and writes nothing.
bool is_pure(const clang::FunctionDecl& function);

}  // namespace perfcast::cache
