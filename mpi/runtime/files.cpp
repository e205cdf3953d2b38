// Keeps a prediction from changing the user's files: a pruned rank would write nonsense into them.
// The ranks share one private view of the files, as real ranks share a file system.

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "base/private_files.h"
#include "mpi/runtime/world.h"

namespace perfcast::mpi {
namespace {

namespace fs = std::filesystem;
using base::PrivateFiles;

// These are set before any constructor runs.
constinit PrivateFiles view = PrivateFiles::none;
constinit const fs::path* scratch = nullptr;

void enter_view(int /*argc*/, char** /*argv*/, char** environment) try {
  environ = environment;  // libc has not done so yet
  std::vector<fs::path> kept;
  fs::path folder;
  if (const char* trace = std::getenv("PERFCAST_MPI_TRACE")) {
    ::close(::open(trace, O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
    folder = kept.emplace_back(fs::absolute(trace)).parent_path();
  } else {
    const char* temporary = std::getenv("TMPDIR");
    folder = fs::absolute(temporary != nullptr && *temporary != '\0' ? temporary : "/tmp");
  }
  scratch = new fs::path(folder / ("perfcast-files-" + std::to_string(::getpid())));
  view = base::enter_private_files(kept, *scratch);
} catch (const std::exception& error) {
  std::fprintf(stderr, "perfcast: %s\n", error.what());
  ::_exit(1);
}

// This runs before the libraries' constructors, since those of OpenBLAS and others start threads.
[[gnu::used, gnu::section(".preinit_array")]] constexpr auto* at_start = enter_view;

void note_once(Note::Kind kind) {
  std::vector<Note>& notes = world().trace.notes;
  if (std::ranges::count(notes, kind, &Note::kind) == 0) notes.push_back({kind});
}

}  // namespace

void set_up_private_files() {
  if (view != PrivateFiles::copy) return;
  base::set_variables_for_copy(*scratch);  // libc has put the first environment back
  note_once(Note::Kind::copied_directory);
}

void remove_private_files() {
  std::error_code not_the_folder_itself;
  if (view == PrivateFiles::copy) fs::remove_all(*scratch, not_the_folder_itself);
}

}  // namespace perfcast::mpi

using namespace perfcast::mpi;

#pragma GCC visibility push(default)
extern "C" {

// Such a command may make a folder that the program needs, or submit the next job to a cluster. So
// it runs, but without a network.
int system(const char* command) {
  if (command == nullptr) return 1;
  if (view != PrivateFiles::overlay) {
    note_once(Note::Kind::commands_skipped);
    return 0;
  }
  note_once(Note::Kind::commands_offline);
  std::array<const char*, 7> argv{"unshare", "--map-current-user", "--net", "/bin/sh", "-c",
                                  command};
  pid_t child = 0;
  int status = -1;
  if (::posix_spawnp(&child, argv[0], nullptr, nullptr, const_cast<char**>(argv.data()), environ) ==
      0)
    TEMP_FAILURE_RETRY(::waitpid(child, &status, 0));
  return status;
}
FILE* popen(const char* /*command*/, const char* /*mode*/) {
  fail("after this call it called popen, which predictions do not support");
}
// The child would hold every rank.
pid_t fork() noexcept { fail("after this call it called fork, which predictions do not support"); }
}
#pragma GCC visibility pop
