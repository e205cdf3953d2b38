#include "tune/extract/nest_scope.h"

#include <clang/AST/Attr.h>
#include <clang/Basic/CharInfo.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Lexer.h>
#include <fmt/format.h>

#include <algorithm>

namespace perfcast::tune {

using namespace clang;
using namespace rewriter;

namespace {

const CXXMemberCallExpr* container_size(const Expr& expression) {
  const auto* call = dyn_cast<CXXMemberCallExpr>(&expression);
  if (call == nullptr || call->getMethodDecl() == nullptr) return nullptr;
  const bool is_size = call->getMethodDecl()->getNameAsString() == "size";
  return is_size && is_array_like(call->getObjectType()) ? call : nullptr;
}

// The object-like macro that expands to exactly these tokens, even inside another macro.
std::string enclosing_macro(SourceRange tokens, const ASTContext& ast) {
  const SourceManager& sources = ast.getSourceManager();
  SourceLocation first = tokens.getBegin();
  SourceLocation last = tokens.getEnd();
  std::string name;
  while (first.isMacroID() && last.isMacroID()) {
    if (sources.isMacroArgExpansion(first) && sources.isMacroArgExpansion(last)) {
      first = sources.getImmediateSpellingLoc(first);
      last = sources.getImmediateSpellingLoc(last);
      continue;
    }
    const unsigned length =
        Lexer::MeasureTokenLength(sources.getSpellingLoc(last), sources, ast.getLangOpts());
    SourceLocation begin;
    SourceLocation end;
    if (!sources.isAtStartOfImmediateMacroExpansion(first, &begin) ||
        !sources.isAtEndOfImmediateMacroExpansion(last.getLocWithOffset(length), &end) ||
        begin != end)
      break;
    name = Lexer::getImmediateMacroName(first, sources, ast.getLangOpts());
    first = last = begin;
  }
  return name;
}

}  // namespace

std::string macro_text(const Expr& expression, const ASTContext& ast) {
  if (!expression.getBeginLoc().isMacroID()) return "";
  const std::string written = written_text(expression.getSourceRange(), ast);
  return written.empty() ? enclosing_macro(expression.getSourceRange(), ast) : written;
}

std::string printed(const Expr& expression, PrinterHelper* helper, const ASTContext& ast) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  expression.printPretty(stream, helper, ast.getPrintingPolicy());
  return text;
}

std::string NestScope::text(const Expr& expression) const {
  struct Macros final : PrinterHelper {
    explicit Macros(const ASTContext& ast) : ast(ast) {}
    bool handledStmt(Stmt* part, llvm::raw_ostream& stream) override {
      const std::string name = isa<Expr>(part) ? macro_text(*llvm::cast<Expr>(part), ast) : "";
      stream << name;
      return !name.empty();
    }
    const ASTContext& ast;
  } macros(ast);
  return printed(expression, &macros, ast);
}

bool refers_to(const Stmt& statement, const std::set<const ValueDecl*>& variables) {
  return contains(&statement, [&](const Stmt& part) { return variables.contains(named_by(part)); });
}

std::string type_text(QualType type, const ASTContext& ast) {
  // A typedef keeps its name, unless it is a class member and would need to be qualified.
  const auto* named = type->getAs<TypedefType>();
  const bool plain = named != nullptr && type->getContainedAutoType() == nullptr &&
                     !named->getDecl()->getDeclContext()->isRecord();
  return (plain ? type : type.getCanonicalType())
      .getNonReferenceType()
      .getUnqualifiedType()
      .getAsString(ast.getPrintingPolicy());
}

NestScope::NestScope(ASTContext& ast, isl::ctx context, Region region)
    : ast(ast), universe(context, "{ : }"), excluded(context, "{ : false }") {
  for (const auto& entry : ast.Idents) nest.names.insert(entry.getKey().str());
  for (const Stmt* statement : region) {
    for_each_part(statement, [&](const Stmt& part) {
      if (const auto* loop = dyn_cast<ForStmt>(&part)) all_counters.insert(counter_of(*loop));
      if (const auto* declaration = dyn_cast<DeclStmt>(&part)) {
        for (const Decl* one : declaration->decls()) declared.insert(dyn_cast<ValueDecl>(one));
      }
      if (const Expr* target = target_of(part)) {
        assigned.insert(named_by(*target));
        assigned_paths_.insert(path(*target));
      }
    });
  }
  all_counters.erase(nullptr);
  declared.erase(nullptr);
  assigned.erase(nullptr);
}

void NestScope::refuse(const Stmt& part, const std::string& why) const {
  const auto* expression = dyn_cast<Expr>(&part);
  throw NotAffine{part.getBeginLoc(),
                  expression ? fmt::format("`{}` {}", text_of(*expression, ast), why) : why};
}

isl::pw_aff NestScope::number(int64_t value) const {
  return isl::manage(
      isl_pw_aff_val_on_domain(universe.copy(), isl::val(universe.ctx(), value).release()));
}

isl::pw_aff NestScope::symbol(const std::string& id) const {
  return isl::pw_aff::param_on_domain(universe, isl::id(universe.ctx(), id));
}

void NestScope::exclude(const isl::set& instances) {
  isl::set sizes = instances;
  for (size_t depth = 0; depth <= counters.size(); ++depth)
    sizes = sizes.project_out_param(fmt::format("i{}", depth));
  excluded = excluded.unite(sizes).coalesce();
}

const Expr& NestScope::stripped(const Expr& expression) const {
  const auto definition = inlined.find(named_by(expression));
  return definition != inlined.end() ? stripped(*definition->second)
                                     : *expression.IgnoreParenImpCasts();
}

std::string NestScope::path(const Expr& expression) const {
  const Expr* inner = expression.IgnoreParenImpCasts();
  if (isa<CXXThisExpr>(inner)) return "this";
  if (const auto* member = dyn_cast<MemberExpr>(inner)) {
    const std::string owner = path(*member->getBase());
    const std::string name = member->getMemberDecl()->getNameAsString();
    if (owner.empty() || name.empty()) return "";
    return member->isImplicitAccess() ? name : owner + (member->isArrow() ? "->" : ".") + name;
  }
  if (const auto* unary = dyn_cast<UnaryOperator>(inner); unary && unary->getOpcode() == UO_Deref) {
    const std::string pointer = path(*unary->getSubExpr());
    return pointer.empty() ? "" : "(*" + pointer + ")";
  }
  return llvm::isa_and_nonnull<VarDecl>(named_by(*inner)) ? printed(*inner, nullptr, ast) : "";
}

std::optional<size_t> NestScope::depth_of(const Expr& expression) const {
  const auto found = std::ranges::find(counters, named_by(expression));
  return found != counters.end() ? std::optional<size_t>(found - counters.begin()) : std::nullopt;
}

bool NestScope::is_index(const Expr& expression, bool with_counters) const {
  const Expr& inner = stripped(expression);
  if (!inner.getType()->isIntegralOrEnumerationType() || inner.getType().isVolatileQualified())
    return false;
  if (depth_of(inner)) return with_counters;
  if (constant(inner)) return true;
  if (const auto* size = container_size(inner))
    return !path(*size->getImplicitObjectArgument()).empty();
  if (const std::string name = path(inner); !name.empty())
    return !assigned_paths_.contains(name) && !declared.contains(named_by(inner));
  const auto* binary = dyn_cast<BinaryOperator>(&inner);
  // Hoisting a division could take it out of a condition that guards against zero.
  if (binary != nullptr && (binary->getOpcode() == BO_Div || binary->getOpcode() == BO_Rem) &&
      constant(*binary->getRHS()).value_or(0) == 0)
    return false;
  return isa<BinaryOperator, UnaryOperator, ConditionalOperator, ExplicitCastExpr>(inner) &&
         target_of(inner) == nullptr &&
         std::ranges::all_of(inner.children(), [&](const Stmt* part) {
           return is_index(*llvm::cast<Expr>(part), with_counters);
         });
}

std::optional<int64_t> NestScope::constant(const Expr& expression) const {
  Expr::EvalResult result;
  if (!expression.EvaluateAsInt(result, ast)) return std::nullopt;
  return result.Val.getInt().tryExtValue();
}

// The macro or the variable that the whole expression is; else empty.
std::string NestScope::name_of(const Expr& expression) const {
  if (!is_index(expression, false) || inlined.contains(named_by(expression))) return "";
  const std::string text = this->text(expression);
  return isValidAsciiIdentifier(text) ? text : path(expression);
}

bool NestScope::uses_name(const Expr& expression) const {
  return contains(&expression, [&](const Stmt& part) {
    return isa<Expr>(part) && !name_of(llvm::cast<Expr>(part)).empty();
  });
}

// The user may build the result with other macros, so a value that is taken from one is checked.
int64_t NestScope::checked_value(const Expr& expression) {
  const int64_t value = *constant(expression);
  const std::string check = fmt::format("({}) == {}", text(expression), value);
  if (uses_name(expression) && is_index(expression, false) &&
      std::ranges::count(nest.checks, check) == 0 && !refers_to(expression, declared))
    nest.checks.push_back(check);
  return value;
}

size_t NestScope::parameter(const Expr& expression) {
  std::string text = name_of(expression);
  if (text.empty()) {
    text = this->text(stripped(expression));
    if (refers_to(stripped(expression), declared))
      refuse(expression, "uses a variable that the nest declares; declare that before it");
  }
  const auto known = std::ranges::find(nest.parameters, text, &NestParameter::text);
  if (known != nest.parameters.end()) return known - nest.parameters.begin();
  // A store through a pointer could change the parameter, so its variables join the alias check.
  for_each_part(&stripped(expression), [&](const Stmt& part) {
    const auto* read = dyn_cast<Expr>(&part);
    if (read != nullptr && container_size(*read))
      note_pointers(*container_size(*read)->getCallee());
    if (read && isa<DeclRefExpr, MemberExpr, UnaryOperator>(read) && read->isGLValue() &&
        read->getType()->isIntegerType() && !constant(*read))
      variable(*read, read->getType(), 0);
  });
  nest.parameters.push_back(
      {fmt::format("p{}", nest.parameters.size()), text, fresh_name(nest.names, prefix_for(text))});
  return nest.parameters.size() - 1;
}

// Copies of elements are declared with the type that a macro or typedef has now, so check that.
void NestScope::check_type(const NestVariable& variable, const Expr& base, QualType element) {
  const auto* field = dyn_cast<MemberExpr>(base.IgnoreParenImpCasts());
  const auto* declaration =
      dyn_cast_or_null<DeclaratorDecl>(field ? field->getMemberDecl() : named_by(base));
  const SourceLocation place = declaration ? declaration->getTypeSpecStartLoc() : SourceLocation();
  const auto* alias = element->getAs<TypedefType>();
  const std::string spelling = place.isMacroID()
                                   ? Lexer::getImmediateMacroNameForDiagnostics(
                                         place, ast.getSourceManager(), ast.getLangOpts())
                                         .str()
                               : alias != nullptr ? alias->getDecl()->getNameAsString()
                                                  : "";
  if (spelling.empty() || !checked_types_.insert(spelling + " " + variable.type).second) return;
  std::string first = variable.name;
  for (unsigned i = 0; i < variable.rank; ++i) first += "[0]";
  nest.checks.push_back(fmt::format("sizeof({0}) == sizeof({1}) && (__typeof__({0}))0.5 {2} 0",
                                    first + variable.member, variable.type,
                                    variable.floating ? ">" : "=="));
}

// The nest may reach `p->n` only under a condition, but the new code reads it beforehand.
void NestScope::note_pointers(const Expr& expression) {
  const Expr* inner = expression.IgnoreParenImpCasts();
  if (!isa<MemberExpr, UnaryOperator>(inner)) return;
  const auto& owner = *llvm::cast<Expr>(*inner->child_begin());
  note_pointers(owner);
  const std::string name = path(owner);
  if (owner.IgnoreParenImpCasts()->getType()->isPointerType() && name != "this" &&
      std::ranges::count(nest.non_null, name) == 0)
    nest.non_null.push_back(name);
}

size_t NestScope::declared_variable(const VarDecl& declaration) {
  const auto [entry, added] = variable_of_name.emplace(&declaration, nest.variables.size());
  if (!added) return entry->second;
  const QualType element = ast.getBaseElementType(declaration.getType());
  unsigned rank = 0;
  for (const Type* type = declaration.getType().getTypePtr(); type->isArrayType(); ++rank)
    type = type->getAsArrayTypeUnsafe()->getElementType().getTypePtr();
  return add_temporary(nest, prefix_for(declaration.getNameAsString()), type_text(element, ast),
                       rank, element->isFloatingType());
}

size_t NestScope::variable(const Expr& base, QualType element, unsigned rank,
                           const std::string& member) {
  const auto* named = dyn_cast_or_null<VarDecl>(named_by(base));
  if (declared.contains(named)) return declared_variable(*named);
  const std::string name = path(base);
  if (name.empty()) refuse(base, "is not a plain array or variable");
  for (size_t i = 0; i < nest.variables.size(); ++i) {
    if (nest.variables[i].name == name && nest.variables[i].member == member) return i;
  }
  if (contains(&base, [](const Stmt& part) {
        const auto* root = dyn_cast_or_null<VarDecl>(named_by(part));
        return root && (root->getTLSKind() != VarDecl::TLS_None ||
                        root->hasAttr<OMPThreadPrivateDeclAttr>());
      }))
    refuse(base, "is thread-local; copy it to a local variable first");
  const QualType type = base.IgnoreParenImpCasts()->getType();
  const bool container = type->isRecordType();
  const bool own = named != nullptr && !named->getType()->isReferenceType();
  const bool hidden = own && rank == 0 && (named->hasLocalStorage() || type.isConstQualified());
  const auto* field = dyn_cast<MemberExpr>(base.IgnoreParenImpCasts());
  if (field != nullptr && field->refersToBitField()) refuse(base, "is a bit-field");
  nest.variables.push_back({.id = fmt::format("V{}", nest.variables.size()),
                            .name = name,
                            .member = member,
                            .type = type_text(element.getCanonicalType(), ast),
                            .address = hidden      ? ""
                                       : container ? name + ".data()"
                                       : rank == 0 ? "&" + name
                                                   : name,
                            .rank = rank,
                            .may_alias = !own || container || type->isPointerType(),
                            .floating = element->isFloatingType(),
                            .constant = element.isConstQualified()});
  if (named != nullptr) variable_of_name.emplace(named, nest.variables.size() - 1);
  check_type(nest.variables.back(), base, element);
  note_pointers(base);
  return nest.variables.size() - 1;
}

}  // namespace perfcast::tune
