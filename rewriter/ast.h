// Questions about Clang's syntax tree that the rewriter's parts share.
#pragma once

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>
#include <clang/AST/StmtOpenMP.h>

#include <functional>
#include <string>

namespace perfcast::rewriter {

using llvm::dyn_cast;
using llvm::dyn_cast_or_null;
using llvm::isa;

// Each function with a body, variable and field outside system headers, at any depth but not inside
// functions. A template stands for its instantiations.
void for_each_definition(const clang::Decl& declaration,
                         const std::function<void(const clang::Decl&)>& visit);

bool is_in_library(const clang::Decl& declaration);
// Of the class in namespace std that this is, or refers to; else empty.
llvm::StringRef std_class_name(clang::QualType type);

// Of more than a line of cache, so that it cannot be taken to be in registers.
bool is_large(clang::QualType type, const clang::ASTContext& context);

// Whether the statement or any part of it passes the test.
bool contains(const clang::Stmt* statement, const std::function<bool(const clang::Stmt&)>& test);
// Whether evaluating it once more would change nothing.
bool can_repeat(const clang::Expr& expression);

// As it was written, on one line; empty if it is only a part of a macro's expansion.
std::string written_text(clang::SourceRange tokens, const clang::ASTContext& context);
std::string text_of(const clang::Expr& expression, const clang::ASTContext& context);
// What a user would call the memory that the expression reaches: `a` for a[i].x, `s->v` for
// s->v[i].
std::string variable_of(const clang::Expr& expression, const clang::ASTContext& context);
// The variable that a `for` loop steps, if it is plain.
const clang::ValueDecl* counter_of(const clang::ForStmt& loop);

// In the file, with its semicolon.
clang::SourceLocation last_token(const clang::Stmt& statement, const clang::ASTContext& context);

}  // namespace perfcast::rewriter
