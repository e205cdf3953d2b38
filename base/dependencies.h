// All that a stored measurement depends on, so that it is reused only while that is the same.
#pragma once

#include "base/file_watch.h"
#include "base/files.h"
#include "base/job.h"

namespace perfcast::base {

// A hash of the processor's model, the launcher, and the environment but for what tells one login
// or batch job from the next.
std::string context_of(const Launcher& launcher);

// Leaves out what is in a folder of ours.
void forget_folder(UsedFiles& used, const Path& folder);

// Writes the context, and the state in which each file is now.
void store_dependencies(const Path& list, const std::string& context, const UsedFiles& used);
UsedFiles stored_files(const Path& list);

// Why the measurement no longer holds, as "/home/a/x.h has changed". Empty if it does.
std::string change_since(const Path& list, const std::string& context);

}  // namespace perfcast::base
