#include "tune/search/plan.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace perfcast::tune {
namespace {

using Role = Loop::Role;

constexpr int64_t max_copies = 64;

struct Member {
  Vector row;
  unsigned depth = 0;
  int64_t tile = 0;
  int64_t jam = 1;
};

bool has_band(const ScheduleTree& tree) {
  return !tree.band.empty() || std::ranges::any_of(tree.children, has_band);
}

class Planner {
 public:
  Planner(const std::vector<Tuning>& tunings, const ScheduleSpace& space)
      : tunings_(tunings), space_(space) {}

  // `statements` are some of the tree's. `threads` is whether a loop may still be parallel.
  LoopPlan plan(const ScheduleTree& tree, const Statements& statements, const Faces& faces,
                unsigned depth, bool threads) const {
    if (!tree.band.empty()) {
      const Tuning& tuning = tunings_[heaviest(statements, space_)];
      Band band{tree, tuning, depth};
      arrange(band, faces, threads);
      return place(band, 0, statements, faces, threads);
    }
    LoopPlan sequence{statements};
    for (const ScheduleTree& child : tree.children) {
      Statements own;
      std::ranges::set_intersection(statements, child.statements, std::back_inserter(own));
      if (!own.empty())
        sequence.children.push_back(plan(child, own, within(faces, own), depth, threads));
    }
    return sequence.children.size() == 1 ? sequence.children[0] : sequence;
  }

 private:
  struct Band {
    const ScheduleTree& tree;
    const Tuning& tuning;
    unsigned depth;
    std::vector<Loop> loops;
    size_t first_point = 0;
    size_t last_point = 0;
  };

  static void sort_by(std::vector<Member>& members, const std::array<unsigned, max_depth>& order) {
    std::ranges::sort(members, {}, [&](const Member& member) {
      return std::pair(order[std::min(member.depth, max_depth - 1)], member.depth);
    });
  }

  std::vector<Member> members_of(const Band& band) const {
    const Tuning& tuning = band.tuning;
    std::vector<Member> members;
    for (const Vector& row : band.tree.band)
      members.push_back({row, static_cast<unsigned>(band.depth + members.size())});
    sort_by(members, tuning.order);
    int64_t copies = has_band(band.tree.children[0]) ? max_copies : 1;
    for (Member& member : members) {
      if (members.size() == 1 || member.depth >= max_depth) continue;
      const int64_t jam = tuning.jam[member.depth];
      if (&member != &members.back() && jam > 1 && copies * jam <= max_copies) {
        member.jam = jam;
        copies *= jam;
        if (tuning.skew) members.back().row = combination(1, members.back().row, 1, member.row);
      }
      member.tile = (tuning.tile[member.depth] + member.jam - 1) / member.jam * member.jam;
    }
    return members;
  }

  // No row of a band violates a dependence that reaches the band, so any loop order is legal.
  void arrange(Band& band, const Faces& faces, bool threads) const {
    const std::vector<Member> members = members_of(band);
    std::vector<Member> tiled;
    std::ranges::copy_if(members, std::back_inserter(tiled), &Member::tile);
    sort_by(tiled, band.tuning.tile_order);
    if (threads && band.tuning.parallel) {
      const auto independent = std::ranges::find_if(
          tiled, [&](const Member& member) { return space_.is_parallel(member.row, faces); });
      if (independent != tiled.end()) {
        std::rotate(tiled.begin(), independent, independent + 1);
      } else if (band.tuning.wavefront && tiled.size() >= 2) {
        band.loops.push_back(
            {Role::wavefront, tiled[0].row, tiled[0].tile, tiled[1].row, tiled[1].tile});
        tiled.erase(tiled.begin() + 1);
      }
    }
    for (const Member& member : tiled) band.loops.push_back({Role::tile, member.row, member.tile});
    band.first_point = band.loops.size();
    for (const Member& member : members)
      band.loops.push_back({member.jam > 1 ? Role::strip : Role::point, member.row, member.jam});
    band.last_point = band.loops.size() - 1;
    for (const Member& member : members) {
      if (member.jam > 1) band.loops.push_back({Role::jam, member.row, member.jam});
    }
  }

  bool can_vectorise(const Statements& statements) const {
    return std::ranges::none_of(statements, [&](unsigned s) { return space_.work[s].calls; });
  }

  LoopPlan place(const Band& band, size_t position, const Statements& statements,
                 const Faces& faces, bool threads) const {
    if (position == band.loops.size()) {
      return plan(band.tree.children[0], statements, faces, band.depth + band.tree.band.size(),
                  threads);
    }
    const Tuning& tuning = band.tuning;
    if ((tuning.split == Tuning::Split::in_tile && position >= band.first_point &&
         position <= band.last_point) ||
        (tuning.split == Tuning::Split::innermost && position == band.last_point)) {
      if (const auto parts = components(statements, faces); parts.size() > 1) {
        LoopPlan sequence{statements};
        for (const Statements& part : parts)
          sequence.children.push_back(place(band, position, part, within(faces, part), threads));
        return sequence;
      }
    }
    Loop loop = band.loops[position];
    const bool in_wave = position == 1 && band.loops[0].role == Role::wavefront;
    loop.independent = loop.role != Role::wavefront && space_.is_parallel(loop.row, faces);
    loop.parallel =
        threads && tuning.parallel && loop.role != Role::jam && (loop.independent || in_wave);
    loop.dynamic = loop.parallel && tuning.dynamic;
    loop.simd = tuning.simd && loop.independent && position == band.last_point &&
                !has_band(band.tree.children[0]) && can_vectorise(statements);
    const bool exact = loop.role == Role::jam || (loop.role != Role::wavefront && loop.step == 1);
    return {statements,
            loop,
            {place(band, position + 1, statements,
                   exact ? space_.uncarried(loop.row, faces) : faces, threads && !loop.parallel)}};
  }

  const std::vector<Tuning>& tunings_;
  const ScheduleSpace& space_;
};

}  // namespace

unsigned heaviest(const Statements& statements, const ScheduleSpace& space) {
  return std::ranges::max(statements, {}, [&](unsigned s) { return space.work[s].instances; });
}

LoopPlan plan_of(const ScheduleTree& tree, const std::vector<Tuning>& tunings,
                 const ScheduleSpace& space, unsigned threads) {
  return Planner(tunings, space).plan(tree, tree.statements, space.faces(), 0, threads > 1);
}

std::string serialise(const LoopPlan& plan) {
  std::string text = plan.children.empty() ? fmt::format("S{}", plan.statements[0]) : "";
  if (const auto& loop = plan.loop) {
    text = fmt::format("{} {} /{} {} /{} {:d}{:d}{:d}", static_cast<int>(loop->role),
                       fmt::join(loop->row, ","), loop->step, fmt::join(loop->second, ","),
                       loop->second_step, loop->parallel, loop->dynamic, loop->simd);
  }
  for (const LoopPlan& child : plan.children) text += "(" + serialise(child) + ")";
  return text;
}

}  // namespace perfcast::tune
