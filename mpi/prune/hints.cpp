#include "mpi/prune/hints.h"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

#include "mpi/prune/slice.h"

namespace perfcast::mpi {

using namespace llvm;

namespace {

struct ExitTest {
  FCmpInst* comparison;
  bool exits_if;
  bool before_body;    // the test runs once more than the body
  bool chosen = true;  // if not, the test is taken never to end the loop
};

void find_tests(Value* condition, ExitTest test, std::vector<ExitTest>& tests) {
  using namespace PatternMatch;
  Value* first = nullptr;
  Value* second = nullptr;
  if (match(condition, m_LogicalOp(m_Value(first), m_Value(second)))) {
    find_tests(first, test, tests);
    find_tests(second, test, tests);
  } else if (match(condition, m_Not(m_Value(first)))) {
    test.exits_if = !test.exits_if;
    find_tests(first, test, tests);
  } else if (match(condition, m_Freeze(m_Value(first)))) {
    find_tests(first, test, tests);
  } else if (auto* joined = dyn_cast<PHINode>(condition)) {  // && and || without optimisation
    for (Value* part : joined->incoming_values()) {
      if (!isa<PHINode>(part)) find_tests(part, test, tests);
    }
  } else if (isa<FCmpInst>(condition)) {
    test.comparison = cast<FCmpInst>(condition);
    tests.push_back(test);
  }
}

std::vector<ExitTest> tests_of(const Loop& loop, const DominatorTree& dominators) {
  SmallVector<BasicBlock*> exiting;
  loop.getExitingBlocks(exiting);
  std::vector<ExitTest> tests;
  for (BasicBlock* block : exiting) {
    const auto* branch = dyn_cast<BranchInst>(block->getTerminator());
    if (branch == nullptr || !branch->isConditional()) continue;
    const bool first = none_of(loop.blocks(), [&](BasicBlock* earlier) {
      return dominators.dominates(earlier, block) && any_of(*earlier, [](const Instruction& one) {
               const auto* call = dyn_cast<CallBase>(&one);
               return call != nullptr && call->mayWriteToMemory() &&
                      !looks_like_maths(call->getCalledFunction());
             });
    });
    const bool exits_if = !loop.contains(branch->getSuccessor(0));
    const bool aborts =
        isa<UnreachableInst>(branch->getSuccessor(exits_if ? 0 : 1)->getTerminator());
    find_tests(branch->getCondition(),
               {nullptr, exits_if, first && !loop.isLoopLatch(block), !aborts}, tests);
  }
  return tests;
}

void replace(FCmpInst* comparison, const std::function<Value*(IRBuilder<>&)>& hinted) {
  IRBuilder<> builder(comparison->getNextNode());
  Type* truth = builder.getInt1Ty();
  CallInst* choice = builder.CreateCall(
      comparison->getModule()->getOrInsertFunction(hint_function, truth, truth, truth),
      {comparison, hinted(builder)});
  comparison->replaceUsesWithIf(choice, [&](const Use& use) { return use.getUser() != choice; });
}

void count_iterations(const Loop& loop, const std::vector<ExitTest>& tests, unsigned index,
                      const LoopInfo& loops) {
  BasicBlock* header = loop.getHeader();
  IRBuilder<> builder(&header->front());
  PHINode* done = builder.CreatePHI(builder.getInt64Ty(), 2);
  builder.SetInsertPoint(header->getFirstInsertionPt());
  Value* iteration = builder.CreateAdd(done, builder.getInt64(1));
  for (BasicBlock* from : predecessors(header))
    done->addIncoming(loop.contains(from) ? iteration : builder.getInt64(0), from);
  Value* hints = header->getModule()->getOrInsertGlobal("perfcast_hints", builder.getInt64Ty());
  Value* count = builder.CreateLoad(builder.getInt64Ty(),
                                    builder.CreateConstGEP1_64(builder.getInt64Ty(), hints, index));
  for (const ExitTest& test : tests) {
    // The optimiser puts a copy of a `while` loop's test before the loop.
    std::vector<FCmpInst*> guards;
    for (Instruction& other : instructions(*header->getParent())) {
      auto* guard = dyn_cast<FCmpInst>(&other);
      if (guard && guard->getDebugLoc() && guard->getDebugLoc() == test.comparison->getDebugLoc() &&
          !loop.contains(guard) && loops.getLoopFor(guard->getParent()) == loop.getParentLoop())
        guards.push_back(guard);
    }
    for (FCmpInst* guard : guards) {
      const bool same = guard->getPredicate() == test.comparison->getPredicate();
      if (same || guard->getInversePredicate() == test.comparison->getPredicate())
        replace(guard, [&](IRBuilder<>& at) { return at.getInt1(same != test.exits_if); });
    }
    replace(test.comparison, [&](IRBuilder<>& at) {
      return !test.chosen ? at.getInt1(!test.exits_if)
                          : at.CreateICmp(test.exits_if ? CmpInst::ICMP_UGE : CmpInst::ICMP_ULT,
                                          test.before_body ? done : iteration, count);
    });
  }
}

}  // namespace

bool apply_hint(Module& module, const std::string& place, unsigned index) {
  const auto is_here = [&](const DebugLoc& location) {
    // Either path may lack folders, since the compiler drops its own working directory.
    return is_named_by(place_of(location), place) || is_named_by(place, place_of(location));
  };
  bool found = false;
  for (Function& function : module) {
    if (function.isDeclaration()) continue;
    const DominatorTree dominators(function);
    const LoopInfo loops(dominators);
    for (const Loop* loop : loops.getLoopsInPreorder()) {
      std::vector<ExitTest> tests = tests_of(*loop, dominators);
      const auto is_named = [&](const ExitTest& test) {
        return is_here(test.comparison->getDebugLoc());
      };
      const bool named = any_of(tests, is_named);
      // A test after which the program aborts is not the loop's convergence test.
      std::set<std::string> lines;
      for (ExitTest& test : tests) {
        test.chosen = named ? is_named(test) : test.chosen || tests.size() == 1;
        if (test.chosen) lines.insert(place_of(test.comparison->getDebugLoc()));
      }
      if (lines.size() != 1 || (!named && !is_here(loop->getStartLoc()))) continue;
      count_iterations(*loop, tests, index, loops);
      found = true;
    }
  }
  return found;
}

}  // namespace perfcast::mpi
