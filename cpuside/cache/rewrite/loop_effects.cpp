#include "cpuside/cache/rewrite/loop_effects.h"

#include <fmt/ranges.h>
#include <llvm/Support/SaveAndRestore.h>

#include <algorithm>
#include <set>

#include "cpuside/cache/rewrite/syntax.h"

namespace perfcast::cache {

using namespace clang;
using namespace rewriter;
using llvm::SaveAndRestore;

namespace {

struct NotUnderstood {};

void expect(bool condition) {
  if (!condition) throw NotUnderstood();
}

class Collector {
 public:
  Collector(const ForStmt& loop, const ASTContext& context) : context_(context), outermost_(loop) {
    for_each_part(&loop, [&](const Stmt& part) {
      if (const VarDecl* variable = variable_named(target_of(part))) changed_.insert(variable);
    });
    visit_loop(loop);
  }

  LoopEffects found;

 private:
  // The call of an accessor whose body is being read in its place.
  struct Frame {
    const CallExpr* call;
    const Expr* object;
    const Frame* caller;
  };

  Polynomial symbol(const std::string& meaning) {
    return {
        {{symbols_.try_emplace(meaning, fmt::format("p{}", symbols_.size())).first->second}, 1}};
  }

  // If the name is an accessor's parameter or an unchanged local, calls `use` with its definition.
  template <class Use>
  auto substitute(const Expr& name, const Use& use) -> std::optional<decltype(use(name))> {
    const VarDecl* variable = variable_named(&name);
    if (const auto* parameter = dyn_cast_or_null<ParmVarDecl>(variable);
        parameter != nullptr && frame_ != nullptr) {
      const bool after_object = isa<CXXOperatorCallExpr>(frame_->call) && frame_->object != nullptr;
      const Expr* argument =
          frame_->call->getArg(parameter->getFunctionScopeIndex() + (after_object ? 1 : 0));
      expect(!changed_.contains(variable));
      const SaveAndRestore frame(frame_, frame_->caller);
      return use(*argument);
    }
    if (!declared_.contains(variable) || !variable->hasInit() ||
        (changed_.contains(variable) && !variable->getType()->isReferenceType()))
      return std::nullopt;
    return use(*variable->getInit());
  }

  // Calls `use` with the returned expression of a function that is a single `return`.
  template <class Use>
  auto inline_call(const CallExpr& call, const Use& use) {
    const FunctionDecl* function = call.getDirectCallee();
    const auto* body =
        function != nullptr ? dyn_cast_or_null<CompoundStmt>(function->getBody()) : nullptr;
    const auto* method = dyn_cast_or_null<CXXMethodDecl>(function);
    const auto* result =
        body != nullptr && body->size() == 1 ? dyn_cast<ReturnStmt>(body->body_front()) : nullptr;
    expect(result != nullptr && result->getRetValue() != nullptr && !is_in_library(*function) &&
           (method == nullptr || (!method->isVirtual() && !method->getParent()->isLambda() &&
                                  !method->isExplicitObjectMemberFunction())));
    // The trace shows which array is accessed only if the call returns a reference.
    expect(!contains(body, [&](const Stmt& part) {
      return target_of(part) != nullptr ||
             (!call.isGLValue() && isa<ArraySubscriptExpr, CXXOperatorCallExpr>(part));
    }));
    const auto* member = dyn_cast<CXXMemberCallExpr>(&call);
    const Frame inner{&call,
                      member != nullptr ? member->getImplicitObjectArgument()
                      : method != nullptr && isa<CXXOperatorCallExpr>(call) ? call.getArg(0)
                                                                            : nullptr,
                      frame_};
    for (const Expr* argument : call.arguments()) {
      if (!argument->isGLValue()) read(*argument);
    }
    const SaveAndRestore depth(depth_, depth_ + 1);
    expect(depth_ < 8);
    const SaveAndRestore frame(frame_, &inner);
    return use(*result->getRetValue());
  }

  Symbolic value_of(const Expr& whole) {
    const Expr* bare = whole.IgnoreParens();
    expect(--budget_ > 0);
    if (!bare->getType()->isIntegralOrEnumerationType()) return std::nullopt;
    if (Expr::EvalResult result;
        bare->EvaluateAsInt(result, context_) && result.Val.getInt().isRepresentableByInt64())
      return constant(result.Val.getInt().getExtValue());
    const auto again = [&](const Expr& other) { return value_of(other); };
    if (const auto* conversion = dyn_cast<CastExpr>(bare)) {
      const bool wraps = conversion->getCastKind() != CK_LValueToRValue &&
                         context_.getTypeSize(bare->getType()) < 32;
      return wraps ? std::nullopt : value_of(*conversion->getSubExpr());
    }
    if (const auto* binary = dyn_cast<BinaryOperator>(bare);
        binary != nullptr && !binary->isAssignmentOp()) {
      const Symbolic left = value_of(*binary->getLHS());
      const Symbolic right = value_of(*binary->getRHS());
      if (binary->isAdditiveOp()) return sum(left, right, binary->getOpcode() == BO_Add ? 1 : -1);
      if (binary->getOpcode() == BO_Mul) return product(left, right);
      if (!is_invariant(left) || !is_invariant(right)) return std::nullopt;
      return symbol(fmt::format("{} {} {}", *left, binary->getOpcodeStr().str(), *right));
    }
    if (const auto* unary = dyn_cast<UnaryOperator>(bare);
        unary != nullptr && unary->getOpcode() == UO_Minus)
      return sum(Polynomial(), value_of(*unary->getSubExpr()), -1);
    const auto* member = dyn_cast<CXXMemberCallExpr>(bare);
    if (member != nullptr && is_contiguous(member->getObjectType()) &&
        is_pure(*member->getMethodDecl()))
      return symbol_at("size", object_of(*member->getImplicitObjectArgument()));
    if (const auto* call = dyn_cast<CallExpr>(bare);
        call != nullptr && !isa<CXXOperatorCallExpr>(call))
      return call->getDirectCallee() != nullptr && is_pure(*call->getDirectCallee())
                 ? std::nullopt
                 : inline_call(*call, again);
    const VarDecl* variable = variable_named(bare);
    if (const auto counter = counters_.find(variable); counter != counters_.end())
      return Polynomial{{{counter->second}, 1}};
    if (const auto meant = substitute(*bare, again)) return *meant;
    if (changed_.contains(variable) || !bare->isLValue() || target_of(*bare) != nullptr ||
        isa<ConditionalOperator>(bare))
      return std::nullopt;
    return symbol_at("", location_of(*bare));
  }

  // A symbol for the value at a fixed location. If the loop writes there, that is a dependence
  // anyway.
  Symbolic symbol_at(std::string meaning, const Location& place) {
    if (!std::ranges::all_of(place.subscripts, is_invariant)) return std::nullopt;
    for (const Symbolic& subscript : place.subscripts) meaning += fmt::format("{}", *subscript);
    return symbol(meaning + place.array);
  }

  Location indexed(Location place, const Expr& index, int64_t sign = 1) {
    read(index);
    expect(!place.subscripts.empty());
    place.subscripts.back() = sum(place.subscripts.back(), value_of(index), sign);
    return place;
  }

  Location dereference(Location pointer) {
    add(pointer, false);
    pointer.via_row_pointer = !std::ranges::all_of(pointer.subscripts, is_invariant);
    pointer.array += '*';
    pointer.subscripts.emplace_back(Polynomial());
    return pointer;
  }

  Location object_of(const Expr& object) {
    return object.getType()->isPointerType() ? pointee_of(object) : location_of(object);
  }

  Location pointee_of(const Expr& pointer) {
    const Expr* bare = pointer.IgnoreParens();
    const auto again = [&](const Expr& other) { return pointee_of(other); };
    if (isa<CXXThisExpr>(bare)) {
      if (frame_ == nullptr) return {"this", {Polynomial()}};
      const Expr* object = frame_->object;
      const SaveAndRestore frame(frame_, frame_->caller);
      return object_of(*object);
    }
    if (const auto* binary = dyn_cast<BinaryOperator>(bare);
        binary != nullptr && binary->isAdditiveOp()) {
      expect(binary->getLHS()->getType()->isPointerType());
      return indexed(pointee_of(*binary->getLHS()), *binary->getRHS(),
                     binary->getOpcode() == BO_Add ? 1 : -1);
    }
    if (const auto* unary = dyn_cast<UnaryOperator>(bare);
        unary != nullptr && unary->getOpcode() == UO_AddrOf) {
      expect(isa<ArraySubscriptExpr, CXXOperatorCallExpr>(unary->getSubExpr()->IgnoreParens()));
      return location_of(*unary->getSubExpr());
    }
    const auto* conversion = dyn_cast<CastExpr>(bare);
    expect(conversion != nullptr);
    const Expr& operand = *conversion->getSubExpr();
    if (conversion->getCastKind() == CK_NoOp) return pointee_of(operand);
    if (conversion->getCastKind() == CK_ArrayToPointerDecay) {
      Location array = location_of(operand);
      array.subscripts.emplace_back(Polynomial());
      return array;
    }
    expect(conversion->getCastKind() == CK_LValueToRValue &&
           !changed_.contains(variable_named(&operand)));
    const auto meant = substitute(operand, again);
    return meant ? *meant : dereference(location_of(operand));
  }

  Location location_of(const Expr& lvalue) {
    const Expr* bare = lvalue.IgnoreParens();
    expect(--budget_ > 0 && !bare->getType().isVolatileQualified() &&
           !bare->getType()->isAtomicType());
    const auto again = [&](const Expr& other) { return location_of(other); };
    if (const auto* conversion = dyn_cast<CastExpr>(bare);
        conversion != nullptr && conversion->getCastKind() == CK_NoOp)
      return location_of(*conversion->getSubExpr());
    if (const auto* element = dyn_cast<ArraySubscriptExpr>(bare))
      return indexed(pointee_of(*element->getBase()), *element->getIdx());
    if (const auto* unary = dyn_cast<UnaryOperator>(bare);
        unary != nullptr && unary->getOpcode() == UO_Deref)
      return pointee_of(*unary->getSubExpr());
    if (const auto* member = dyn_cast<MemberExpr>(bare)) {
      const auto* field = dyn_cast<FieldDecl>(member->getMemberDecl());
      expect(field != nullptr && !field->getParent()->isUnion());
      Location place = object_of(*member->getBase());
      place.subscripts.emplace_back(constant(field->getFieldIndex()));
      return field->getType()->isReferenceType() ? dereference(place) : place;
    }
    const auto* index = dyn_cast<CXXOperatorCallExpr>(bare);
    if (index != nullptr && index->getOperator() == OO_Subscript &&
        is_contiguous(index->getArg(0)->getType())) {
      // A std::array or a vector owns its elements, so unlike spans, two of them never overlap.
      Location place = location_of(*index->getArg(0));
      if (std_class_name(index->getArg(0)->getType()) == "span")
        return indexed(dereference(place), *index->getArg(1));
      place.subscripts.emplace_back(Polynomial());
      return indexed(place, *index->getArg(1));
    }
    if (const auto* call = dyn_cast<CallExpr>(bare)) return inline_call(*call, again);
    const VarDecl* variable = isa<DeclRefExpr>(bare) ? variable_named(bare) : nullptr;
    expect(variable != nullptr);
    if (variable->getType()->isReferenceType()) {
      if (const auto meant = substitute(*bare, again)) return *meant;
    }
    Location place{fmt::format("{}", static_cast<const void*>(variable->getCanonicalDecl()))};
    if (const auto own = private_.find(variable); own != private_.end()) {
      for (size_t i = 0; i < own->second; ++i)
        place.subscripts.emplace_back(Polynomial{{{loops_.at(i).counter}, 1}});
    }
    return place;
  }

  void add(Location place, bool writes,
           std::optional<BinaryOperatorKind> reduction = std::nullopt) {
    found.effects.push_back({std::move(place), writes, reduction, in_header_, loops_});
  }

  void write(const Expr& target, std::optional<BinaryOperatorKind> reduction = std::nullopt) {
    expect(!in_header_ && !counters_.contains(variable_named(&target)));
    add(location_of(target), true, reduction);
  }

  void read(const Expr& whole, bool is_unused = false) {
    const Expr* bare = whole.IgnoreParens();
    expect(--budget_ > 0);
    const auto operands = [&](const Stmt* but = nullptr) {
      for (const Stmt* part : bare->children()) {
        if (part != but) read(*cast<Expr>(part));
      }
    };
    const auto* call = dyn_cast<CallExpr>(bare);
    const FunctionDecl* callee = call != nullptr ? call->getDirectCallee() : nullptr;
    const auto* overloaded = dyn_cast<CXXOperatorCallExpr>(bare);
    const auto* unary = dyn_cast<UnaryOperator>(bare);
    if (const Expr* target = target_of(*bare)) {
      operands(target);
      write(*target, is_unused ? reduction_of(*bare) : std::nullopt);
    } else if (overloaded != nullptr && overloaded->isAssignmentOp() && callee != nullptr &&
               (callee->isTrivial() || std_class_name(call->getArg(0)->getType()) == "complex")) {
      read(*call->getArg(1));
      write(*call->getArg(0));
    } else if (callee != nullptr && is_pure(*callee)) {
      const auto* member = dyn_cast<CXXMemberCallExpr>(call);
      if (member != nullptr && !is_contiguous(member->getObjectType()))
        add(object_of(*member->getImplicitObjectArgument()), false);
      for (const Expr* argument : call->arguments()) read(*argument);
    } else if (call != nullptr && !call->isGLValue()) {
      inline_call(*call, [&](const Expr& result) { read(result); });
    } else if (const auto* construction = dyn_cast<CXXConstructExpr>(bare)) {
      expect(construction->getConstructor()->isTrivial() ||
             std_class_name(bare->getType()) == "complex");
      operands();
    } else if (bare->getType()->isPointerType() && !bare->isGLValue() &&
               (isa<CXXThisExpr>(bare) || (unary != nullptr && unary->getOpcode() == UO_AddrOf) ||
                bare->IgnoreImpCasts()->getType()->isArrayType())) {
      pointee_of(*bare);
    } else if (isa<DeclRefExpr>(bare) &&
               (variable_named(bare) == nullptr || counters_.contains(variable_named(bare)))) {
      expect(!isa<BindingDecl>(cast<DeclRefExpr>(bare)->getDecl()));
    } else if (call != nullptr || isa<DeclRefExpr, MemberExpr, ArraySubscriptExpr>(bare) ||
               (unary != nullptr && unary->getOpcode() == UO_Deref)) {
      add(location_of(*bare), false);
    } else if (isa<BinaryOperator, UnaryOperator, CastExpr, ConditionalOperator, InitListExpr,
                   FullExpr, MaterializeTemporaryExpr>(bare)) {
      operands();
    } else {
      expect(bare->isEvaluatable(context_));
    }
  }

  // A variable that each iteration assigns before using it is private: it carries no dependence.
  void find_private(const Stmt* body) {
    const auto* block = dyn_cast<CompoundStmt>(body);
    std::vector<const Stmt*> before;
    for (const Stmt* statement :
         block != nullptr ? std::vector<const Stmt*>(block->body_begin(), block->body_end())
                          : std::vector{body}) {
      const auto* assignment = dyn_cast<BinaryOperator>(statement);
      const VarDecl* variable = assignment != nullptr && assignment->getOpcode() == BO_Assign
                                    ? variable_named(assignment->getLHS())
                                    : nullptr;
      expect(--budget_ > 0 && before.size() < 500);
      if (variable != nullptr && !variable->getType()->isReferenceType() &&
          mentions(statement, variable) == 1 &&
          mentions(body, variable) == mentions(&outermost_, variable) &&
          std::ranges::none_of(before,
                               [&](const Stmt* other) { return mentions(other, variable) > 0; }))
        private_[variable] = loops_.size();
      if (contains(statement, llvm::IsaPred<ContinueStmt>)) return;
      before.push_back(statement);
    }
  }

  // Returns whether the condition bounds the counter from above.
  bool add_bound(const Expr& condition, CountedLoop& loop) {
    const auto* test = dyn_cast<BinaryOperator>(condition.IgnoreParenImpCasts());
    expect(test != nullptr &&
           (test->isRelationalOp() || test->getOpcode() == BO_LAnd || test->getOpcode() == BO_NE));
    if (test->getOpcode() == BO_LAnd) {
      add_bound(*test->getRHS(), loop);
      return add_bound(*test->getLHS(), loop);
    }
    read(*test);
    const bool less = test->getOpcode() == BO_LT || test->getOpcode() == BO_LE;
    const Symbolic gap = sum(value_of(*(less ? test->getRHS() : test->getLHS())),
                             value_of(*(less ? test->getLHS() : test->getRHS())), -1);
    expect(gap && gap->contains({loop.counter}));
    if (test->getOpcode() == BO_NE) return true;
    const bool strict = test->getOpcode() == BO_LT || test->getOpcode() == BO_GT;
    loop.bounds.push_back(sum(gap, constant(strict ? -1 : 0)).value_or(Polynomial()));
    return gap->at({loop.counter}) < 0;
  }

  void visit_loop(const ForStmt& loop) {
    const auto* counter = dyn_cast_or_null<VarDecl>(counter_of(loop));
    const auto [started, start] = start_of(loop);
    expect(counter != nullptr && counter->getType()->isIntegerType() && started == counter &&
           start != nullptr && loop.getCond() != nullptr && target_of(*loop.getInc()) != nullptr &&
           !counters_.contains(counter));
    in_header_ = true;
    read(*start);
    const Symbolic first = value_of(*start);
    CountedLoop counted{counters_[counter] = fmt::format("i{}", next_counter_++)};
    counted.ascends = add_bound(*loop.getCond(), counted);
    if (const auto* step = dyn_cast<BinaryOperator>(loop.getInc())) {
      read(*step->getRHS());
      expect((step->getOpcode() == BO_AddAssign || step->getOpcode() == BO_SubAssign) &&
             is_invariant(value_of(*step->getRHS())) && !counted.bounds.empty());
    } else {
      counted.ascends = cast<UnaryOperator>(loop.getInc())->isIncrementOp();
    }
    const Symbolic self = Polynomial{{{counted.counter}, 1}};
    const Symbolic since = counted.ascends ? sum(self, first, -1) : sum(first, self, -1);
    expect(since.has_value());
    counted.bounds.push_back(since.value_or(Polynomial()));
    in_header_ = false;

    loops_.push_back(counted);
    const Stmt* body = loop.getBody();
    const auto* block = dyn_cast<CompoundStmt>(body);
    const bool is_innermost = !has_loop(body);
    found.perfect &=
        is_innermost ||
        isa<ForStmt>(block != nullptr && block->size() == 1 ? block->body_front() : body);
    find_private(body);
    const SaveAndRestore may_continue(may_continue_, is_innermost);
    visit(body);
    loops_.pop_back();
    counters_.erase(counter);
    ended_.insert(counter);
  }

  void visit(const Stmt* statement) {
    if (statement == nullptr) return;
    if (const auto* expression = dyn_cast<Expr>(statement)) {
      // After its loop a counter has a value that the bounds do not tell.
      expect(!contains(expression, [&](const Stmt& part) {
        return ended_.contains(variable_named(&part)) && !counters_.contains(variable_named(&part));
      }));
      return read(*expression, true);
    }
    if (const auto* loop = dyn_cast<ForStmt>(statement)) return visit_loop(*loop);
    if (const auto* declarations = dyn_cast<DeclStmt>(statement)) {
      for (const Decl* declaration : declarations->decls()) {
        const auto* variable = dyn_cast<VarDecl>(declaration);
        expect(variable != nullptr && variable->hasLocalStorage() &&
               !isa<DecompositionDecl>(variable));
        private_[variable] = loops_.size();
        if (variable->hasInit()) read(*variable->getInit());
        declared_.insert(variable);
      }
    } else if (const auto* choice = dyn_cast<IfStmt>(statement)) {
      expect(!choice->isConsteval());
      for (const Stmt* part : choice->children()) {
        part == choice->getCond() ? read(*choice->getCond()) : visit(part);
      }
    } else {
      expect(isa<CompoundStmt, NullStmt>(statement) ||
             (isa<ContinueStmt>(statement) && may_continue_));
      for (const Stmt* part : statement->children()) visit(part);
    }
  }

  const ASTContext& context_;
  const ForStmt& outermost_;
  std::set<const VarDecl*> changed_;
  std::set<const VarDecl*> declared_;
  std::set<const VarDecl*> ended_;
  std::map<const VarDecl*, size_t> private_;  // private to this many of the outer loops
  std::map<const VarDecl*, std::string> counters_;
  std::map<std::string, std::string> symbols_;
  std::vector<CountedLoop> loops_;
  const Frame* frame_ = nullptr;
  int depth_ = 0;
  int next_counter_ = 0;
  int budget_ = 20'000;  // steps, so that a huge body costs no more than a large one
  bool in_header_ = false;
  bool may_continue_ = false;
};

}  // namespace

std::optional<LoopEffects> effects_of(const ForStmt& loop, const ASTContext& context) try {
  return Collector(loop, context).found;
} catch (const NotUnderstood&) {
  return std::nullopt;
}

}  // namespace perfcast::cache
