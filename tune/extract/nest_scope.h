// The state of the extraction at one place in a nest, and the translation of C integers into isl.
// Counters are isl parameters here (i0, i1, ...); they become dimensions of each statement later.
#pragma once

#include <map>
#include <optional>
#include <span>

#include "base/isl_context.h"
#include "rewriter/ast.h"
#include "tune/extract/nest.h"

namespace perfcast::tune {

// Consecutive statements of one function.
using Region = std::span<const clang::Stmt* const>;

inline constexpr const char* openmp_refusal =
    "it has an OpenMP directive; remove that, and tune adds its own";

struct NotAffine {
  clang::SourceLocation place;
  std::string reason;
};

// a[i * n + j] has the parts i and j, and the extent n.
struct Subscripts {
  std::vector<isl::pw_aff> parts;
  std::vector<size_t> extents;  // indices of parameters
};

// The members that take an expression throw NotAffine.
class NestScope {
 public:
  NestScope(clang::ASTContext& ast, isl::ctx context, Region region);

  // `where` is the set on which the expression is evaluated.
  isl::pw_aff value(const clang::Expr& expression, const isl::set& where);
  // The same, but a named constant gives its value however large it is.
  isl::pw_aff factor(const clang::Expr& expression, const isl::set& where);
  isl::set condition(const clang::Expr& expression, const isl::set& where);
  std::optional<isl::set> affine_condition(const clang::Expr& expression, const isl::set& where);
  Subscripts delinearise(const clang::Expr& expression, const isl::set& where);

  // Whether it is an integer made only of counters and of values that the nest does not change.
  bool is_index(const clang::Expr& expression, bool with_counters = true) const;
  std::optional<size_t> depth_of(const clang::Expr& expression) const;
  // `x`, `s->x` or `(*p)`; empty for anything else.
  std::string path(const clang::Expr& expression) const;
  // The index of the variable that `base` names, which is added to the nest if it is new.
  size_t variable(const clang::Expr& base, clang::QualType element, unsigned rank,
                  const std::string& member = "");
  size_t declared_variable(const clang::VarDecl& declaration);

  // Makes the code fall back to the original for parameters at which one of these instances runs.
  void exclude(const isl::set& instances);
  isl::pw_aff number(int64_t value) const;
  isl::pw_aff symbol(const std::string& id) const;
  [[noreturn]] void refuse(const clang::Stmt& part, const std::string& why) const;

  clang::ASTContext& ast;
  isl::set universe;
  isl::set excluded;
  Nest nest;
  std::vector<const clang::VarDecl*> counters;  // of the loops around this place
  std::set<const clang::ValueDecl*> all_counters;
  std::set<const clang::ValueDecl*> declared;
  std::map<const clang::ValueDecl*, const clang::Expr*> inlined;  // int k = i + 1;
  std::multiset<const clang::ValueDecl*> assigned;
  std::map<const clang::ValueDecl*, size_t> variable_of_name;

 private:
  const clang::Expr& stripped(const clang::Expr& expression) const;
  std::optional<int64_t> constant(const clang::Expr& expression) const;
  std::string name_of(const clang::Expr& expression) const;
  int64_t checked_value(const clang::Expr& expression);
  size_t parameter(const clang::Expr& expression);
  isl::pw_aff arithmetic(const clang::BinaryOperator& operation, const isl::set& where);
  bool uses_name(const clang::Expr& expression) const;
  bool is_extent(const clang::Expr& expression) const;
  std::string text(const clang::Expr& expression) const;
  void check_type(const NestVariable& variable, const clang::Expr& base, clang::QualType element);
  void note_pointers(const clang::Expr& expression);

  std::set<std::string> assigned_paths_;
  std::set<std::string> checked_types_;
};

bool refers_to(const clang::Stmt& statement, const std::set<const clang::ValueDecl*>& variables);
// The macro, or its invocation, that gives exactly this expression; else empty.
std::string macro_text(const clang::Expr& expression, const clang::ASTContext& ast);
std::string printed(const clang::Expr& expression, clang::PrinterHelper* helper,
                    const clang::ASTContext& ast);
std::string type_text(clang::QualType type, const clang::ASTContext& ast);

}  // namespace perfcast::tune
