// Tracks what a stored measurement depends on, so that it is reused only while nothing has changed.
#pragma once

#include "base/file_watch.h"
#include "base/files.h"
#include "base/job.h"

namespace perfcast::base {

// Hashes the processor's model, the launcher and the environment, leaving out the variables that
// differ between logins or batch jobs.
std::string context_of(const Launcher& launcher);

// Removes the files inside `folder` from the list.
void forget_folder(UsedFiles& used, const Path& folder);

// Writes the context and each file's current state to the file `list`.
void store_dependencies(const Path& list, const std::string& context, const UsedFiles& used);
UsedFiles stored_files(const Path& list);

// Says why the measurement is out of date, as in "/home/a/x.h has changed". Empty if it is not.
std::string change_since(const Path& list, const std::string& context);

}  // namespace perfcast::base
