// The genetic algorithm's mutations and crossovers. Each gives a legal and complete schedule.
#pragma once

#include "tune/search/sampler.h"

namespace perfcast::loop {

// Mutations grow weaker with the generation, which counts from 1.
double annealed(const Settings& settings, unsigned generation);

// `strength` is the share of the rows that is changed. Only a crossover uses `other`. None if the
// parents do not suit the operator. Throws TooHard.
std::optional<Rows> offspring(Operator kind, const Rows& parent, const Rows& other, double strength,
                              const Settings& settings, Sampler& sampler);
const char* name_of(Operator kind);

// Changes one choice, of one statement or of all.
void retune(Genome& genome, const Space& space, Dice& dice);

}  // namespace perfcast::loop
