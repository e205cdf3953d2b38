// isl is the oracle for our own polyhedra: their generators, and the legality of every candidate.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "tune/codegen/lower.h"
#include "tune/search/isl_schedules.h"
#include "tune/search/legality.h"
#include "tune/search/operators.h"

namespace perfcast::tune {
namespace {

std::string sum_of(const Vector& factors, const std::string& name) {
  std::string text = "0";
  for (size_t i = 0; i < factors.size(); ++i)
    text += fmt::format(" {} {}*{}{}", factors[i] < 0 ? '-' : '+', std::abs(factors[i]), name, i);
  return text;
}

TEST(Chernikova, GeneratorsSpanExactlyTheCone) {
  const base::IslContext isl;
  Rng rng(1);
  for (int round = 0; round < 100; ++round) {
    constexpr size_t dimensions = 4;
    Cone cone(dimensions);
    std::string constraints = "true";
    for (int count = rng.between(1, 6); count > 0; --count) {
      Vector constraint(dimensions);
      for (int64_t& factor : constraint) factor = rng.between(-2, 2);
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
  const auto cube = [](size_t max_rays) {
    Cone cone(4, max_rays);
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
  EXPECT_THROW(cube(6), TooComplex);
}

NestAccess access(size_t variable, bool writes, const std::string& map) {
  const std::string text = "[n] -> { " + map + " }";
  return {
      .variable = variable, .reads = !writes, .writes = writes, .index = text, .relation = text};
}

// for t { for i: b[i] = a[i - 1] + a[i + 1];  for i: a[i] = b[i] }
class Stencil : public testing::Test {
 protected:
  static Nest nest() {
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

  Stencil() { scop.analyse(); }

  // The rows, the plan, and the plan's schedule with all its divisions.
  void expect_legal(const Rows& rows) {
    std::vector<Vector> matrix;
    for (const Row& row : rows) matrix.push_back(row.coefficients);
    EXPECT_EQ(violation_of(scop.schedule_of(matrix), scop), std::nullopt);
    Configuration config{rows, std::vector<Tuning>(2)};
    for (int i = 0; i < 12; ++i) mutate_tuning(config, scop.space, rng);
    const LoopPlan plan = plan_of(tree_of(config, scop.space), config.tunings, scop.space, 2);
    EXPECT_EQ(violation_of(plan, scop), std::nullopt);
    EXPECT_EQ(violation_of(lower(plan, scop).map(), scop), std::nullopt);
  }

  base::IslContext isl;
  Scop scop{isl, nest(), {{100}}};
  Rng rng{1};
  Settings settings;
};

TEST_F(Stencil, EveryOperatorGivesNewAndLegalSchedules) {
  Sampler sampler(scop.space, settings.sampling, rng);
  for (int kind = 0; kind <= static_cast<int>(Origin::geometric_crossover); ++kind) {
    int changed = 0;
    for (int round = 0; round < 12; ++round) {
      const Rows parent = sampler.schedule();
      const Rows other = sampler.schedule();
      const auto child =
          offspring(static_cast<Origin>(kind), parent, other, 0.3, settings, sampler);
      if (!child) continue;
      changed += !std::ranges::equal(*child, parent, {}, &Row::coefficients, &Row::coefficients);
      expect_legal(*child);
    }
    EXPECT_GT(changed, 2) << name_of(static_cast<Origin>(kind));
  }
}

TEST_F(Stencil, DenseBoundedAndIslSchedulesAreLegal) {
  Sampler dense(scop.space, {.rays = Sampling::all, .lines = Sampling::all}, rng);
  const LetseeSpace region(scop);
  for (int round = 0; round < 5; ++round) {
    expect_legal(dense.schedule());
    const Rows rows = region.draw(rng);
    ASSERT_FALSE(rows.empty());
    for (const Row& row : rows)
      EXPECT_TRUE(
          std::ranges::all_of(row.coefficients, [](int64_t x) { return std::abs(x) <= 1; }));
    expect_legal(dense.finish(rows));
  }
  for (const Rows& rows : isl_schedules(scop, 0)) expect_legal(dense.finish(rows));
}

TEST_F(Stencil, TheOriginalIsALoopAroundASequenceAndSkewedItIsOneBand) {
  const std::vector<Tuning> plain(2);
  const ScheduleTree original =
      tree_of({Rows(scop.space.original.begin(), scop.space.original.end()), plain}, scop.space);
  EXPECT_EQ(original.band.size(), 1);
  EXPECT_EQ(original.children[0].children.size(), 2);
  const auto rows = scop.rows_of(scop.read_schedule(
      {"{ S[t, i] -> [3t + 6, 2t + i, 0] }", "{ T[t, i] -> [3t + 6, 2t + i + 1, 1] }"}));
  const ScheduleTree skewed = tree_of({Rows(rows.begin(), rows.end()), plain}, scop.space);
  EXPECT_EQ(skewed.band, (std::vector<Vector>{{1, 0, 1, 0, 0, 0, 0, 0}, {2, 1, 2, 1, 0, 0, 0, 1}}));
}

TEST_F(Stencil, WrongPlansAreCaught) {
  LoopPlan plan = plan_of(tree_of({Rows(scop.space.original.begin(), scop.space.original.end()),
                                   std::vector<Tuning>(2)},
                                  scop.space),
                          std::vector<Tuning>(2), scop.space, 2);
  ASSERT_EQ(violation_of(plan, scop), std::nullopt);
  LoopPlan parallel = plan;
  parallel.loop->parallel = true;
  EXPECT_NE(violation_of(parallel, scop), std::nullopt);
  LoopPlan tiled = plan;
  tiled.loop->role = Loop::Role::tile;
  tiled.loop->step = 8;
  EXPECT_NE(violation_of(tiled, scop), std::nullopt);
  std::swap(plan.children[0].children[0], plan.children[0].children[1]);
  EXPECT_NE(violation_of(plan, scop), std::nullopt);
}

TEST(Annealing, FollowsBothFormulas) {
  Settings settings{.generations = 10, .mutation_rate = 0.5};
  EXPECT_DOUBLE_EQ(annealed_rate(settings, 1), 0.5);
  EXPECT_NEAR(annealed_rate(settings, 10), 0.5 / std::sqrt(std::log(11.718282)), 1e-6);
  settings.convex_annealing = true;
  EXPECT_DOUBLE_EQ(annealed_rate(settings, 6), 0.375);
}

}  // namespace
}  // namespace perfcast::tune
