#include "tune/extract/nest_statement.h"

#include <clang/AST/Attr.h>
#include <clang/Basic/Builtins.h>
#include <clang/Basic/SourceManager.h>
#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>

namespace perfcast::tune {

using namespace clang;
using namespace rewriter;

namespace {

bool is_number(QualType type) { return type->isRealType() && !type->isEnumeralType(); }

// Whether its result depends only on its arguments, and it changes nothing but errno.
bool is_pure(const FunctionDecl* function, int depth = 0) {
  if (function == nullptr || depth > 8 || isa<CXXMethodDecl>(function)) return false;
  const Builtin::Context& builtins = function->getASTContext().BuiltinInfo;
  if (const unsigned id = function->getBuiltinID())
    return builtins.isConst(id) || builtins.isConstWithoutErrnoAndExceptions(id) ||
           builtins.isConstWithoutExceptions(id);
  if (function->hasAttr<ConstAttr>()) return true;
  const auto harmless = [](QualType type) {
    return type.getNonReferenceType()->isRealType() &&
           (!type->isReferenceType() || type.getNonReferenceType().isConstQualified());
  };
  return function->hasBody() &&
         std::ranges::all_of(function->parameters(), harmless, &ParmVarDecl::getType) &&
         !contains(function->getBody(), [&](const Stmt& part) {
           if (const auto* call = dyn_cast<CallExpr>(&part))
             return !is_pure(call->getDirectCallee(), depth + 1);
           const auto* variable = dyn_cast_or_null<VarDecl>(named_by(part));
           return isa<AsmStmt, CXXThrowExpr, CXXNewExpr, CXXConstructExpr>(part) ||
                  (variable != nullptr && !variable->hasLocalStorage() &&
                   !variable->getType().isConstant(function->getASTContext()));
         });
}

class Reader final : private PrinterHelper {
 public:
  Reader(NestScope& scope, const isl::set& domain, SourceLocation place)
      : scope_(scope), place_(place) {
    found_.domain = domain;
    found_.statement.line = scope.ast.getSourceManager().getExpansionLineNumber(place);
    found_.statement.operations = 0;
    for (const VarDecl* counter : scope.counters) {
      found_.statement.counters.push_back(
          {counter->getNameAsString(), scope.type_name(counter->getType())});
    }
  }

  FoundStatement whole(const Stmt& statement) {
    found_.statement.text = read(statement, {found_.domain});
    const auto* value = dyn_cast<Expr>(&statement);
    found_.statement.lanewise = value != nullptr && target_of(*value->IgnoreParens()) != nullptr &&
                                is_lanewise(*value, value->getType());
    return found_;
  }

  FoundStatement initialiser(const VarDecl& variable) {
    const size_t index = scope_.declared_variable(variable);
    found_.accesses.push_back(
        {{.variable = index, .writes = true, .text = scope_.nest.variables[index].name},
         {},
         {},
         found_.domain,
         variable.getLocation()});
    visit(*variable.getInit(), {found_.domain});
    found_.statement.text =
        placeholder(Placeholder::access, 0) + " = " + print(*variable.getInit()) + ";";
    return found_;
  }

 private:
  struct Use {
    isl::set where;
    bool conditional = false;
    bool reads = true;
    bool writes = false;

    Use operand() const { return {where, conditional}; }
  };

  // Whether it only adds, multiplies, divides and assigns real numbers of that type.
  bool is_lanewise(const Expr& expression, QualType type) const {
    const auto has_type = [&](QualType own) {
      return scope_.ast.hasSameUnqualifiedType(own, type);
    };
    const Expr& inner = *expression.IgnoreParenImpCasts();
    if (!has_type(expression.getType()) ||
        !(has_type(scope_.ast.FloatTy) || has_type(scope_.ast.DoubleTy)))
      return false;
    if (const auto* whole = dyn_cast<IntegerLiteral>(&inner)) return whole->getValue().ult(1 << 24);
    if (!has_type(inner.getType())) return false;
    if (accesses_.contains(&inner) || isa<FloatingLiteral>(inner)) return true;
    const auto* binary = dyn_cast<BinaryOperator>(&inner);
    const auto* unary = dyn_cast<UnaryOperator>(&inner);
    return ((binary != nullptr && !binary->isCommaOp()) ||
            (unary && unary->getOpcode() == UO_Minus)) &&
           std::ranges::all_of(inner.children(), [&](const Stmt* part) {
             return is_lanewise(*llvm::cast<Expr>(part), type) &&
                    target_of(*llvm::cast<Expr>(part)->IgnoreParenImpCasts()) == nullptr;
           });
  }

  // The contexts of the true and the false branch of a condition.
  std::pair<Use, Use> branches(const Expr& condition, const Use& use) {
    visit(condition, use.operand());
    const std::optional<isl::set> holds = refers_to(condition, locals_)
                                              ? std::nullopt
                                              : scope_.affine_condition(condition, use.where);
    return {{holds ? use.where.intersect(*holds) : use.where, true},
            {holds ? use.where.subtract(*holds) : use.where, true}};
  }

  std::string block(const Stmt& body, const Use& use) {
    std::string lines;
    const auto add = [&](const Stmt* statement) {
      const std::string text = read(*statement, use);
      for (const llvm::StringRef line : llvm::split(text, '\n'))
        lines += line.empty() ? "" : "  " + line.str() + "\n";
    };
    if (const auto* compound = dyn_cast<CompoundStmt>(&body)) {
      std::ranges::for_each(compound->body(), add);
    } else {
      add(&body);
    }
    return "{\n" + lines + "}";
  }

  std::string declare(const DeclStmt& declarations, const Use& use) {
    std::string text;
    for (const Decl* declaration : declarations.decls()) {
      const VarDecl& variable = checked_variable(*declaration, declarations, scope_);
      if (variable.getType()->isArrayType())
        scope_.refuse(declarations, "an array is declared in a block without loops");
      locals_.insert(&variable);
      text += scope_.type_name(variable.getType()) + " " + variable.getNameAsString();
      if (variable.hasInit()) {
        visit(*variable.getInit(), use);
        text += " = " + print(*variable.getInit());
      }
      text += ";\n";
    }
    return text;
  }

  std::string read(const Stmt& statement, const Use& use) {
    if (const auto* expression = dyn_cast<Expr>(&statement)) {
      visit(*expression, use);
      return print(*expression) + ";";
    }
    if (isa<NullStmt>(statement)) return "";
    if (isa<CompoundStmt>(statement)) return block(statement, use);
    if (const auto* declarations = dyn_cast<DeclStmt>(&statement))
      return declare(*declarations, use);
    const auto* choice = dyn_cast<IfStmt>(&statement);
    if (choice == nullptr || choice->hasInitStorage() || choice->hasVarStorage()) {
      scope_.refuse(statement,
                    isa<BreakStmt, ContinueStmt, ReturnStmt, GotoStmt>(statement)
                        ? "it jumps out of a loop"
                    : isa<WhileStmt, DoStmt>(statement)
                        ? "only `for` loops have a known number of iterations"
                        : "only `for`, `if`, declarations and expressions are understood");
    }
    const auto [yes, no] = branches(*choice->getCond(), use);
    std::string text = "if (" + print(*choice->getCond()) + ") ";
    text += block(*choice->getThen(), yes);
    if (choice->getElse() != nullptr) text += " else " + block(*choice->getElse(), no);
    return text;
  }

  void access(const Expr& expression, const Use& use) {
    if (expression.getType().isVolatileQualified()) scope_.refuse(expression, "is volatile");
    std::string member;
    const Expr* base = &expression;
    for (const auto* field = dyn_cast<MemberExpr>(base);
         field != nullptr && !field->isArrow() && scope_.path(expression).empty();
         field = dyn_cast<MemberExpr>(base)) {
      if (field->getBase()->getType()->isUnionType() || field->refersToBitField())
        scope_.refuse(expression, "shares its memory with other members");
      member.insert(0, "." + field->getMemberDecl()->getNameAsString());
      base = field->getBase()->IgnoreParenImpCasts();
    }
    std::vector<const Expr*> indices;
    bool separate_rows = false;
    for (auto parts = subscript_of(*base); parts.first != nullptr; parts = subscript_of(*base)) {
      const QualType row = base->IgnoreParenImpCasts()->getType();
      const bool in_line = indices.empty() || row->isArrayType() || std_class_name(row) == "array";
      if (separate_rows || (!in_line && (indices.size() > 1 || std_class_name(row) != "vector" ||
                                         std_class_name(parts.first->getType()) != "vector"))) {
        scope_.refuse(expression,
                      "goes through a table of rows, which may overlap; use an array such as "
                      "`double a[n][m]`");
      }
      separate_rows = !in_line;
      indices.insert(indices.begin(), parts.second);
      base = parts.first;
    }
    ScopedAccess found{
        {.variable = scope_.variable(*base, expression.getType(), indices.size(), member),
         .reads = use.reads || (use.writes && use.conditional),
         .writes = use.writes,
         .conditional = use.conditional},
        {},
        {},
        use.where,
        expression.getBeginLoc().isValid() ? expression.getBeginLoc() : place_};
    NestVariable& variable = scope_.nest.variables[found.access.variable];
    variable.separate_rows = separate_rows;
    if (use.writes && variable.constant)
      scope_.refuse(expression, "is a private member, and is changed");
    found.access.text = variable.name;
    for (const Expr* index : indices) {
      if (indices.size() == 1 && !scope_.declared.contains(named_by(*base))) {
        found.flat_index = scope_.polynomial(*index, use.where);
      } else {
        const isl::pw_aff part = scope_.value(*index, use.where);
        if (scope_.declared.contains(named_by(*base)) &&
            (!part.isa_aff() || isl_aff_dim(part.as_aff().get(), isl_dim_div) != 0))
          scope_.refuse(expression,
                        "divides or chooses in a subscript; declare that array before the nest");
        found.subscripts.push_back(part);
      }
      in_subscript_ = true;
      found.access.text += "[" + print(*index) + "]";
      in_subscript_ = false;
    }
    found.access.text += member;
    const auto same = std::ranges::find_if(found_.accesses, [&](const ScopedAccess& other) {
      return other.access.text == found.access.text;
    });
    accesses_[&expression] = same - found_.accesses.begin();
    if (same == found_.accesses.end()) return found_.accesses.push_back(found);
    same->access.reads |= found.access.reads;
    same->access.writes |= found.access.writes;
    same->access.conditional &= found.access.conditional;
    same->where = same->where.unite(found.where).coalesce();
  }

  void name(const Expr& expression, const ValueDecl& declaration, const Use& use) {
    if (scope_.depth_of(expression) && use.writes)
      scope_.refuse(expression, "is a loop's counter, and is changed in its body");
    if (scope_.depth_of(expression) || isa<EnumConstantDecl>(declaration) ||
        locals_.contains(&declaration))
      return;
    if (scope_.all_counters.contains(&declaration))
      scope_.refuse(expression, "is a loop's counter, and is used outside that loop");
    access(expression, use);
  }

  void visit(const Expr& expression, const Use& use) {
    if (isa<IntegerLiteral, FloatingLiteral, CharacterLiteral, CXXBoolLiteralExpr>(expression))
      return;
    if (isa<UnaryExprOrTypeTraitExpr>(expression) && expression.isIntegerConstantExpr(scope_.ast) &&
        !refers_to(expression, scope_.declared) && !refers_to(expression, scope_.all_counters))
      return;
    if (scope_.is_query(expression)) {
      scope_.parameter(expression);
      return;
    }
    if (!expression.getType()->isRealType())
      scope_.refuse(expression, isa<CallExpr>(expression) ? "is a call that may have side effects"
                                                          : "is not an integer or a real number");
    if (isa<ParenExpr, CastExpr, FullExpr, MaterializeTemporaryExpr>(expression))
      return visit(*llvm::cast<Expr>(*expression.child_begin()), use);
    if (const auto* reference = dyn_cast<DeclRefExpr>(&expression))
      return name(expression, *reference->getDecl(), use);
    if (isa<MemberExpr>(expression) || subscript_of(expression).first != nullptr ||
        !scope_.path(expression).empty())
      return access(expression, use);

    const Expr* target = target_of(expression);
    const auto* binary = dyn_cast<BinaryOperator>(&expression);
    const bool plain = binary != nullptr && binary->getOpcode() == BO_Assign;
    if (!plain) ++found_.statement.operations;
    if (target != nullptr) {
      if (binary != nullptr) visit(*binary->getRHS(), use.operand());
      return visit(*target, {use.where, use.conditional, !plain, true});
    }
    if (use.writes) scope_.refuse(expression, "is not a plain array or variable");
    if (const auto* choice = dyn_cast<ConditionalOperator>(&expression)) {
      const auto [yes, no] = branches(*choice->getCond(), use);
      visit(*choice->getTrueExpr(), yes);
      visit(*choice->getFalseExpr(), no);
    } else if (binary != nullptr && binary->isLogicalOp()) {
      const auto [yes, no] = branches(*binary->getLHS(), use);
      visit(*binary->getRHS(), binary->getOpcode() == BO_LAnd ? yes : no);
    } else if (const auto* call = dyn_cast<CallExpr>(&expression)) {
      if (scope_.is_index(expression, false)) return;
      if (!is_pure(call->getDirectCallee()))
        scope_.refuse(expression, "is a call that may have side effects");
      found_.statement.calls |= extreme_of(expression).empty();
      note_definition(*call->getDirectCallee());
      for (const Expr* argument : call->arguments()) visit(*argument, use.operand());
    } else if (isa<BinaryOperator, UnaryOperator>(expression)) {
      for (const Stmt* part : expression.children()) visit(*llvm::cast<Expr>(part), use.operand());
    } else {
      scope_.refuse(expression, unknown_expression);
    }
  }

  void note_definition(const FunctionDecl& function) {
    const FunctionDecl* definition = function.getDefinition();
    if (definition == nullptr || is_in_library(*definition)) return;
    for_each_part(definition->getBody(), [&](const Stmt& part) {
      const auto* call = dyn_cast<CallExpr>(&part);
      if (call != nullptr && !definition->hasAttr<ConstAttr>())
        note_definition(*call->getDirectCallee());
    });
    PrintingPolicy policy = scope_.ast.getPrintingPolicy();
    policy.PrintCanonicalTypes = true;
    std::string text;
    llvm::raw_string_ostream stream(text);
    definition->print(stream, policy);
    if (std::ranges::count(scope_.nest.functions, text) == 0) scope_.nest.functions.push_back(text);
  }

  std::string print(const Expr& expression) { return printed(expression, this, scope_.ast); }

  // Clang prints whatever this does not handle, with macros expanded. It must not throw.
  bool handledStmt(Stmt* part, llvm::raw_ostream& stream) override {
    const auto* expression = dyn_cast<Expr>(part);
    if (expression == nullptr) return false;
    const std::optional<size_t> depth = scope_.depth_of(*expression);
    const NestParameter* parameter = in_subscript_ || scope_.is_query(*expression)
                                         ? scope_.known_parameter(*expression)
                                         : nullptr;
    if (isa<ExplicitCastExpr>(part)) scope_.type_name(expression->getType());
    std::string text;
    Expr::EvalResult value;
    if (const auto known =
            accesses_.find(is_replacement(*part) ? expression->IgnoreParenImpCasts() : expression);
        known != accesses_.end()) {
      text = placeholder(Placeholder::access, known->second);
    } else if (isa<DeclRefExpr>(part) && depth) {
      text = placeholder(Placeholder::counter, *depth);
    } else if (parameter != nullptr && !isa<ImplicitCastExpr>(part)) {
      text = fmt::format("({}){}", scope_.type_name(expression->getType()), parameter->name);
    } else if (isa<DeclRefExpr>(part) && !locals_.contains(named_by(*part)) &&
               expression->EvaluateAsInt(value, scope_.ast)) {
      scope_.nest.plain_spellings[printed(*expression, nullptr, scope_.ast)] =
          fmt::format("({})", value.Val.getInt().getExtValue());
    } else if (!contains(part,
                         [](const Stmt& inner) { return isa<DeclRefExpr, CXXThisExpr>(inner); })) {
      text = macro_text(*expression, scope_.ast);
      if (!text.empty())
        scope_.nest.plain_spellings[text] = "(" + printed(*expression, nullptr, scope_.ast) + ")";
      if (text.empty() && isa<FloatingLiteral>(part))
        text = written_text(part->getSourceRange(), scope_.ast);
    }
    stream << text;
    return !text.empty();
  }

  NestScope& scope_;
  SourceLocation place_;
  bool in_subscript_ = false;
  FoundStatement found_;
  std::set<const ValueDecl*> locals_;
  std::map<const Expr*, size_t> accesses_;
};

}  // namespace

FoundStatement read_statement(const Stmt& statement, const isl::set& domain, NestScope& scope) {
  return Reader(scope, domain, statement.getBeginLoc()).whole(statement);
}

FoundStatement read_initialiser(const VarDecl& variable, const isl::set& domain, NestScope& scope) {
  return Reader(scope, domain, variable.getLocation()).initialiser(variable);
}

const VarDecl& checked_variable(const Decl& declaration, const Stmt& place,
                                const NestScope& scope) {
  const auto* variable = dyn_cast<VarDecl>(&declaration);
  if (variable == nullptr || !variable->hasLocalStorage() ||
      variable->getType().isVolatileQualified() ||
      !is_number(scope.ast.getBaseElementType(variable->getType())) ||
      (variable->getType()->isArrayType() && variable->hasInit())) {
    scope.refuse(place,
                 "inside a nest only numbers, arrays of them without an initialiser, and pointers "
                 "that follow the counters can be declared");
  }
  return *variable;
}

}  // namespace perfcast::tune
