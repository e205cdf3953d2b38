#include "tune/extract/nest_scope.h"

#include <clang/AST/Attr.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Lexer.h>
#include <fmt/format.h>

#include <algorithm>

namespace perfcast::rewriter {

using namespace clang;

namespace {

const CXXMemberCallExpr* container_size(const Expr& expression) {
  const auto* call = dyn_cast<CXXMemberCallExpr>(&expression);
  if (call == nullptr || call->getMethodDecl() == nullptr) return nullptr;
  const llvm::StringRef container = std_class_name(call->getObjectType());
  const bool sized = container == "vector" || container == "array" || container == "span";
  return sized && call->getMethodDecl()->getNameAsString() == "size" ? call : nullptr;
}

// The object-like macro that the tokens are the whole of, also inside another macro.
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
  std::string result;
  llvm::raw_string_ostream stream(result);
  expression.printPretty(stream, &macros, ast.getPrintingPolicy());
  return result;
}

const ValueDecl* named_by(const Stmt& expression) {
  const auto* value = dyn_cast<Expr>(&expression);
  const auto* name = value ? dyn_cast<DeclRefExpr>(value->IgnoreParenImpCasts()) : nullptr;
  return name != nullptr ? name->getDecl() : nullptr;
}

const Expr* target_of(const Stmt& statement) {
  if (const auto* binary = dyn_cast<BinaryOperator>(&statement))
    return binary->isAssignmentOp() ? binary->getLHS() : nullptr;
  const auto* unary = dyn_cast<UnaryOperator>(&statement);
  return unary != nullptr && unary->isIncrementDecrementOp() ? unary->getSubExpr() : nullptr;
}

void for_each_part(const Stmt* statement, const std::function<void(const Stmt&)>& visit) {
  contains(statement, [&](const Stmt& part) {
    visit(part);
    return false;
  });
}

std::string type_text(QualType type, const ASTContext& ast) {
  // A typedef keeps its name, unless it is a class's and so needs that class's name too.
  const auto* named = type->getAs<TypedefType>();
  const bool plain = named != nullptr && type->getContainedAutoType() == nullptr &&
                     !named->getDecl()->getDeclContext()->isRecord();
  return (plain ? type : type.getCanonicalType())
      .getNonReferenceType()
      .getUnqualifiedType()
      .getAsString(ast.getPrintingPolicy());
}

NestScope::NestScope(ASTContext& ast, isl::ctx context, std::span<const Stmt* const> region)
    : ast(ast), everywhere(context, "{ : }"), ruled_out(context, "{ : false }") {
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
      isl_pw_aff_val_on_domain(everywhere.copy(), isl::val(everywhere.ctx(), value).release()));
}

isl::pw_aff NestScope::symbol(const std::string& id) const {
  return isl::pw_aff::param_on_domain(everywhere, isl::id(everywhere.ctx(), id));
}

void NestScope::rule_out(const isl::set& instances) {
  isl::set sizes = instances;
  for (size_t depth = 0; depth <= counters.size(); ++depth)
    sizes = sizes.project_out_param(fmt::format("i{}", depth));
  ruled_out = ruled_out.unite(sizes).coalesce();
}

const Expr& NestScope::bare(const Expr& expression) const {
  const auto shorthand = shorthands.find(named_by(expression));
  return shorthand != shorthands.end() ? bare(*shorthand->second)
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
  std::string name;
  llvm::raw_string_ostream stream(name);
  if (llvm::isa_and_nonnull<VarDecl>(named_by(*inner)))
    inner->printPretty(stream, nullptr, ast.getPrintingPolicy());
  return name;
}

std::optional<size_t> NestScope::depth_of(const Expr& expression) const {
  const auto found = std::ranges::find(counters, named_by(expression));
  return found != counters.end() ? std::optional<size_t>(found - counters.begin()) : std::nullopt;
}

bool NestScope::is_index(const Expr& expression, bool with_counters) const {
  const Expr& inner = bare(expression);
  if (!inner.getType()->isIntegralOrEnumerationType() || inner.getType().isVolatileQualified())
    return false;
  if (depth_of(inner)) return with_counters;
  if (constant(inner)) return true;
  if (const auto* size = container_size(inner))
    return !path(*size->getImplicitObjectArgument()).empty();
  if (const std::string name = path(inner); !name.empty())
    return !assigned_paths_.contains(name) && !declared.contains(named_by(inner));
  const auto* binary = dyn_cast<BinaryOperator>(&inner);
  // A division may be guarded against zero by a condition that it would be lifted out of.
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
  if (!is_index(expression, false) || shorthands.contains(named_by(expression))) return "";
  const std::string text = this->text(expression);
  const bool word = !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) == 0 &&
                    std::ranges::all_of(text, [](unsigned char letter) {
                      return std::isalnum(letter) != 0 || letter == '_';
                    });
  return word ? text : path(expression);
}

// The user may build the result with other macros, so a value that is taken from one is checked.
int64_t NestScope::pin(const Expr& expression) {
  const int64_t value = *constant(expression);
  const std::string text = this->text(expression);
  const bool named = contains(&expression, [&](const Stmt& part) {
    return isa<Expr>(part) && !name_of(llvm::cast<Expr>(part)).empty();
  });
  const std::string check = fmt::format("({}) == {}", text, value);
  if (named && is_index(expression, false) && std::ranges::count(nest.pinned, check) == 0 &&
      !contains(&expression, [&](const Stmt& part) { return declared.contains(named_by(part)); }))
    nest.pinned.push_back(check);
  return value;
}

size_t NestScope::parameter(const Expr& expression) {
  std::string text = name_of(expression);
  if (text.empty()) {
    text = this->text(bare(expression));
    if (contains(&bare(expression),
                 [&](const Stmt& part) { return declared.contains(named_by(part)); }))
      refuse(expression, "uses a variable that the nest declares; declare that before it");
  }
  const auto known = std::ranges::find(nest.parameters, text, &trace::NestParameter::text);
  if (known != nest.parameters.end()) return known - nest.parameters.begin();
  // A store through a pointer could change it.
  for_each_part(&bare(expression), [&](const Stmt& part) {
    const auto* read = dyn_cast<Expr>(&part);
    if (read != nullptr && container_size(*read))
      note_pointers(*container_size(*read)->getCallee());
    if (read && isa<DeclRefExpr, MemberExpr, UnaryOperator>(read) && read->isGLValue() &&
        read->getType()->isIntegerType() && !constant(*read))
      variable(*read, read->getType(), 0);
  });
  nest.parameters.push_back({fmt::format("p{}", nest.parameters.size()), text,
                             trace::fresh_name(nest.names, trace::stem_of(text))});
  return nest.parameters.size() - 1;
}

// Copies of its elements are declared with the type that a macro or a typedef gives it today.
void NestScope::pin_type(const trace::NestVariable& variable, const Expr& base, QualType element) {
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
  if (spelling.empty() || !pinned_types_.insert(spelling + " " + variable.type).second) return;
  std::string first = variable.name;
  for (unsigned i = 0; i < variable.rank; ++i) first += "[0]";
  nest.pinned.push_back(fmt::format("sizeof({0}) == sizeof({1}) && (__typeof__({0}))0.5 {2} 0",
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
      std::ranges::count(nest.pointers, name) == 0)
    nest.pointers.push_back(name);
}

size_t NestScope::declared_variable(const VarDecl& declaration) {
  const auto [entry, added] = variable_of_name.emplace(&declaration, nest.variables.size());
  if (!added) return entry->second;
  const QualType element = ast.getBaseElementType(declaration.getType());
  unsigned rank = 0;
  for (const Type* type = declaration.getType().getTypePtr(); type->isArrayType(); ++rank)
    type = type->getAsArrayTypeUnsafe()->getElementType().getTypePtr();
  using Home = trace::NestVariable::Home;
  nest.variables.push_back(
      {.id = fmt::format("V{}", entry->second),
       .name = trace::fresh_name(nest.names, trace::stem_of(declaration.getNameAsString())),
       .type = type_text(element, ast),
       .rank = rank,
       .home = rank == 0 ? Home::local : Home::heap,
       .floating = element->isFloatingType(),
       .outlives = false});
  return entry->second;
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
                            .start = hidden      ? ""
                                     : container ? name + ".data()"
                                     : rank == 0 ? "&" + name
                                                 : name,
                            .rank = rank,
                            .pointer = !own || container || type->isPointerType(),
                            .floating = element->isFloatingType(),
                            .constant = element.isConstQualified()});
  if (named != nullptr) variable_of_name.emplace(named, nest.variables.size() - 1);
  pin_type(nest.variables.back(), base, element);
  note_pointers(base);
  return nest.variables.size() - 1;
}

}  // namespace perfcast::rewriter
