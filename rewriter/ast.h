// Questions about Clang's syntax tree that several features ask.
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

// Visits each function with a body, each variable and each field outside system headers, at any
// depth but not inside functions. For a template it visits the instantiations.
void for_each_definition(const clang::Decl& declaration,
                         const std::function<void(const clang::Decl&)>& visit);
// Whether the statement or any part of it passes the test. The statement may be null.
bool contains(const clang::Stmt* statement, const std::function<bool(const clang::Stmt&)>& test);
void for_each_part(const clang::Stmt* statement,
                   const std::function<void(const clang::Stmt&)>& visit);

// Whether it is a builtin or is declared in a system header.
bool is_in_library(const clang::Decl& declaration);
// Whether this is the function's plain or qualified name.
bool has_name(const clang::FunctionDecl& function, const std::string& name);
// "vector" for a std::vector<T> or a reference to one; empty for a type outside namespace std.
llvm::StringRef std_class_name(clang::QualType type);
// Whether it is a std::vector, std::array or std::span.
bool is_array_like(clang::QualType type);

// The declaration that the expression names, if it is only a name; else null.
const clang::ValueDecl* named_by(const clang::Stmt& expression);
// What an assignment, ++ or -- changes; null for anything else.
const clang::Expr* target_of(const clang::Stmt& statement);
// Whether the expression has no side effects, so that it may be evaluated twice.
bool can_repeat(const clang::Expr& expression);

// Whether it is or contains a classic `for` loop.
bool has_loop(const clang::Stmt* statement);
// The variable that the loop's increment changes; null unless that is a plain name.
const clang::ValueDecl* counter_of(const clang::ForStmt& loop);
// The variable that the loop's first clause sets, and its value. Either may be null.
std::pair<const clang::VarDecl*, const clang::Expr*> start_of(const clang::ForStmt& loop);

// The source text, on one line; empty if the tokens are only a part of a macro's expansion.
std::string written_text(clang::SourceRange tokens, const clang::ASTContext& context);
// The source text or, failing that, the expression as Clang prints it.
std::string text_of(const clang::Expr& expression, const clang::ASTContext& context);
// What a user would call the accessed memory: `a` for a[i].x, and `s->v` for s->v[i].
std::string variable_of(const clang::Expr& expression);
// Where the statement ends in the file: at its semicolon, if it has one.
clang::SourceLocation last_token(const clang::Stmt& statement, const clang::ASTContext& context);

}  // namespace perfcast::rewriter
