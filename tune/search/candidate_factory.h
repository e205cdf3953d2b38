// Makes candidates: the first ones, random ones, and children. It never gives the same loops twice.
#pragma once

#include <memory>

#include "tune/measure/judge.h"
#include "tune/search/operators.h"
#include "tune/search/starts.h"

namespace perfcast::loop {

class Breeder {
 public:
  // `models` are the plain one and any privatised one. Without `unroll`, nothing is jammed.
  Breeder(std::span<const Model* const> models, const Settings& settings, bool unroll);

  // `imported`, and up to `count` from the original's and isl's schedules, the most promising
  // first.
  std::vector<Candidate> starts(const std::vector<Genome>& imported, size_t count);
  // These pass over what is estimated to cost far more than `cycles`. They give none if many tries
  // bring nothing new.
  std::optional<Candidate> random(double cycles);
  std::optional<Candidate> child(std::span<const Candidate* const> parents, unsigned generation);

  size_t hopeless = 0;
  size_t bounded_rows() const;

 private:
  std::optional<Candidate> candidate(const Genome& genome) const;
  std::optional<Genome> fit(Genome genome, unsigned steps);
  std::optional<Genome> mutant(const Genome& parent, const Genome& other, unsigned generation);
  std::optional<Candidate> promising(const std::function<std::optional<Genome>(double&)>& make);
  Sampler& sampler(const Genome& genome) { return samplers_[genome.privatised ? 1 : 0]; }

  std::span<const Model* const> models_;
  const Settings& settings_;
  bool unroll_;
  Dice dice_;
  std::vector<Sampler> samplers_;
  std::unique_ptr<BoundedRegion> region_;
  std::vector<Genome> seeds_;
  std::set<std::string> seen_;
};

}  // namespace perfcast::loop
