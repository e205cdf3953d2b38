// MPI's start and end, and what it tells of the machine.

#include "mpi/runtime/world.h"

using namespace perfcast::mpi;

int MPI_Init(int* /*argc*/, char*** /*argv*/) {
  const CallScope call("MPI_Init");
  self().initialised = true;
  return MPI_SUCCESS;
}

int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  *provided = self().thread_level = required;
  return MPI_Init(argc, argv);
}

int MPI_Query_thread(int* provided) { return set_result(provided, self().thread_level); }

int MPI_Finalize() {
  const CallScope call("MPI_Finalize");
  record_event(0, Trace::none);
  self().finalised = true;
  return MPI_SUCCESS;
}

int MPI_Initialized(int* flag) { return set_result(flag, self().initialised ? 1 : 0); }

int MPI_Finalized(int* flag) { return set_result(flag, self().finalised ? 1 : 0); }

int MPI_Abort(MPI_Comm /*comm*/, int code) {
  const CallScope call("MPI_Abort");
  fail("the program gave up, with code " + std::to_string(code));
}

// A made-up clock that only rises, and is the same for a pruned rank as for a whole one.
double MPI_Wtime() {
  return 1e-6 * static_cast<double>(++self().clock_readings) +
         1e-9 * static_cast<double>(world().trace.ranks[self().id].instructions);
}

double MPI_Wtick() { return 1e-9; }

int MPI_Get_processor_name(char* name, int* length) {
  return set_result(length, std::snprintf(name, MPI_MAX_PROCESSOR_NAME, "node%u",
                                          self().id / world().options.ranks_per_node));
}
