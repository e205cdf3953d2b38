// A private view of the files, for a program that we run many times or as many ranks. It reads the
// user's files as usual, and sees its own changes, but nobody else ever does. The kernel enforces
// that, so it holds for any call, language or child process.
//
// This is also linked into users' programs, and so uses nothing else of ours.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace perfcast::base {

enum class PrivateFiles : uint8_t {
  // A mount namespace, with an overlay in memory on every writable folder.
  overlay,
  // For systems that forbid namespaces, as Docker does. The working directory becomes a copy, and
  // Landlock refuses changes anywhere else.
  copy,
  // The user has set PERFCAST_REAL_FILES=1.
  none,
};

// Applies to the rest of this process, which must have one thread. Writes to the files and folders
// in `kept` stay real. Only `copy` creates `scratch`, which mirrors "/" and which the caller
// removes. Throws std::runtime_error if the system supports neither method.
PrivateFiles enter_private_files(const std::vector<std::filesystem::path>& kept,
                                 const std::filesystem::path& scratch);

// Points PWD and TMPDIR into the copy. `enter_private_files` does this itself.
void set_variables_for_copy(const std::filesystem::path& scratch);

}  // namespace perfcast::base
