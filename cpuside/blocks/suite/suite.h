// A suite file: programs, how to build and run them, and knobs. docs/formats/suite.md has its keys.
#pragma once

#include "base/files.h"
#include "base/process.h"

namespace perfcast::blocks {

struct SuiteCommand {
  std::vector<std::string> argv;
  std::vector<bool> is_pattern;  // per word: it is to be replaced by the files that it matches
  std::string input;             // a file for its stdin
};

// One member, with one setting of each knob. Nothing is left to substitute.
struct Combination {
  std::string name;  // "gemm compiler=gcc size=large"
  std::map<std::string, std::string> knobs;
  base::Path source;     // the member's file or folder, if it has one
  base::Path work;       // its own folder
  bool copies = false;   // whether the member's folder is copied into `work` first
  base::Path directory;  // where its commands run
  std::map<std::string, std::string> environment;
  std::vector<SuiteCommand> build;
  std::vector<SuiteCommand> run;
  std::optional<double> timeout;
  bool resumes = true;  // its files are watched, so that its result can be reused
};

// Each gets a folder in `output`. With `only`, at most the one of that name is made. Throws
// base::Error, naming the file and the line.
std::vector<Combination> read_suite(const base::Path& file, const base::Path& output,
                                    const std::string& only = "");

// The command's words, with each pattern replaced by the files that match it now.
std::vector<std::string> expand_patterns(const SuiteCommand& command, const base::Path& directory);

}  // namespace perfcast::blocks
