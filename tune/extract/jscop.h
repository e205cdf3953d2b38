// Polly's JSCOP files, and the files of a generation in Polyite's form.
#pragma once

#include "base/files.h"
#include "tune/measure/judge.h"

namespace perfcast::loop {

// Throws base::Error, as do the other readers.
trace::Nest read_jscop(const base::Path& file, const base::IslContext& isl);
// `input` is the JSCOP that the model came from, if it did. Its other keys are kept.
std::string jscop_text(const Plan& plan, const Model& model, const std::string& input = "");

// The schedule of a JSCOP, or those of a generation's JSON. Each is legal, or this throws. Those of
// a JSCOP have no tunings. `models` are the plain one and any privatised one.
std::vector<Genome> read_schedules(const base::Path& file, std::span<const Model* const> models);

std::string generation_json(unsigned generation, std::span<const Candidate* const> population);
std::string generation_csv(std::span<const Candidate* const> population);

}  // namespace perfcast::loop
