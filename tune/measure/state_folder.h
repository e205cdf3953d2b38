// The folder in which a search keeps what it has measured. docs/tune-files.md has its format.
//
// A search is a function of its seed and its measurements. So it resumes by starting again, and
// finding each measurement here.
#pragma once

#include "base/file_watch.h"
#include "base/files.h"
#include "tune/measure/judge.h"

namespace perfcast::loop {

class State {
 public:
  // Creates the folder, and locks it. Throws base::Error if it is something else.
  explicit State(const base::Path& root);
  State(const State&) = delete;
  ~State();

  // For sources and programs. It is removed at the end.
  base::Path scratch() const { return root_ / "build"; }
  // For base::RunnerOptions: a launcher's nodes need share only this folder.
  base::Path supervisor() const { return scratch() / "perfcast-job"; }

  // Goes on with the search whose input has this hash, and whose files and context (see
  // base/dependencies.h) are unchanged; with `again`, without its measurements.
  void enter(const std::string& identity, const std::string& context, bool again);
  // Says what the search depends on, unless that is known already.
  void depend_on(const std::string& context, const base::UsedFiles& used) const;
  // Runs are then kept only until the next enter().
  void leave();
  const base::Path& folder() const { return folder_; }
  base::Path run(const std::string& name) const { return folder_ / "runs" / (name + ".json"); }

  std::optional<Outcome> recall(const std::string& key) const;
  void remember(const std::string& key, const Outcome& outcome) const;

 private:
  base::Path root_;
  base::Descriptor lock_;
  base::Path folder_;
};

}  // namespace perfcast::loop
