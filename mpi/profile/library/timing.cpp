// The calls that `--for mpi-time` times. Each wrapper replaces both MPI_NAME and PMPI_NAME, since
// Fortran's bindings and a program's own wrappers call the latter.

#include <dlfcn.h>

#include <numeric>

#include "mpi/profile/library/recorder.h"

using namespace perfcast::mpi;

namespace {

uint64_t bytes_of_all(const int* counts, MPI_Datatype type, MPI_Comm comm) {
  return bytes_of(std::accumulate(counts, counts + size_of(comm), int64_t{0}), type);
}

// A rank's own part of a collective. With MPI_IN_PLACE, the other buffer's count describes it.
uint64_t own_bytes(const void* buffer, int count, MPI_Datatype type, int other,
                   MPI_Datatype other_type) {
  return buffer == MPI_IN_PLACE ? bytes_of(other, other_type) : bytes_of(count, type);
}

uint64_t own_bytes(const void* buffer, int count, MPI_Datatype type, const int* others,
                   MPI_Datatype other_type, MPI_Comm comm) {
  int rank = 0;
  PMPI_Comm_rank(comm, &rank);
  return own_bytes(buffer, count, type, buffer == MPI_IN_PLACE ? others[rank] : 0, other_type);
}

int begin(int result) {
  if (result == MPI_SUCCESS) start_recording();
  return result;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own.
#define WRAP(name, parameters, ...)                                                 \
  int MPI_##name parameters {                                                       \
    static const auto real =                                                        \
        reinterpret_cast<decltype(&MPI_##name)>(::dlsym(RTLD_NEXT, "PMPI_" #name)); \
    __VA_ARGS__;                                                                    \
  }                                                                                 \
  extern "C" [[gnu::alias("MPI_" #name)]] int PMPI_##name parameters;
#define TIME(name, arguments, note)                           \
  TimedCall timed("MPI_" #name, __builtin_return_address(0)); \
  return timed.end(real arguments, [&]([[maybe_unused]] TimedCall& call) { note; })
#define TIMED(name, parameters, arguments, note) WRAP(name, parameters, TIME(name, arguments, note))
#define DATA int count, MPI_Datatype type
#define REQUESTS int count, MPI_Request *requests
#define ENVELOPE int peer, int tag, MPI_Comm comm
#define SEND(name)                                                                      \
  TIMED(name, (const void* data, DATA, ENVELOPE), (data, count, type, peer, tag, comm), \
        call.add_send(TimedCall::send(peer, comm, count, type)))
#define SEND_REQUEST(name, note)                                        \
  TIMED(name, (const void* data, DATA, ENVELOPE, MPI_Request* request), \
        (data, count, type, peer, tag, comm, request), note)
#define START_SEND(name) \
  SEND_REQUEST(name, call.add_send(TimedCall::send(peer, comm, count, type), *request))
#define PREPARE_SEND(name) \
  SEND_REQUEST(name, TimedCall::add_persistent(*request, TimedCall::send(peer, comm, count, type)))
#define RECEIVE_REQUEST(name, note)                               \
  TIMED(name, (void* data, DATA, ENVELOPE, MPI_Request* request), \
        (data, count, type, peer, tag, comm, request), note)
#define RECEIVE(name, parameters, arguments)                                             \
  WRAP(name, parameters, MPI_Status own; if (status == MPI_STATUS_IGNORE) status = &own; \
       TIME(name, arguments, call.add_received(*status)))
#define COMPLETE(name, count, parameters, arguments, note)                    \
  WRAP(name, parameters, const Completion completed(count, requests, status); \
       TIME(name, arguments, note))
#define REDUCE(name)                                                            \
  TIMED(name, (const void* data, void* result, DATA, MPI_Op op, MPI_Comm comm), \
        (data, result, count, type, op, comm), call.add_bytes(bytes_of(count, type)))
#define ALL_TO_ALL(name, times)                                                                \
  TIMED(name,                                                                                  \
        (const void* data, DATA, void* to, int to_count, MPI_Datatype to_type, MPI_Comm comm), \
        (data, count, type, to, to_count, to_type, comm),                                      \
        call.add_bytes(times* own_bytes(data, count, type, to_count, to_type)))
#define ROOTED(name, bytes)                                                              \
  TIMED(name,                                                                            \
        (const void* data, DATA, void* to, int to_count, MPI_Datatype to_type, int root, \
         MPI_Comm comm),                                                                 \
        (data, count, type, to, to_count, to_type, root, comm),                          \
        call.add_bytes(root < 0 ? 0 : bytes))
// NOLINTEND(bugprone-macro-parentheses)

WRAP(Init, (int* argc, char*** argv), return begin(real(argc, argv)))
WRAP(Init_thread, (int* argc, char*** argv, int required, int* provided),
     return begin(real(argc, argv, required, provided)))
WRAP(Request_free, (MPI_Request * request), if (request != nullptr) forget_request(*request);
     return real(request))

SEND(Send)
SEND(Ssend)
SEND(Rsend)
SEND(Bsend)
START_SEND(Isend)
START_SEND(Issend)
START_SEND(Irsend)
START_SEND(Ibsend)
PREPARE_SEND(Send_init)
PREPARE_SEND(Ssend_init)
PREPARE_SEND(Rsend_init)
PREPARE_SEND(Bsend_init)
RECEIVE(Recv, (void* data, DATA, ENVELOPE, MPI_Status* status),
        (data, count, type, peer, tag, comm, status))
RECEIVE(Mrecv, (void* data, DATA, MPI_Message* message, MPI_Status* status),
        (data, count, type, message, status))
RECEIVE_REQUEST(Irecv, call.post_receive(*request))
RECEIVE_REQUEST(Recv_init, TimedCall::add_persistent(*request, std::nullopt))
TIMED(Imrecv, (void* data, DATA, MPI_Message* message, MPI_Request* request),
      (data, count, type, message, request), call.post_receive(*request))
TIMED(Mprobe, (ENVELOPE, MPI_Message* message, MPI_Status* status),
      (peer, tag, comm, message, status), )
TIMED(Improbe, (ENVELOPE, int* flag, MPI_Message* message, MPI_Status* status),
      (peer, tag, comm, flag, message, status), )
TIMED(Sendrecv,
      (const void* data, DATA, int peer, int tag, void* to, int to_count, MPI_Datatype to_type,
       int source, int source_tag, MPI_Comm comm, MPI_Status* status),
      (data, count, type, peer, tag, to, to_count, to_type, source, source_tag, comm, status),
      call.add_send(TimedCall::send(peer, comm, count, type)))
TIMED(Sendrecv_replace,
      (void* data, DATA, int peer, int tag, int source, int source_tag, MPI_Comm comm,
       MPI_Status* status),
      (data, count, type, peer, tag, source, source_tag, comm, status),
      call.add_send(TimedCall::send(peer, comm, count, type)))
TIMED(Start, (MPI_Request * request), (request), call.start_persistent(1, request))
TIMED(Startall, (int count, MPI_Request* requests), (count, requests),
      call.start_persistent(count, requests))
TIMED(Probe, (ENVELOPE, MPI_Status* status), (peer, tag, comm, status), )
TIMED(Iprobe, (ENVELOPE, int* flag, MPI_Status* status), (peer, tag, comm, flag, status), )
COMPLETE(Wait, 1, (MPI_Request * requests, MPI_Status* status), (requests, status), completed.all())
COMPLETE(Waitall, count, (REQUESTS, MPI_Status* status), (count, requests, status), completed.all())
COMPLETE(Waitany, count, (REQUESTS, int* index, MPI_Status* status),
         (count, requests, index, status), completed.some(1, index))
COMPLETE(Waitsome, count, (REQUESTS, int* done, int* indices, MPI_Status* status),
         (count, requests, done, indices, status), completed.some(*done, indices))
COMPLETE(Test, 1, (MPI_Request * requests, int* flag, MPI_Status* status), (requests, flag, status),
         if (*flag != 0) completed.all())
COMPLETE(Testall, count, (REQUESTS, int* flag, MPI_Status* status), (count, requests, flag, status),
         if (*flag != 0) completed.all())
COMPLETE(Testany, count, (REQUESTS, int* index, int* flag, MPI_Status* status),
         (count, requests, index, flag, status), completed.some(*flag != 0 ? 1 : 0, index))
COMPLETE(Testsome, count, (REQUESTS, int* done, int* indices, MPI_Status* status),
         (count, requests, done, indices, status), completed.some(*done, indices))

TIMED(Barrier, (MPI_Comm comm), (comm), )
TIMED(Bcast, (void* data, DATA, int root, MPI_Comm comm), (data, count, type, root, comm),
      call.add_bytes(bytes_of(count, type)))
TIMED(Reduce, (const void* data, void* result, DATA, MPI_Op op, int root, MPI_Comm comm),
      (data, result, count, type, op, root, comm), call.add_bytes(bytes_of(count, type)))
REDUCE(Allreduce)
REDUCE(Scan)
REDUCE(Exscan)
REDUCE(Reduce_scatter_block)
TIMED(Reduce_scatter,
      (const void* data, void* result, const int* counts, MPI_Datatype type, MPI_Op op,
       MPI_Comm comm),
      (data, result, counts, type, op, comm), call.add_bytes(bytes_of_all(counts, type, comm)))
ROOTED(Gather, own_bytes(data, count, type, to_count, to_type))
ROOTED(Scatter, own_bytes(to, to_count, to_type, count, type))
TIMED(Gatherv,
      (const void* data, DATA, void* to, const int* counts, const int* places, MPI_Datatype to_type,
       int root, MPI_Comm comm),
      (data, count, type, to, counts, places, to_type, root, comm),
      call.add_bytes(root < 0 ? 0 : own_bytes(data, count, type, counts, to_type, comm)))
TIMED(Scatterv,
      (const void* data, const int* counts, const int* places, MPI_Datatype from_type, void* to,
       DATA, int root, MPI_Comm comm),
      (data, counts, places, from_type, to, count, type, root, comm),
      call.add_bytes(root < 0 ? 0 : own_bytes(to, count, type, counts, from_type, comm)))
ALL_TO_ALL(Allgather, 1)
ALL_TO_ALL(Alltoall, size_of(comm))
TIMED(Allgatherv,
      (const void* data, DATA, void* to, const int* counts, const int* places, MPI_Datatype to_type,
       MPI_Comm comm),
      (data, count, type, to, counts, places, to_type, comm),
      call.add_bytes(own_bytes(data, count, type, counts, to_type, comm)))
TIMED(Alltoallv,
      (const void* data, const int* counts, const int* places, MPI_Datatype type, void* to,
       const int* to_counts, const int* to_places, MPI_Datatype to_type, MPI_Comm comm),
      (data, counts, places, type, to, to_counts, to_places, to_type, comm),
      call.add_bytes(data == MPI_IN_PLACE ? bytes_of_all(to_counts, to_type, comm)
                                          : bytes_of_all(counts, type, comm)))
TIMED(Comm_dup, (MPI_Comm comm, MPI_Comm* made), (comm, made), )
TIMED(Comm_split, (MPI_Comm comm, int colour, int key, MPI_Comm* made), (comm, colour, key, made), )
TIMED(Cart_create,
      (MPI_Comm comm, int count, const int* sizes, const int* periodic, int reorder,
       MPI_Comm* made),
      (comm, count, sizes, periodic, reorder, made), )
