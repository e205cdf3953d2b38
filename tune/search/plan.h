// The loops that a genome stands for: its tree's bands, tiled, reordered, unrolled and made
// parallel.
//
//   band (i, j, k)   ->   tile i, parallel / tile j / tile k / strip i / strip j / k / jam i / jam
//   j
#pragma once

#include <optional>

#include "tune/search/tree.h"

namespace perfcast::loop {

struct Loop {
  enum class Role : uint8_t {
    point,  // row
    tile,   // floor(row / step)
    wave,   // floor(row / step) + floor(second / second_step)
    strip,  // row, in steps
    jam     // row, within one step of its strip; unrolled where the step is whole
  };
  Role role = Role::point;
  Vector row;
  int64_t step = 1;
  Vector second;
  int64_t second_step = 1;
  bool parallel = false;
  bool dynamic = false;
  bool simd = false;
  bool free = false;  // it carries no dependence
};

// A loop around its one child, a sequence of its children, or one statement.
struct Plan {
  Statements statements;
  std::optional<Loop> loop;
  std::vector<Plan> children;
};

// Throws TooHard.
Plan plan_of(const Tree& tree, const std::vector<Tuning>& tunings, const Space& space,
             unsigned threads);
// The same for two plans exactly if they are the same.
std::string identity_of(const Plan& plan);
unsigned heaviest(const Statements& statements, const Space& space);

}  // namespace perfcast::loop
