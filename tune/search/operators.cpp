#include "tune/search/operators.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace perfcast::loop {
namespace {

Rows slice(const Rows& rows, size_t begin, size_t end) {
  return {rows.begin() + begin, rows.begin() + end};
}

Rows resample_rows(Rows rows, size_t count, Sampler& sampler) {
  for (size_t done = 0; done < count; ++done) {
    const size_t r = sampler.dice.below(rows.size());
    const Faces before = sampler.left_by(rows, r).value();
    if (before.empty()) {
      rows = sampler.finish(slice(rows, 0, r));
    } else {
      const Faces after = sampler.space.narrowed(rows[r].coefficients, before);
      rows[r] = sampler.draw(before, carried_between(before, after));
      rows = sampler.finish(rows);
    }
    if (rows.empty()) break;
  }
  return rows;
}

Rows replace_block(const Rows& parent, size_t begin, size_t end, Sampler& sampler) {
  Rows rows = slice(parent, 0, begin);
  sampler.carry(rows, carried_between(sampler.left_by(parent, begin).value(),
                                      sampler.left_by(parent, end).value()));
  rows.insert(rows.end(), parent.begin() + end, parent.end());
  return sampler.finish(rows);
}

Rows redraw_weights(Rows rows, size_t count, unsigned most_denominator, Sampler& sampler) {
  Dice& dice = sampler.dice;
  for (size_t done = 0; done < count; ++done) {
    Row& row = rows[dice.below(rows.size())];
    std::vector<Summand> summands = row.summands;
    int64_t vertices = 0;
    for (Summand& summand : summands) {
      summand.denominator = dice.between(1, most_denominator);
      summand.numerator = sampler.weight(summand.kind, summand.denominator);
      if (summand.kind == Summand::Kind::vertex) vertices += summand.numerator;
    }
    for (Summand& summand : summands) {
      if (summand.kind == Summand::Kind::vertex) summand.denominator = vertices;
    }
    row = Row(summands);
  }
  return sampler.finish(rows);
}

// Takes each row from either parent, and goes back when neither's is legal.
bool cross_rows(Rows& child, const Faces& faces, const std::array<const Rows*, 2>& parents,
                Sampler& sampler, int& budget) {
  const size_t r = child.size();
  if (r >= std::max(parents[0]->size(), parents[1]->size())) return faces.empty();
  const unsigned first = sampler.dice.below(2);
  for (const Rows* parent : {parents[first], parents[1 - first]}) {
    if (r >= parent->size() || --budget < 0) continue;
    const Row& row = (*parent)[r];
    if (!sampler.space.respects(row.coefficients, faces)) continue;
    child.push_back(row);
    if (cross_rows(child, sampler.space.narrowed(row.coefficients, faces), parents, sampler,
                   budget))
      return true;
    child.pop_back();
  }
  return false;
}

// Where two rows respect the same dependences, so does every point between them.
std::optional<Rows> cross_between(const Rows& first, const Rows& second, Sampler& sampler) {
  std::vector<size_t> places(std::min(first.size(), second.size()));
  std::iota(places.begin(), places.end(), 0);
  sampler.dice.shuffle(places);
  for (const size_t r : places) {
    int64_t gap = 0;
    for (const int64_t x : combination(1, first[r].coefficients, -1, second[r].coefficients))
      gap += std::abs(x);
    for (const auto& [kept, other] : {std::pair(&first, &second), std::pair(&second, &first)}) {
      if (gap < 2 ||
          !sampler.space.respects((*other)[r].coefficients, sampler.left_by(*kept, r).value()))
        continue;
      const int parts = sampler.dice.between(2, 4);
      const int own = sampler.dice.between(1, parts - 1);
      Rows rows = slice(*kept, 0, r);
      rows.emplace_back(std::vector<Summand>{
          {.vector = (*kept)[r].coefficients, .numerator = own, .denominator = parts},
          {.vector = (*other)[r].coefficients, .numerator = parts - own, .denominator = parts}});
      return sampler.finish(rows);
    }
  }
  return std::nullopt;
}

unsigned heavy_statement(const Space& space, Dice& dice) {
  double total = 0;
  for (const Shape& shape : space.shapes) total += std::sqrt(shape.instances);
  double left = dice.share() * total;
  unsigned statement = 0;
  while (statement + 1 < space.statements() &&
         (left -= std::sqrt(space.shapes[statement].instances)) > 0)
    ++statement;
  return statement;
}

}  // namespace

double annealed(const Settings& settings, unsigned generation) {
  const double progress = (generation - 1.0) / settings.generations.value_or(40);
  return settings.convex_annealing
             ? settings.strength * std::max(0.0, 1 - progress * progress)
             : settings.strength / std::sqrt(std::log(generation + std::numbers::e - 1));
}

const char* name_of(Operator kind) {
  static constexpr std::array names{"row mutation",       "block mutation",  "prefix mutation",
                                    "suffix mutation",    "weight mutation", "row crossover",
                                    "geometric crossover"};
  return names.at(static_cast<size_t>(kind));
}

std::optional<Rows> offspring(Operator kind, const Rows& parent, const Rows& other, double strength,
                              const Settings& settings, Sampler& sampler) {
  const size_t size = parent.size();
  if (size == 0) return std::nullopt;
  const size_t count = std::clamp<size_t>(std::ceil(strength * size), 1, size);
  const size_t length = std::min<size_t>(size, count + sampler.dice.below(2));
  switch (kind) {
    case Operator::rows: return resample_rows(parent, count, sampler);
    case Operator::block: {
      if (size < 2) return std::nullopt;
      const size_t block = std::max<size_t>(length, 2);
      const size_t begin = sampler.dice.below(size - block + 1);
      return replace_block(parent, begin, begin + block, sampler);
    }
    case Operator::prefix: return replace_block(parent, 0, length, sampler);
    case Operator::suffix: return sampler.finish(slice(parent, 0, size - length));
    case Operator::weights: return redraw_weights(parent, count, settings.denominator, sampler);
    case Operator::row_crossover: {
      Rows child;
      int budget = 200;
      if (!cross_rows(child, sampler.space.faces(), {&parent, &other}, sampler, budget))
        return std::nullopt;
      return sampler.finish(child);
    }
    case Operator::geometric: return cross_between(parent, other, sampler);
  }
  return std::nullopt;
}

void retune(Genome& genome, const Space& space, Dice& dice) {
  static constexpr std::array<unsigned, 16> tiles{0,  0,  1,  4,   8,   16,  24,  32,
                                                  48, 64, 96, 128, 192, 256, 512, 1024};
  static constexpr std::array<unsigned, 10> jams{0, 0, 2, 3, 4, 4, 6, 8, 12, 16};
  const unsigned statement = heavy_statement(space, dice);
  const unsigned depth = std::clamp(space.depth(statement), 1U, most_loops);
  const unsigned loop = dice.below(dice.chance(0.9) ? depth : std::min(depth + 1, most_loops));
  const unsigned tile = dice.pick(tiles);
  const unsigned jam = dice.pick(jams);
  const unsigned choice = dice.below(24);
  const unsigned three = dice.below(3);
  const Tuning before = genome.tunings[statement];
  const bool everywhere = dice.chance(0.5);
  for (unsigned s = 0; s < space.statements(); ++s) {
    if (s != statement && !everywhere) continue;
    Tuning& tuning = genome.tunings[s];
    const auto make_last = [&](auto& order) { order[loop] = std::ranges::max(order) + 1; };
    if (choice < 4) {
      tuning.tile[loop] = tile;
    } else if (choice < 7) {
      tuning.tile[loop] = before.tile[loop] == 0 ? 128
                          : three == 0           ? std::max(before.tile[loop] / 2, 1U)
                                                 : std::min(before.tile[loop] * 2, 4096U);
    } else if (choice < 12) {
      tuning.jam[loop] = jam;
    } else if (choice < 15) {
      make_last(tuning.order);
    } else if (choice == 15) {
      make_last(tuning.tile_order);
    } else if (choice == 16) {
      tuning.tile.fill(std::max(tile, 16U));
    } else if (choice == 17) {
      tuning.apart = three == 0 ? most_loops : three == 1 ? 0 : loop;
    } else if (choice == 18) {
      tuning.split = static_cast<Tuning::Split>(three);
    } else {
      static constexpr std::array flags{&Tuning::parallel, &Tuning::wavefront, &Tuning::dynamic,
                                        &Tuning::simd, &Tuning::skew};
      tuning.*flags.at(choice - 19) = !(before.*flags.at(choice - 19));
    }
  }
}

}  // namespace perfcast::loop
