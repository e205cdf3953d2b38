// Questions about single expressions, which the test of a loop's dependences asks.
#pragma once

#include <optional>

#include "rewriter/ast.h"

namespace perfcast::rewriter {

// Null unless the statement is just a variable's name.
const clang::VarDecl* variable_named(const clang::Stmt* statement);
// What an assignment, an increment or a decrement changes; null for anything else.
const clang::Expr* target_of(const clang::Stmt* statement);
size_t mentions(const clang::Stmt* statement, const clang::VarDecl* variable);
// The operator of an update that gives one result in any order. Only those of integers do.
std::optional<clang::BinaryOperatorKind> reduction_of(const clang::Expr& update);
// A standard container whose elements lie side by side.
bool is_contiguous(clang::QualType type);
// It reads its arguments, and nothing else.
bool is_pure(const clang::FunctionDecl& function);

}  // namespace perfcast::rewriter
