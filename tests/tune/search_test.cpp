// isl judges our own polyhedra: the generators, and the legality of all that the search breeds.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "tune/search/legality.h"
#include "tune/codegen/lower.h"
#include "tune/search/operators.h"
#include "tune/search/starts.h"

namespace perfcast::loop {
namespace {

std::string sum_of(const Vector& factors, const std::string& name) {
  std::string text = "0";
  for (size_t i = 0; i < factors.size(); ++i)
    text += fmt::format(" {} {}*{}{}", factors[i] < 0 ? '-' : '+', std::abs(factors[i]), name, i);
  return text;
}

TEST(Chernikova, GeneratorsSpanExactlyTheCone) {
  const base::IslContext isl;
  Dice dice(1);
  for (int round = 0; round < 100; ++round) {
    constexpr size_t dimensions = 4;
    Cone cone(dimensions);
    std::string constraints = "true";
    for (int count = dice.between(1, 6); count > 0; --count) {
      Vector constraint(dimensions);
      for (int64_t& factor : constraint) factor = dice.between(-2, 2);
      cone.add(constraint);
      constraints += fmt::format(" and {} >= 0", sum_of(constraint, "x"));
    }
    // Two cones are equal if the same linear forms are non-negative on them.
    std::string dual = "c >= 0";
    for (const Vector& ray : cone.rays()) dual += fmt::format(" and {} >= 0", sum_of(ray, "y"));
    for (const Vector& line : cone.lines()) dual += fmt::format(" and {} = 0", sum_of(line, "y"));
    const isl::basic_set given(isl.get(), "{ rat: [x0, x1, x2, x3] : " + constraints + " }");
    const isl::basic_set forms = isl::manage(isl_basic_set_coefficients(given.copy())).flatten();
    EXPECT_TRUE(
        forms.is_equal(isl::basic_set(isl.get(), "{ rat: [c, y0, y1, y2, y3] : " + dual + " }")))
        << constraints;
  }
}

TEST(Chernikova, ACubeHasEightVerticesAndWorkIsBounded) {
  const auto cube = [](size_t most_rays) {
    Cone cone(4, most_rays);
    for (size_t i = 0; i < 3; ++i) {
      for (const int sign : {1, -1}) {
        Vector side{0, 0, 0, 1};
        side[i] = sign;
        cone.add(side);
      }
    }
    return cone.rays().size();
  };
  EXPECT_EQ(cube(100), 8);
  EXPECT_THROW(cube(6), TooHard);
}

trace::NestAccess access(size_t variable, bool writes, const std::string& map) {
  const std::string text = "[n] -> { " + map + " }";
  return {
      .variable = variable, .reads = !writes, .writes = writes, .index = text, .relation = text};
}

// for t { for i: b[i] = a[i - 1] + a[i + 1];  for i: a[i] = b[i] }
class Stencil : public testing::Test {
 protected:
  static trace::Nest nest() {
    return {.parameters = {{"n", "n", "n"}},
            .variables = {{"a"}, {"b"}},
            .statements = {{.name = "S",
                            .domain = "[n] -> { S[t, i] : 0 <= t < n and 0 < i < n }",
                            .schedule = "{ S[t, i] -> [t, 0, i] }",
                            .accesses = {access(0, false, "S[t, i] -> a[i - 1]"),
                                         access(0, false, "S[t, i] -> a[i + 1]"),
                                         access(1, true, "S[t, i] -> b[i]")}},
                           {.name = "T",
                            .domain = "[n] -> { T[t, i] : 0 <= t < n and 0 < i < n }",
                            .schedule = "{ T[t, i] -> [t, 1, i] }",
                            .accesses = {access(1, false, "T[t, i] -> b[i]"),
                                         access(0, true, "T[t, i] -> a[i]")}}}};
  }

  Stencil() { model.analyse(); }

  // The rows, the plan, and the plan's schedule with all its divisions.
  void expect_legal(const Rows& rows) {
    std::vector<Vector> matrix;
    for (const Row& row : rows) matrix.push_back(row.coefficients);
    EXPECT_EQ(fault_of(model.schedule_of(matrix), model), std::nullopt);
    Genome genome{rows, std::vector<Tuning>(2)};
    for (int i = 0; i < 12; ++i) retune(genome, model.space, dice);
    const Plan plan = plan_of(tree_of(genome, model.space), genome.tunings, model.space, 2);
    EXPECT_EQ(fault_of(plan, model), std::nullopt);
    EXPECT_EQ(fault_of(lower(plan, model, false).schedule.map(), model), std::nullopt);
  }

  base::IslContext isl;
  Model model{isl, nest(), {{100}}};
  Dice dice{1};
  Settings settings;
};

TEST_F(Stencil, EveryOperatorGivesNewAndLegalSchedules) {
  Sampler sampler(model.space, settings.sampling, dice);
  for (int kind = 0; kind <= static_cast<int>(Operator::geometric); ++kind) {
    int changed = 0;
    for (int round = 0; round < 12; ++round) {
      const Rows parent = sampler.schedule();
      const Rows other = sampler.schedule();
      const auto child =
          offspring(static_cast<Operator>(kind), parent, other, 0.3, settings, sampler);
      if (!child) continue;
      changed += !std::ranges::equal(*child, parent, {}, &Row::coefficients, &Row::coefficients);
      expect_legal(*child);
    }
    EXPECT_GT(changed, 2) << name_of(static_cast<Operator>(kind));
  }
}

TEST_F(Stencil, DenseBoundedAndIslSchedulesAreLegal) {
  Sampler dense(model.space, {.rays = Sampling::all, .lines = Sampling::all}, dice);
  const BoundedRegion region(model);
  for (int round = 0; round < 5; ++round) {
    expect_legal(dense.schedule());
    const Rows rows = region.draw(dice);
    ASSERT_FALSE(rows.empty());
    for (const Row& row : rows)
      EXPECT_TRUE(
          std::ranges::all_of(row.coefficients, [](int64_t x) { return std::abs(x) <= 1; }));
    expect_legal(dense.finish(rows));
  }
  for (const Rows& rows : isl_schedules(model, 0)) expect_legal(dense.finish(rows));
}

TEST_F(Stencil, TheOriginalIsALoopAroundASequenceAndSkewedItIsOneBand) {
  const std::vector<Tuning> plain(2);
  const Tree original =
      tree_of({Rows(model.space.original.begin(), model.space.original.end()), plain}, model.space);
  EXPECT_EQ(original.band.size(), 1);
  EXPECT_EQ(original.children[0].children.size(), 2);
  const auto rows = model.rows_of(model.read_schedule(
      {"{ S[t, i] -> [3t + 6, 2t + i, 0] }", "{ T[t, i] -> [3t + 6, 2t + i + 1, 1] }"}));
  const Tree skewed = tree_of({Rows(rows.begin(), rows.end()), plain}, model.space);
  EXPECT_EQ(skewed.band, (std::vector<Vector>{{1, 0, 1, 0, 0, 0, 0, 0}, {2, 1, 2, 1, 0, 0, 0, 1}}));
}

TEST_F(Stencil, WrongPlansAreCaught) {
  Plan plan = plan_of(tree_of({Rows(model.space.original.begin(), model.space.original.end()),
                               std::vector<Tuning>(2)},
                              model.space),
                      std::vector<Tuning>(2), model.space, 2);
  ASSERT_EQ(fault_of(plan, model), std::nullopt);
  Plan parallel = plan;
  parallel.loop->parallel = true;
  EXPECT_NE(fault_of(parallel, model), std::nullopt);
  Plan tiled = plan;
  tiled.loop->role = Loop::Role::tile;
  tiled.loop->step = 8;
  EXPECT_NE(fault_of(tiled, model), std::nullopt);
  std::swap(plan.children[0].children[0], plan.children[0].children[1]);
  EXPECT_NE(fault_of(plan, model), std::nullopt);
}

TEST(Annealing, FollowsBothFormulas) {
  Settings settings{.generations = 10, .strength = 0.5};
  EXPECT_DOUBLE_EQ(annealed(settings, 1), 0.5);
  EXPECT_NEAR(annealed(settings, 10), 0.5 / std::sqrt(std::log(11.718282)), 1e-6);
  settings.convex_annealing = true;
  EXPECT_DOUBLE_EQ(annealed(settings, 6), 0.375);
}

}  // namespace
}  // namespace perfcast::loop
