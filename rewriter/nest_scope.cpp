#include "rewriter/nest_scope.h"

#include <clang/AST/Attr.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Lexer.h>
#include <fmt/format.h>

#include <algorithm>

namespace perfcast::rewriter {

using namespace clang;

namespace {

// A named constant up to this is an offset or a stride; a larger one is a size.
constexpr int64_t small = 8;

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

isl::pw_aff NestScope::value(const Expr& expression, const isl::set& where) {
  if (!expression.getType()->isIntegralOrEnumerationType())
    refuse(expression, "is not an integer, but a bound or a subscript depends on it");
  const auto as_parameter = [&] {
    const size_t index = parameter(expression);
    return symbol(nest.parameters[index].id);
  };
  const auto converted = [&](const isl::pw_aff& result, QualType from) {
    const QualType to = expression.getType();
    const unsigned bits = ast.getIntWidth(to);
    const bool is_unsigned = to->isUnsignedIntegerOrEnumerationType();
    if (is_unsigned) rule_out(where.intersect(result.lt_set(number(0))));
    if ((is_unsigned || bits < ast.getIntWidth(from)) && bits < 64) {
      const int64_t end = int64_t{1} << (is_unsigned ? bits : bits - 1);
      rule_out(where.intersect(result.ge_set(number(end)).unite(result.lt_set(number(-end)))));
    }
    return result;
  };
  if (const auto* cast = dyn_cast<CastExpr>(&expression);
      cast != nullptr && cast->getSubExpr()->getType()->isIntegralOrEnumerationType()) {
    const isl::pw_aff inner = value(*cast->getSubExpr(), where);
    if (cast->getCastKind() == CK_IntegralToBoolean) refuse(expression, "is not affine");
    return cast->getCastKind() == CK_IntegralCast ? converted(inner, cast->getSubExpr()->getType())
                                                  : inner;
  }
  if (const auto found = shorthands.find(named_by(expression)); found != shorthands.end())
    return value(*found->second, where);
  if (const auto depth = depth_of(expression)) return symbol(fmt::format("i{}", *depth));
  const std::optional<int64_t> known = constant(expression);
  if (!name_of(expression).empty())
    return known && std::abs(*known) <= small ? number(pin(expression)) : as_parameter();
  if (const auto* inner = dyn_cast<ParenExpr>(&expression))
    return value(*inner->getSubExpr(), where);
  if (const auto* inner = dyn_cast<MaterializeTemporaryExpr>(&expression))
    return value(*inner->getSubExpr(), where);
  if (const auto* inner = dyn_cast<FullExpr>(&expression))
    return value(*inner->getSubExpr(), where);
  if (const auto* binary = dyn_cast<BinaryOperator>(&expression)) {
    const isl::pw_aff result = arithmetic(*binary, where);
    if (!result.is_null()) return converted(result, expression.getType());
  } else if (const auto* unary = dyn_cast<UnaryOperator>(&expression)) {
    if (unary->getOpcode() == UO_Plus) return value(*unary->getSubExpr(), where);
    if (unary->getOpcode() == UO_Minus)
      return converted(value(*unary->getSubExpr(), where).neg(), expression.getType());
  } else if (const auto* choice = dyn_cast<ConditionalOperator>(&expression)) {
    const isl::set yes = condition(*choice->getCond(), where);
    const isl::pw_aff first = value(*choice->getTrueExpr(), where.intersect(yes));
    return first.intersect_params(yes).union_add(
        value(*choice->getFalseExpr(), where.subtract(yes)).intersect_params(yes.complement()));
  } else if (const auto* call = dyn_cast<CallExpr>(&expression)) {
    const FunctionDecl* callee = call->getDirectCallee();
    const std::string name = callee && callee->isInStdNamespace() ? callee->getNameAsString() : "";
    if (call->getNumArgs() == 2 && (name == "min" || name == "max")) {
      const isl::pw_aff first = value(*call->getArg(0), where);
      const isl::pw_aff second = value(*call->getArg(1), where);
      return name == "min" ? first.min(second) : first.max(second);
    }
  }
  if (known && isa<IntegerLiteral, CharacterLiteral>(expression)) return number(*known);
  if (is_index(expression, false)) return as_parameter();
  const bool changes = !path(expression).empty();
  refuse(expression, changes ? "changes inside the nest, but a bound or a subscript depends on it"
                     : contains(&expression,
                                [](const Stmt& part) {
                                  return isa<ArraySubscriptExpr, CXXOperatorCallExpr>(part);
                                })
                         ? "is data, but a bound or a subscript depends on it"
                         : "is not affine in the loops' counters");
}

isl::pw_aff NestScope::factor(const Expr& expression, const isl::set& where) {
  return constant(expression) ? number(pin(expression)) : value(expression, where);
}

// Null if the operation is not affine.
isl::pw_aff NestScope::arithmetic(const BinaryOperator& operation, const isl::set& where) {
  const Expr* left = operation.getLHS();
  const Expr* right = operation.getRHS();
  const BinaryOperatorKind kind = operation.getOpcode();
  if (kind == BO_Add || kind == BO_Sub) {
    const isl::pw_aff first = value(*left, where);
    return kind == BO_Add ? first.add(value(*right, where)) : first.sub(value(*right, where));
  }
  const auto magnitude = [&](const Expr* factor) {
    return std::abs(constant(*factor).value_or(INT64_MAX));
  };
  if (kind == BO_Mul && magnitude(left) < magnitude(right)) std::swap(left, right);
  const std::optional<int64_t> factor = constant(*right);
  if (!factor || (is_index(operation, false) && is_extent(*right))) return {};
  if (kind == BO_Mul) return value(*left, where).mul(number(pin(*right)));
  if (kind == BO_Div && *factor > 0) return value(*left, where).tdiv_q(number(pin(*right)));
  if (kind == BO_Rem && *factor > 0) return value(*left, where).tdiv_r(number(pin(*right)));
  if ((kind != BO_Shl && kind != BO_Shr) || *factor < 0 || *factor > 30) return {};
  const isl::pw_aff power = number(int64_t{1} << pin(*right));
  return kind == BO_Shl ? value(*left, where).mul(power) : value(*left, where).div(power).floor();
}

isl::set NestScope::condition(const Expr& expression, const isl::set& where) {
  const Expr& inner = *expression.IgnoreParenImpCasts()->IgnoreImplicit();
  if (const auto* unary = dyn_cast<UnaryOperator>(&inner); unary && unary->getOpcode() == UO_LNot)
    return condition(*unary->getSubExpr(), where).complement();
  const auto* binary = dyn_cast<BinaryOperator>(&inner);
  if (binary != nullptr && binary->isLogicalOp()) {
    const isl::set first = condition(*binary->getLHS(), where);
    return binary->getOpcode() == BO_LAnd
               ? first.intersect(condition(*binary->getRHS(), where.intersect(first)))
               : first.unite(condition(*binary->getRHS(), where.subtract(first)));
  }
  if (binary == nullptr || !binary->isComparisonOp()) return value(inner, where).ne_set(number(0));
  const isl::pw_aff left = value(*binary->getLHS(), where);
  const isl::pw_aff right = value(*binary->getRHS(), where);
  switch (binary->getOpcode()) {
    case BO_LT: return left.lt_set(right);
    case BO_LE: return left.le_set(right);
    case BO_GT: return left.gt_set(right);
    case BO_GE: return left.ge_set(right);
    case BO_EQ: return left.eq_set(right);
    case BO_NE: return left.ne_set(right);
    default: refuse(inner, "is not affine");
  }
}

std::optional<isl::set> NestScope::affine_condition(const Expr& expression, const isl::set& where) {
  if (!is_index(expression)) return std::nullopt;
  try {
    return condition(expression, where);
  } catch (const NotAffine&) {
    return std::nullopt;
  }
}

bool NestScope::is_extent(const Expr& expression) const {
  const std::optional<int64_t> known = constant(expression);
  return is_index(expression, false) &&
         (!known || (*known > small && contains(&expression, [&](const Stmt& part) {
           return isa<Expr>(part) && !name_of(llvm::cast<Expr>(part)).empty();
         })));
}

Subscripts NestScope::flattened(const Expr& expression, const isl::set& where) {
  const Expr* inner = &bare(expression);
  if (const auto* cast = dyn_cast<ExplicitCastExpr>(inner);
      cast != nullptr && inner->getType()->isIntegerType() &&
      ast.getIntWidth(inner->getType()) == 64 && cast->getSubExpr()->getType()->isIntegerType())
    return flattened(*cast->getSubExpr(), where);
  const auto* binary = dyn_cast<BinaryOperator>(inner);
  const auto whole = [&] { return Subscripts{{value(expression, where)}, {}}; };
  if (binary == nullptr || !name_of(expression).empty()) return whole();
  const Expr* left = binary->getLHS();
  const Expr* right = binary->getRHS();
  if (binary->getOpcode() == BO_Mul) {
    if (!is_extent(*right)) std::swap(left, right);
    if (!is_extent(*right) || (constant(*left) && is_index(*left, false))) return whole();
    Subscripts rows = flattened(*left, where);
    rows.parts.push_back(number(0));
    rows.extents.push_back(parameter(*right->IgnoreImpCasts()));
    return rows;
  }
  if (!binary->isAdditiveOp()) return whole();
  Subscripts sum = flattened(*left, where);
  Subscripts term = flattened(*right, where);
  if (sum.extents.empty() && term.extents.empty()) return whole();
  // In a[i * n + j - n], the last term is a whole row.
  if (term.extents.empty() && name_of(*right) == nest.parameters[sum.extents.back()].text)
    term = {{number(1), number(0)}, {sum.extents.back()}};
  if (binary->getOpcode() == BO_Sub) {
    for (isl::pw_aff& part : term.parts) part = part.neg();
  }
  if (sum.parts.size() < term.parts.size()) std::swap(sum, term);
  if (!std::equal(term.extents.rbegin(), term.extents.rend(), sum.extents.rbegin()))
    refuse(expression, "multiplies counters by different sizes, which is not affine");
  const size_t skip = sum.parts.size() - term.parts.size();
  for (size_t i = 0; i < term.parts.size(); ++i)
    sum.parts[skip + i] = sum.parts[skip + i].add(term.parts[i]);
  return sum;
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
