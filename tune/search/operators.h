// The genetic algorithm's mutations and crossovers. Their schedules are legal and complete.
#pragma once

#include "tune/search/sampler.h"

namespace perfcast::tune {

// The mutation rate, which falls with the generation. Generations count from 1.
double annealed_rate(const Settings& settings, unsigned generation);

// Applies one of Polyite's operators to a share `rate` of the rows. Only a crossover uses `other`.
// Returns none if the parents do not suit the operator. Throws TooComplex.
std::optional<Rows> offspring(Origin kind, const Rows& parent, const Rows& other, double rate,
                              const Settings& settings, Sampler& sampler);

// Changes one field of the Tuning of one statement, or of all statements.
void mutate_tuning(Configuration& config, const ScheduleSpace& space, Rng& rng);

}  // namespace perfcast::tune
