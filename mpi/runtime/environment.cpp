// MPI's start and end, and what it tells of the machine.

#include "mpi/runtime/objects.h"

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

int MPI_Is_thread_main(int* flag) { return set_result(flag, 1); }

int MPI_Finalize() {
  delete_attributes(MPI_COMM_SELF);
  const CallScope call("MPI_Finalize");
  record_event(0, Trace::none);
  self().finalised = true;
  return MPI_SUCCESS;
}

int MPI_Initialized(int* flag) { return set_result(flag, self().initialised ? 1 : 0); }

int MPI_Finalized(int* flag) { return set_result(flag, self().finalised ? 1 : 0); }

int MPI_Abort(MPI_Comm /*comm*/, int code) {
  const CallScope call("MPI_Abort");
  fail("the program aborted with code " + std::to_string(code));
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

int MPI_Get_version(int* version, int* subversion) {
  *version = MPI_VERSION;
  return set_result(subversion, MPI_SUBVERSION);
}

int MPI_Get_library_version(char* text, int* length) {
  return set_result(length, std::snprintf(text, MPI_MAX_LIBRARY_VERSION_STRING, "perfcast"));
}

int MPI_Pcontrol(int /*level*/, ...) { return MPI_SUCCESS; }

int MPI_Alloc_mem(MPI_Aint bytes, MPI_Info /*hints*/, void* address) {
  return set_result(static_cast<void**>(address), perfcast_malloc(bytes));
}

int MPI_Free_mem(void* memory) {
  perfcast_free(memory);
  return MPI_SUCCESS;
}

// Every error but a file's ends the prediction, whatever the handler.
int MPI_Comm_set_errhandler(MPI_Comm /*comm*/, MPI_Errhandler /*handler*/) { return MPI_SUCCESS; }
int MPI_Errhandler_free(MPI_Errhandler* /*handler*/) { return MPI_SUCCESS; }
int MPI_Error_class(int code, int* error_class) { return set_result(error_class, code); }

int MPI_Error_string(int code, char* text, int* length) {
  return set_result(length, std::snprintf(text, MPI_MAX_ERROR_STRING, "MPI error class %d", code));
}
