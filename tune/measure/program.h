// Builds the user's program with other code in one nest's place, and runs it up to that nest's last
// timed call. Each run sees private copies of the files that it changes. tune_clock.h is the part
// that runs inside the program.
#pragma once

#include "rewriter/command_line.h"
#include "tune/measure/state_folder.h"
#include "tune/search/candidate.h"
#include "tune/tune.h"

namespace perfcast::tune {

// The user's program, and how it is built and run.
struct Source {
  rewriter::Compilation compilation;
  std::string text;
  std::vector<std::string> compiler;
  std::vector<std::string> flags;  // including libraries and objects
  std::vector<std::string> other_sources;
  std::vector<std::string> compile_flags;  // for the other sources
  std::vector<std::string> arguments;
};
// Throws base::Error, as do the members of Program.
Source source_of(const Request& request);

struct Build {
  std::string name;
  std::string code;  // in the nest's place
  std::vector<std::string> flags;
  bool perturbs = false;  // whether a run can change the nest's input
  std::string before;     // code in front of the nest, which is not timed
  std::string failure;    // what the compiler said
  bool timed_out = false;
};

struct RunRequest {
  std::string build;
  std::string name;  // a stored run of this name is reused
  uint64_t calls = 0;
  double limit = 0;  // seconds
  Input input = Input::own;
};

struct Run {
  // It made its calls, exceeded its limit, exited by itself, or ran the nest on several threads.
  enum class End : uint8_t { done, late, exit, threads, failed };
  End end = End::failed;
  std::string failure;
  double seconds = 0;
  uint64_t calls = 0;
  uint64_t heaviest_call = 0;
  unsigned processors = 0;
  uint64_t digest = 0;  // a hash of the values that the nest wrote
  uint64_t values = 0;
  uint64_t finite_values = 0;
  // Only from a probe. Each list has the parameters, and then whether the run-time check passed.
  Sizes sizes;
  Vector first_sizes;

  bool done() const { return end == End::done; }
};
// Why the nest cannot be tuned, if the probe shows that.
std::optional<KeptReason> obstacle_in(const Run& probe);

class Program {
 public:
  // Compiles what all builds share.
  Program(const Source& source, const Settings& settings, StateFolder& state);

  // Selects the nest for the other members, runs the original to find its calls and sizes, and
  // opens its search in the state folder. Throws TooComplex.
  Run probe(const Nest& nest, const base::IslContext& isl);
  std::string original() const {
    return source_.text.substr(nest_->begin, nest_->end - nest_->begin);
  }

  // Compiles in parallel, on this machine.
  void build(std::vector<Build>& builds) const;
  // Compiles a whole file as it is, without the clock. Empty if that succeeds.
  std::string compile_errors(const std::string& text, const std::vector<std::string>& flags) const;
  base::Path binary(const std::string& build) const { return state_.scratch() / build; }
  // Runs through the launcher, `Settings::jobs` at a time.
  std::vector<Run> run(const std::vector<RunRequest>& requests) const;
  std::optional<Run> stored(const std::string& run) const;

 private:
  std::vector<std::string> command(const std::string& name, const std::string& text,
                                   const std::vector<std::string>& flags) const;
  void add_used_files(base::UsedFiles used) const;

  const Source& source_;
  const Settings& settings_;
  StateFolder& state_;
  std::vector<std::string> objects_;
  const Nest* nest_ = nullptr;
  std::string perturb_inputs_;
  std::string hash_outputs_;
  std::optional<double> timeout_;  // of a whole run; set once the original's time is known
  mutable base::UsedFiles used_;   // what the compiler and the probes have read
};

}  // namespace perfcast::tune
