#include "rewriter/ast.h"

#include <clang/AST/DeclFriend.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Lexer.h>

namespace perfcast::rewriter {

using namespace clang;

namespace {

const Stmt* last_part(const Stmt& statement) {
  if (const auto* directive = dyn_cast<OMPExecutableDirective>(&statement))
    return directive->hasAssociatedStmt() ? directive->getRawStmt() : nullptr;
  if (const auto* loop = dyn_cast<ForStmt>(&statement)) return loop->getBody();
  if (const auto* loop = dyn_cast<WhileStmt>(&statement)) return loop->getBody();
  if (const auto* loop = dyn_cast<CXXForRangeStmt>(&statement)) return loop->getBody();
  if (const auto* choice = dyn_cast<IfStmt>(&statement))
    return choice->getElse() != nullptr ? choice->getElse() : choice->getThen();
  return nullptr;
}

// An accessor is a standard container's, or a function that only returns a repeatable expression.
bool is_accessor(const FunctionDecl* function, int depth);

bool can_repeat_within(const Stmt* expression, int depth) {
  return !contains(expression, [&](const Stmt& part) {
    if (const auto* call = dyn_cast<CallExpr>(&part))
      return !is_accessor(call->getDirectCallee(), depth);
    if (const auto* cast = dyn_cast<CastExpr>(&part)) {
      return cast->getCastKind() == CK_LValueToRValue &&
             cast->getSubExpr()->getType().isVolatileQualified();
    }
    return target_of(part) != nullptr ||
           isa<StmtExpr, CXXNewExpr, CXXConstructExpr, AtomicExpr, VAArgExpr, LambdaExpr>(part);
  });
}

bool is_accessor(const FunctionDecl* function, int depth) {
  if (function == nullptr || depth > 4) return false;
  if (const auto* method = dyn_cast<CXXMethodDecl>(function)) {
    if (method->isVirtual()) return false;
    if (is_array_like(method->getFunctionObjectParameterType())) {
      const std::string name = method->getNameAsString();
      return name == "operator[]" || name == "size" || name == "data";
    }
  }
  const auto* body = dyn_cast_or_null<CompoundStmt>(function->getBody());
  return body != nullptr && body->size() == 1 && isa<ReturnStmt>(body->body_front()) &&
         can_repeat_within(body->body_front(), depth + 1);
}

}  // namespace

void for_each_definition(const Decl& declaration, const std::function<void(const Decl&)>& visit) {
  if (!isa<TranslationUnitDecl>(declaration) && is_in_library(declaration)) return;
  const auto each = [&](const auto& declarations) {
    for (const Decl* inner : declarations) for_each_definition(*inner, visit);
  };
  if (const auto* functions = dyn_cast<FunctionTemplateDecl>(&declaration)) {
    each(functions->specializations());
  } else if (const auto* classes = dyn_cast<ClassTemplateDecl>(&declaration)) {
    each(classes->specializations());
  } else if (const auto* friendly = dyn_cast<FriendDecl>(&declaration)) {
    const Decl* inner = friendly->getFriendDecl();
    if (llvm::isa_and_nonnull<FunctionDecl, FunctionTemplateDecl>(inner))
      for_each_definition(*inner, visit);
  } else if (declaration.isTemplated()) {
    return;
  } else if (const auto* function = dyn_cast<FunctionDecl>(&declaration)) {
    if (function->doesThisDeclarationHaveABody() && !function->isDefaulted() &&
        !function->isImplicit())
      visit(declaration);
  } else if (isa<VarDecl, FieldDecl>(declaration)) {
    visit(declaration);
  } else if (const auto* scope = dyn_cast<DeclContext>(&declaration)) {
    const auto* record = dyn_cast<CXXRecordDecl>(scope);
    if (record == nullptr || !record->isLambda()) each(scope->decls());
  }
}

bool is_in_library(const Decl& declaration) {
  const SourceManager& sources = declaration.getASTContext().getSourceManager();
  const auto* function = dyn_cast<FunctionDecl>(&declaration);
  return declaration.getLocation().isInvalid() ||
         sources.isInSystemHeader(sources.getExpansionLoc(declaration.getLocation())) ||
         (function != nullptr && function->getBuiltinID() != 0 && !function->hasBody());
}

llvm::StringRef std_class_name(QualType type) {
  const CXXRecordDecl* record = type.getNonReferenceType()->getAsCXXRecordDecl();
  return record != nullptr && record->isInStdNamespace() ? record->getName() : "";
}

bool is_array_like(QualType type) {
  return llvm::is_contained({"vector", "array", "span"}, std_class_name(type));
}

bool has_name(const FunctionDecl& function, const std::string& name) {
  return name == function.getNameAsString() || name == function.getQualifiedNameAsString();
}

bool contains(const Stmt* statement, const std::function<bool(const Stmt&)>& test) {
  return statement != nullptr &&
         (test(*statement) || llvm::any_of(statement->children(),
                                           [&](const Stmt* part) { return contains(part, test); }));
}

void for_each_part(const Stmt* statement, const std::function<void(const Stmt&)>& visit) {
  if (statement == nullptr) return;
  visit(*statement);
  for (const Stmt* part : statement->children()) for_each_part(part, visit);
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

bool has_loop(const Stmt* statement) { return contains(statement, llvm::IsaPred<ForStmt>); }

bool can_repeat(const Expr& expression) { return can_repeat_within(&expression, 0); }

std::string written_text(SourceRange tokens, const ASTContext& context) {
  const SourceManager& sources = context.getSourceManager();
  const std::string source =
      Lexer::getSourceText(CharSourceRange::getTokenRange(tokens), sources, context.getLangOpts())
          .str();
  // Token by token, which leaves out comments and line breaks.
  Lexer lexer({}, context.getLangOpts(), source.data(), source.data(),
              source.data() + source.size());
  std::string text;
  Token token;
  for (lexer.LexFromRawLexer(token); token.isNot(tok::eof); lexer.LexFromRawLexer(token)) {
    if (token.is(tok::hash)) return "";
    if (!text.empty() && (token.hasLeadingSpace() || token.isAtStartOfLine())) text += ' ';
    text.append(lexer.getBufferLocation() - token.getLength(), token.getLength());
  }
  return text;
}

std::string text_of(const Expr& expression, const ASTContext& context) {
  std::string text = written_text(expression.getSourceRange(), context);
  if (text.empty()) {
    llvm::raw_string_ostream stream(text);
    expression.printPretty(stream, nullptr, context.getPrintingPolicy());
  }
  return text;
}

std::string variable_of(const Expr& expression) {
  const Expr* bare = expression.IgnoreParenCasts();
  const auto of = [](const Expr* inner) { return variable_of(*inner); };
  const auto member_name = [&](const MemberExpr& member) {
    const std::string name = member.getMemberDecl()->getNameAsString();
    return isa<CXXThisExpr>(member.getBase()->IgnoreParenCasts())
               ? name
               : of(member.getBase()) + (member.isArrow() ? "->" : ".") + name;
  };
  // What is indexed has a name of its own, even if it is a member.
  const auto container = [&](const Expr* inner) {
    const auto* member = dyn_cast<MemberExpr>(inner->IgnoreParenCasts());
    return member != nullptr ? member_name(*member) : of(inner);
  };
  if (const auto* name = dyn_cast<DeclRefExpr>(bare)) return name->getDecl()->getNameAsString();
  if (isa<CXXThisExpr>(bare)) return "this";
  if (const auto* member = dyn_cast<MemberExpr>(bare)) return of(member->getBase());
  if (const auto* element = dyn_cast<ArraySubscriptExpr>(bare))
    return container(element->getBase());
  if (const auto* unary = dyn_cast<UnaryOperator>(bare))
    return unary->getOpcode() == UO_Deref ? container(unary->getSubExpr())
                                          : of(unary->getSubExpr());
  if (const auto* binary = dyn_cast<BinaryOperator>(bare))
    return container(binary->getRHS()->getType()->isPointerType() ? binary->getRHS()
                                                                  : binary->getLHS());
  if (const auto* call = dyn_cast<CXXOperatorCallExpr>(bare)) return container(call->getArg(0));
  if (const auto* call = dyn_cast<CXXMemberCallExpr>(bare)) {
    const auto* method = dyn_cast<MemberExpr>(call->getCallee()->IgnoreParens());
    if (method == nullptr) return "";
    return is_in_library(*method->getMemberDecl()) ? container(method->getBase())
                                                   : member_name(*method);
  }
  const auto* call = dyn_cast<CallExpr>(bare);
  return call != nullptr ? of(call->getCallee()) : "";
}

const ValueDecl* counter_of(const ForStmt& loop) {
  const Expr* step = loop.getInc() != nullptr ? loop.getInc()->IgnoreImplicit() : nullptr;
  while (const auto* binary = dyn_cast_or_null<BinaryOperator>(step)) step = binary->getLHS();
  if (const auto* unary = dyn_cast_or_null<UnaryOperator>(step)) step = unary->getSubExpr();
  if (const auto* call = dyn_cast_or_null<CXXOperatorCallExpr>(step)) step = call->getArg(0);
  return step != nullptr ? named_by(*step) : nullptr;
}

std::pair<const VarDecl*, const Expr*> start_of(const ForStmt& loop) {
  if (const auto* declaration = dyn_cast_or_null<DeclStmt>(loop.getInit());
      declaration != nullptr && declaration->isSingleDecl()) {
    if (const auto* counter = dyn_cast<VarDecl>(declaration->getSingleDecl()))
      return {counter, counter->getInit()};
  }
  const auto* assignment = dyn_cast_or_null<BinaryOperator>(loop.getInit());
  if (assignment == nullptr || assignment->getOpcode() != BO_Assign) return {};
  return {dyn_cast_or_null<VarDecl>(named_by(*assignment->getLHS())), assignment->getRHS()};
}

SourceLocation last_token(const Stmt& statement, const ASTContext& context) {
  if (const Stmt* part = last_part(statement)) return last_token(*part, context);
  const SourceManager& sources = context.getSourceManager();
  const SourceLocation last = sources.getExpansionRange(statement.getEndLoc()).getEnd();
  if (isa<CompoundStmt, NullStmt>(statement) && !statement.getEndLoc().isMacroID()) return last;
  const auto next = Lexer::findNextToken(last, sources, context.getLangOpts());
  return next && next->is(tok::semi) ? next->getLocation() : last;
}

}  // namespace perfcast::rewriter
