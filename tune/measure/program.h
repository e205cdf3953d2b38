// Builds the user's program with other code in one nest's place, and runs it up to that nest's last
// timed call. Its changes to files are private to each run. tune/measure/tune_clock.h is the other
// side.
#pragma once

#include "base/job_runner.h"
#include "tune/measure/source.h"
#include "tune/search/state.h"

namespace perfcast::loop {

struct Build {
  std::string name;
  std::string code;  // in the nest's place
  std::vector<std::string> flags;
  bool shakes = false;
  std::string before;   // not timed
  std::string failure;  // what the compiler said
  bool timed_out = false;
};

struct Request {
  enum class Data : uint8_t { own, nudged, replaced };
  std::string build;
  std::string run;  // a run that has been made under this name is not made again
  uint64_t calls = 0;
  double limit = 0;  // seconds
  Data data = Data::own;
};

struct Run {
  std::string end;  // "done", "late", "exit", "threads"; empty if it failed
  std::string failure;
  double seconds = 0;
  uint64_t calls = 0;
  uint64_t heaviest_call = 0;
  unsigned processors = 0;
  uint64_t digest = 0;
  uint64_t values = 0;
  uint64_t finite_values = 0;
  Sizes notes;
  Vector first_notes;
};

class Program {
 public:
  // Compiles what all builds share. Throws base::Error.
  Program(const Source& source, const Settings& settings, const State& state);

  // `model` gives the nest, and the elements that it reads and writes.
  void choose(const Model& model);
  std::string original() const { return source_.text.substr(begin_, end_ - begin_); }

  // Side by side, on this machine.
  void build(std::vector<Build>& builds) const;
  // Of the whole file as it is given, without the clock.
  std::string failure_of(const std::string& text, const std::vector<std::string>& flags) const;
  base::Path binary(const std::string& build) const { return state_.scratch() / build; }
  // Through the launcher, so many at a time as the settings say.
  std::vector<Run> run(const std::vector<Request>& requests) const;
  std::optional<Run> recall(const std::string& run) const;

  // What the compiler and the program have read for the builds and runs named `probe`.
  static constexpr const char* probe = "probe";
  const base::UsedFiles& used_files() const { return used_; }

  // How long a whole run may take; set once the original's time is known.
  std::optional<double> patience;

 private:
  std::vector<std::string> command(const std::string& name, const std::string& text,
                                   const std::vector<std::string>& flags) const;

  void note(base::UsedFiles used) const;

  const Source& source_;
  const Settings& settings_;
  const State& state_;
  std::vector<std::string> objects_;
  size_t begin_ = 0;
  size_t end_ = 0;
  unsigned last_line_ = 0;
  std::string shaking_;
  std::string mixing_;
  mutable base::UsedFiles used_;
};

}  // namespace perfcast::loop
