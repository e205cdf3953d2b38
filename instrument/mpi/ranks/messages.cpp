// Point-to-point communication. Small messages are buffered; a large one waits for its receive.

#include <algorithm>
#include <list>

#include "instrument/mpi/ranks/objects.h"

using namespace perfcast::instrument;

namespace {

enum class Mode : uint8_t { standard, synchronous, buffered };

}  // namespace

struct ompi_request_t {
  bool sends = false;
  Buffer buffer;
  int peer = MPI_PROC_NULL;
  int tag = 0;
  MPI_Comm comm = nullptr;
  Mode mode = Mode::standard;
  bool persistent = false;

  Rank* owner = nullptr;
  bool active = false;
  bool done = false;
  uint32_t message = Trace::none;
  size_t event = 0;  // that posted it
  MPI_Status status{};
  int number = -1;
};

struct ompi_predefined_request_t : ompi_request_t {
  ompi_predefined_request_t() { Numbers<ompi_request_t>::all().predefine(this, 0); }
};
ompi_predefined_request_t ompi_request_null;

namespace perfcast::instrument {

struct Mailbox {
  struct Letter {
    MPI_Comm comm;
    int source;
    int tag;
    uint32_t message;
    MPI_Request sender;  // if it waits
    std::string payload;
  };
  std::list<Letter> letters;
  std::list<MPI_Request> receives;
};

}  // namespace perfcast::instrument

namespace {

using Letter = Mailbox::Letter;
using Request = ompi_request_t;

constexpr MPI_Status empty_status{.MPI_SOURCE = MPI_ANY_SOURCE, .MPI_TAG = MPI_ANY_TAG};
constexpr const char* any_order =
    "takes whichever message comes first; one possible order was followed";
constexpr const char* polling = "is polled, and was taken to succeed as early as it can";

Mailbox& mailbox_of(Rank& rank) {
  if (!rank.mailbox) rank.mailbox = std::make_shared<Mailbox>();
  return *rank.mailbox;
}

bool matches(const Request& receive, const Letter& letter) {
  return receive.comm == letter.comm &&
         (receive.peer == MPI_ANY_SOURCE || receive.peer == letter.source) &&
         (receive.tag == MPI_ANY_TAG || receive.tag == letter.tag);
}

MPI_Status status_of(const Letter& letter) {
  return {.MPI_SOURCE = letter.source,
          .MPI_TAG = letter.tag,
          ._ucount = world().trace.messages[letter.message].bytes};
}

void complete(Request& request) {
  request.done = true;
  wake(*request.owner);
}

void deliver(const Letter& letter, Request& receive) {
  receive.status = status_of(letter);
  if (receive.status._ucount > receive.buffer.bytes()) {
    fail("rank " + std::to_string(receive.owner->id) + " receives " +
         std::to_string(receive.status._ucount) + " bytes into a buffer of " +
         std::to_string(receive.buffer.bytes()));
  }
  if (letter.sender != nullptr && letter.sender->buffer.is_needed(Channel::point_to_point))
    receive.buffer.unpack(letter.sender->buffer.packed());
  receive.buffer.unpack(letter.payload);
  receive.message = world().trace.ranks[receive.owner->id].events[receive.event].id =
      letter.message;
  complete(receive);
  if (letter.sender != nullptr) complete(*letter.sender);
}

void start_send(Request& send) {
  Trace& trace = world().trace;
  const uint32_t target = send.comm->members()[send.peer];
  const uint64_t bytes = send.buffer.bytes();
  const bool waits = send.mode == Mode::synchronous ||
                     (send.mode == Mode::standard && bytes >= world().options.eager_bytes);
  if (trace.messages.size() == Trace::none) fail("the run has over four billion messages");
  send.message = trace.messages.size();
  trace.messages.push_back({self().id, target, bytes, waits});
  send.event = record(Trace::post | Trace::sending, send.message);
  send.done = !waits;
  Letter letter{send.comm, send.comm->rank(), send.tag, send.message, waits ? &send : nullptr};
  if (!waits && send.buffer.is_needed(Channel::point_to_point))
    letter.payload = send.buffer.packed();
  Mailbox& mailbox = mailbox_of(world().ranks[target]);
  const auto receive =
      std::ranges::find_if(mailbox.receives, [&](auto* one) { return matches(*one, letter); });
  if (receive == mailbox.receives.end()) {
    mailbox.letters.push_back(std::move(letter));
    wake(world().ranks[target]);  // it may be probing
  } else {
    deliver(letter, **receive);
    mailbox.receives.erase(receive);
  }
}

std::list<Letter>::iterator find_letter(const Request& receive) {
  if (receive.peer == MPI_ANY_SOURCE) assume(any_order);
  return std::ranges::find_if(mailbox_of(self()).letters,
                              [&](auto& one) { return matches(receive, one); });
}

void check_peer(Request& request) {
  request.comm = checked(request.comm);
  const bool any =
      request.peer == MPI_PROC_NULL || (!request.sends && request.peer == MPI_ANY_SOURCE);
  if (!any && (request.peer < 0 || request.peer >= request.comm->size()))
    fail("the communicator has no rank " + std::to_string(request.peer));
}

void start(Request& request) {
  check_peer(request);
  request.owner = &self();
  request.active = true;
  request.done = request.peer == MPI_PROC_NULL;
  request.message = Trace::none;
  request.status = {.MPI_SOURCE = MPI_PROC_NULL, .MPI_TAG = MPI_ANY_TAG};
  if (request.done) return;
  if (request.sends) return start_send(request);
  request.event = record(Trace::post, Trace::none);
  Mailbox& mailbox = mailbox_of(self());
  if (const auto letter = find_letter(request); letter != mailbox.letters.end()) {
    deliver(*letter, request);
    mailbox.letters.erase(letter);
  } else {
    mailbox.receives.push_back(&request);
  }
}

void finish(Request& request, MPI_Status* status, bool just_posted = false) {
  if (request.active) wait_until([&] { return request.done; });
  if (status != MPI_STATUS_IGNORE) *status = request.active ? request.status : empty_status;
  if (!request.active || request.message == Trace::none) {
    request.active = false;
    return;
  }
  request.active = false;
  if (just_posted) {
    world().trace.ranks[self().id].events[request.event].action |= Trace::wait;
  } else {
    record(Trace::wait | (request.sends ? Trace::sending : 0), request.message);
  }
}

void finish(MPI_Request& request, MPI_Status* status) {
  finish(*request, status);
  if (request == MPI_REQUEST_NULL || request->persistent) return;
  Numbers<Request>::all().destroy(request);
  request = MPI_REQUEST_NULL;
}

int blocking(const char* name, Request request, MPI_Status* status) {
  const Call call(name);
  start(request);
  finish(request, status, true);
  return MPI_SUCCESS;
}

int immediate(const char* name, const Request& request, MPI_Request* handle) {
  const Call call(name);
  *handle = new Request(request);
  if (!request.persistent) start(**handle);
  return MPI_SUCCESS;
}

int exchange(const char* name, Request send, Request receive, MPI_Status* status) {
  const Call call(name);
  start(send);
  start(receive);
  finish(receive, status, true);
  finish(send, MPI_STATUS_IGNORE);
  return MPI_SUCCESS;
}

MPI_Status* nth(MPI_Status* statuses, int i) {
  return statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : statuses + i;
}

// The first that is done; `count` if none is yet; MPI_UNDEFINED if none is active.
int first_done(int count, const MPI_Request* requests) {
  int found = MPI_UNDEFINED;
  for (int i = 0; i < count; ++i) {
    if (requests[i]->active && requests[i]->done) return i;
    if (requests[i]->active) found = count;
  }
  return found;
}

// Whether the condition holds, if need be after the other ranks have had their turn.
template <class Condition>
int test(Condition condition) {
  assume(polling);
  if (!condition()) poll();
  return condition() ? 1 : 0;
}

int look(const char* name, Request wanted, int* flag, MPI_Status* status) {
  const Call call(name);
  check_peer(wanted);
  const auto has_come = [&] {
    return wanted.peer == MPI_PROC_NULL || find_letter(wanted) != mailbox_of(self()).letters.end();
  };
  if (flag != nullptr) *flag = test(has_come);
  if (flag != nullptr && *flag == 0) return MPI_SUCCESS;
  wait_until(has_come);
  MPI_Status found{.MPI_SOURCE = MPI_PROC_NULL, .MPI_TAG = MPI_ANY_TAG};
  if (wanted.peer != MPI_PROC_NULL) {
    found = status_of(*find_letter(wanted));
    record(Trace::probe, find_letter(wanted)->message);
  }
  if (status != MPI_STATUS_IGNORE) *status = found;
  return MPI_SUCCESS;
}

void finish_any(int count, MPI_Request* requests, int* index, MPI_Status* status) {
  *index = first_done(count, requests);
  MPI_Request none = MPI_REQUEST_NULL;
  finish(*index == MPI_UNDEFINED ? none : requests[*index], status);
}

}  // namespace

#define SEND(name, mode)                                                                       \
  int name(const void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) { \
    return blocking(#name, {true, {data, count, type}, peer, tag, comm, Mode::mode},           \
                    MPI_STATUS_IGNORE);                                                        \
  }
#define START(name, Data, sends, mode, persistent)                                                 \
  int name(Data data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,              \
           MPI_Request* request) {                                                                 \
    return immediate(#name, {sends, {data, count, type}, peer, tag, comm, Mode::mode, persistent}, \
                     request);                                                                     \
  }

SEND(MPI_Send, standard)
SEND(MPI_Rsend, standard)
SEND(MPI_Ssend, synchronous)
SEND(MPI_Bsend, buffered)
START(MPI_Isend, const void*, true, standard, false)
START(MPI_Irsend, const void*, true, standard, false)
START(MPI_Issend, const void*, true, synchronous, false)
START(MPI_Send_init, const void*, true, standard, true)
START(MPI_Irecv, void*, false, standard, false)
START(MPI_Recv_init, void*, false, standard, true)

int MPI_Buffer_attach(void* /*memory*/, int /*bytes*/) { return MPI_SUCCESS; }
int MPI_Buffer_detach(void* /*memory*/, int* /*bytes*/) { return MPI_SUCCESS; }

int MPI_Recv(void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
             MPI_Status* status) {
  return blocking("MPI_Recv", {false, {data, count, type}, peer, tag, comm}, status);
}

int MPI_Sendrecv(const void* data, int count, MPI_Datatype type, int peer, int tag, void* to,
                 int to_count, MPI_Datatype to_type, int source, int source_tag, MPI_Comm comm,
                 MPI_Status* status) {
  return exchange("MPI_Sendrecv", {true, {data, count, type}, peer, tag, comm},
                  {false, {to, to_count, to_type}, source, source_tag, comm}, status);
}

int MPI_Sendrecv_replace(void* data, int count, MPI_Datatype type, int peer, int tag, int source,
                         int source_tag, MPI_Comm comm, MPI_Status* status) {
  return exchange("MPI_Sendrecv_replace",
                  {true, {data, count, type}, peer, tag, comm, Mode::buffered},
                  {false, {data, count, type}, source, source_tag, comm}, status);
}

int MPI_Start(MPI_Request* request) {
  const Call call("MPI_Start");
  start(**request);
  return MPI_SUCCESS;
}

int MPI_Startall(int count, MPI_Request* requests) {
  const Call call("MPI_Startall");
  for (int i = 0; i < count; ++i) start(*requests[i]);
  return MPI_SUCCESS;
}

int MPI_Probe(int peer, int tag, MPI_Comm comm, MPI_Status* status) {
  return look("MPI_Probe", {false, {}, peer, tag, comm}, nullptr, status);
}

int MPI_Iprobe(int peer, int tag, MPI_Comm comm, int* flag, MPI_Status* status) {
  return look("MPI_Iprobe", {false, {}, peer, tag, comm}, flag, status);
}

int MPI_Wait(MPI_Request* request, MPI_Status* status) {
  const Call call("MPI_Wait");
  finish(*request, status);
  return MPI_SUCCESS;
}

int MPI_Waitall(int count, MPI_Request* requests, MPI_Status* statuses) {
  const Call call("MPI_Waitall");
  for (int i = 0; i < count; ++i) finish(requests[i], nth(statuses, i));
  return MPI_SUCCESS;
}

int MPI_Waitany(int count, MPI_Request* requests, int* index, MPI_Status* status) {
  const Call call("MPI_Waitany");
  assume(any_order);
  wait_until([&] { return first_done(count, requests) != count; });
  finish_any(count, requests, index, status);
  return MPI_SUCCESS;
}

int MPI_Waitsome(int count, MPI_Request* requests, int* done, int* indices, MPI_Status* statuses) {
  const Call call("MPI_Waitsome");
  assume(any_order);
  wait_until([&] { return first_done(count, requests) != count; });
  *done = first_done(count, requests) == MPI_UNDEFINED ? MPI_UNDEFINED : 0;
  for (int i = 0; i < count; ++i) {
    if (!requests[i]->active || !requests[i]->done) continue;
    finish(requests[i], nth(statuses, *done));
    indices[(*done)++] = i;
  }
  return MPI_SUCCESS;
}

int MPI_Test(MPI_Request* request, int* flag, MPI_Status* status) {
  const Call call("MPI_Test");
  *flag = test([&] { return first_done(1, request) != 1; });
  if (*flag != 0) finish(*request, status);
  return MPI_SUCCESS;
}

int MPI_Testall(int count, MPI_Request* requests, int* flag, MPI_Status* statuses) {
  const Call call("MPI_Testall");
  *flag = test([&] {
    return std::all_of(requests, requests + count,
                       [](auto* one) { return !one->active || one->done; });
  });
  for (int i = 0; i < count && *flag != 0; ++i) finish(requests[i], nth(statuses, i));
  return MPI_SUCCESS;
}

int MPI_Testany(int count, MPI_Request* requests, int* index, int* flag, MPI_Status* status) {
  const Call call("MPI_Testany");
  *index = MPI_UNDEFINED;
  *flag = test([&] { return first_done(count, requests) != count; });
  if (*flag != 0) finish_any(count, requests, index, status);
  return MPI_SUCCESS;
}

// One that is still on its way is left to finish.
int MPI_Request_free(MPI_Request* request) {
  if (!(*request)->active || (*request)->done) Numbers<Request>::all().destroy(*request);
  *request = MPI_REQUEST_NULL;
  return MPI_SUCCESS;
}

MPI_Request MPI_Request_f2c(MPI_Fint number) { return Numbers<Request>::all().object_of(number); }
MPI_Fint MPI_Request_c2f(MPI_Request request) { return Numbers<Request>::all().number_of(request); }
