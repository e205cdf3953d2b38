// The generations of a search. Random and LeTSeE searches have them too, all made of newcomers.
#pragma once

#include <deque>

#include "base/progress.h"
#include "tune/search/breeder.h"
#include "tune/search/state.h"

namespace perfcast::loop {

// The nest as it is and, if that changes anything, privatised.
class Models {
 public:
  // Throws TooHard if the nest is too much for isl.
  Models(const base::IslContext& isl, const trace::Nest& nest, const Sizes& sizes,
         const Settings& settings, bool privatising);
  std::span<const Model* const> all() const { return pointers_; }
  const Model& plain() const { return models_[0]; }

 private:
  std::deque<Model> models_;
  std::vector<const Model*> pointers_;
};

struct SearchTask {
  const Models& models;
  const Settings& settings;
  Judge& judge;
  const State& state;
  base::Progress& progress;
  Clock::time_point deadline;
  std::string jscop;  // the input, if it is one
};

// The candidates that work, the best first. Adds the trials to `result`.
std::vector<Candidate> search(const SearchTask& task, RegionResult& result);

}  // namespace perfcast::loop
