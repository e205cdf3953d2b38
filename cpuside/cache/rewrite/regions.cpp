#include "cpuside/cache/rewrite/regions.h"

#include <algorithm>

#include "base/error.h"

namespace perfcast::cache {

using namespace clang;
using namespace rewriter;

namespace {

std::string file_and_line(SourceLocation token, const SourceManager& sources) {
  const PresumedLoc place = sources.getPresumedLoc(sources.getFileLoc(token));
  return fmt::format("{}:{}", place.getFilename(), place.getLine());
}

// The block in which the place lies between two statements; null if there is none.
const CompoundStmt* block_at(SourceLocation place, const FileAccesses& file,
                             const ASTContext& context) {
  const SourceManager& sources = context.getSourceManager();
  const auto holds = [&](const Stmt* statement) {
    return sources.isPointWithin(place, sources.getExpansionLoc(statement->getBeginLoc()),
                                 last_token(*statement, context));
  };
  const auto block = std::ranges::find_if(file.blocks, [&](const CompoundStmt* one) {
    return holds(one) && llvm::none_of(one->body(), holds);
  });
  return block != file.blocks.end() ? *block : nullptr;
}

// Throws if a jump in the statement goes from inside the region to outside it. `broken` and
// `continued` are what `break` and `continue` would leave.
void refuse_jumps(const Stmt* statement, SourceRange region, bool only_returns,
                  const SourceManager& sources, const Stmt* broken = nullptr,
                  const Stmt* continued = nullptr) {
  if (statement == nullptr || isa<LambdaExpr>(statement)) return;
  const auto is_inside = [&](const Stmt* part) {
    return part != nullptr && sources.isPointWithin(sources.getExpansionLoc(part->getBeginLoc()),
                                                    region.getBegin(), region.getEnd());
  };
  const auto* jump = dyn_cast<GotoStmt>(statement);
  const bool leaves =
      isa<ReturnStmt>(statement) ||
      (!only_returns && ((jump != nullptr && !is_inside(jump->getLabel()->getStmt())) ||
                         (isa<BreakStmt>(statement) && !is_inside(broken)) ||
                         (isa<ContinueStmt>(statement) && !is_inside(continued))));
  if (leaves && is_inside(statement)) {
    base::fail<base::UsageError>(
        "{}: this {} would leave the traced region open; put `#pragma perfcast end` before it, or "
        "use --function",
        file_and_line(statement->getBeginLoc(), sources),
        isa<ReturnStmt>(statement) ? "return" : "jump");
  }
  if (isa<ForStmt, WhileStmt, DoStmt, CXXForRangeStmt>(statement)) broken = continued = statement;
  if (isa<SwitchStmt>(statement)) broken = statement;
  for (const Stmt* part : statement->children())
    refuse_jumps(part, region, only_returns, sources, broken, continued);
}

}  // namespace

bool mark_regions(const FileAccesses& file, const ASTContext& context, Editor& editor) {
  const SourceManager& sources = context.getSourceManager();
  std::vector<Pragma> marks = editor.pragmas();
  // These pragmas belong to `--for mpi-predict`.
  std::erase_if(marks, [](const Pragma& one) { return one.words.starts_with("iterations"); });
  std::vector<const CompoundStmt*> blocks;
  for (const auto& [range, words] : marks) {
    blocks.push_back(range.getBegin().isFileID() ? block_at(range.getBegin(), file, context)
                                                 : nullptr);
    base::require<base::UsageError>(
        (words == "begin" || words == "end") && blocks.back() != nullptr,
        "{}: write `#pragma perfcast begin` or `end`, between the statements of a block",
        file_and_line(range.getBegin(), sources));
    editor.replace(range, words == "begin" ? "perfcast_begin();" : "perfcast_end(0);");
  }
  for (size_t i = 0; i + 1 < marks.size(); ++i) {
    if (marks[i].words != "begin") continue;
    // A variable's cleanup ends the region however its block is left, but no jump may pass its
    // declaration.
    const bool guarded = marks[i + 1].words == "end" && blocks[i] == blocks[i + 1] &&
                         llvm::none_of(blocks[i]->body(), llvm::IsaPred<SwitchCase>) &&
                         !contains(blocks[i], llvm::IsaPred<LabelStmt>);
    if (guarded) {
      editor.replace(marks[i].range, fmt::format("PFC_OPEN({})", i));
      editor.replace(marks[i + 1].range, fmt::format("PFC_CLOSE({})", i));
    }
    const SourceRange region(marks[i].range.getBegin(), marks[i + 1].range.getBegin());
    for (const FunctionDecl* function : file.functions) {
      const CharSourceRange whole = sources.getExpansionRange(function->getSourceRange());
      if (sources.isPointWithin(region.getBegin(), whole.getBegin(), whole.getEnd()) &&
          sources.isPointWithin(region.getEnd(), whole.getBegin(), whole.getEnd()))
        refuse_jumps(function->getBody(), region, guarded, sources);
    }
  }
  return !marks.empty();
}

}  // namespace perfcast::cache
