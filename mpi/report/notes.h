// The wording of a prediction's notes. It is inline, because a prediction program that runs by
// itself prints them too.
#pragma once

#include "mpi/runtime/trace.h"

namespace perfcast::mpi {

inline std::string note_text(const Note& note) {
  using enum Note::Kind;
  switch (note.kind) {
    case reads_clock:
      return "control may depend on this clock, whose readings are not the cluster's";
    case library_call:
      return note.subject +
             " was not built by perfcast cc: all ranks share its variables, and are given the time "
             "that it took in the measured ones";
    case uses_dlopen: return "what dlopen loads is not counted, and all ranks share its variables";
    case uses_setenv: return "no rank reads what another gives to setenv or setstate";
    case hinted_loop:
      return "the loop's convergence test passes in iteration " + note.subject + ", as hinted";
    case arrival_order:
      return note.subject + " takes whichever message comes first; one possible order was followed";
    case polling:
      return note.subject +
             " is polled, and succeeds at an estimated time, so a real run may poll more or less "
             "often";
    case user_reduction:
      return note.subject +
             " calls a function of the program, whose instructions a real run spreads over other "
             "ranks";
    case lock_order:
      return note.subject + " serves the ranks in one possible order, and none waits for another";
    case copied_directory:
      return "the program changes no file outside its working directory: this system forbids user "
             "namespaces, so it ran in a copy of that";
    case commands_skipped: return "the commands that the program runs were left out";
    case commands_offline: return "the commands that the program runs need no network";
    case threads: return "A rank's threads are counted, and run on this machine's cores.";
    case openmp:
      return "The program ran with one OpenMP thread. The time in its parallel regions is divided "
             "evenly among the threads.";
    default: return "";  // a float_test is shown by its place alone
  }
}

}  // namespace perfcast::mpi
