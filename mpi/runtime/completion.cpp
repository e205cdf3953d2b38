// Waits, tests and probes.

#include <algorithm>

#include "mpi/runtime/requests.h"

using namespace perfcast::mpi;

namespace {

using Requests = std::span<MPI_Request>;

constexpr MPI_Status empty_status{.MPI_SOURCE = MPI_ANY_SOURCE, .MPI_TAG = MPI_ANY_TAG};

void complete(MPI_Request& request, MPI_Status* status) {
  finish(*request, status);
  if (request == MPI_REQUEST_NULL || request->persistent) return;
  HandleTable<MPI_Request>::all().destroy(request);
  request = MPI_REQUEST_NULL;
}

MPI_Status* nth(MPI_Status* statuses, size_t i) {
  return statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : statuses + i;
}

// The index of the active request that is done first, or MPI_UNDEFINED. The search of a long list
// is cached, since completing its requests one by one would otherwise take quadratic time.
int earliest(Requests requests) {
  constexpr size_t long_list = 256;
  auto& known = self().completed_cache;
  for (; requests.size() >= long_list && !known.empty(); known.pop_back()) {
    const auto [request, index] = known.back();
    if (index < std::ssize(requests) && requests[index] == request && request->active &&
        request->done != never)
      return index;
  }
  int found = MPI_UNDEFINED;
  for (int i = 0; i < std::ssize(requests); ++i) {
    if (!requests[i]->active) continue;
    if (found == MPI_UNDEFINED || requests[i]->done < requests[found]->done) found = i;
    if (requests.size() >= long_list && requests[i]->done != never)
      known.emplace_back(requests[i], i);
  }
  if (requests.size() >= long_list)
    std::ranges::sort(known, std::greater(), [](const auto& one) { return one.first->done; });
  return found;
}

double first_done(Requests requests) {
  const int index = earliest(requests);
  return index == MPI_UNDEFINED ? 0 : requests[index]->done;
}

double all_done(Requests requests) {
  double time = 0;
  for (const Request* request : requests) {
    if (request->active) time = std::max(time, request->done);
    if (time == never) break;
  }
  return time;
}

// Whether the time that `due` returns has come, once no other rank can make it earlier.
template <class Due>
int test(size_t poll_key, Due due) {
  note_assumption(Note::Kind::polling);
  if (due() > self().clock) catch_up();
  const double time = due();
  if (time <= self().clock) return 1;
  poll_failed(time, poll_key);
  return 0;
}

// `due` is first_done or all_done.
int test(Requests requests, double (*due)(Requests)) {
  const size_t poll_key =
      requests.empty() ? 0 : reinterpret_cast<size_t>(requests[0]) + requests.size();
  return test(poll_key, [&] { return due(requests); });
}

void wait_for_any(Requests requests) {
  if (requests.size() > 1) note_assumption(Note::Kind::arrival_order);
  wait_until([&] { return first_done(requests) != never; });
}

void complete_all(Requests requests, MPI_Status* statuses) {
  for (size_t i = 0; i < requests.size(); ++i) complete(requests[i], nth(statuses, i));
}

void complete_any(Requests requests, int* index, MPI_Status* status) {
  *index = earliest(requests);
  MPI_Request none = MPI_REQUEST_NULL;
  complete(*index == MPI_UNDEFINED ? none : requests[*index], status);
}

void complete_some(Requests requests, int* done, int* indices, MPI_Status* statuses) {
  const double now = std::max(self().clock, first_done(requests));
  *done = earliest(requests) == MPI_UNDEFINED ? MPI_UNDEFINED : 0;
  for (int i = 0; i < std::ssize(requests); ++i) {
    if (!requests[i]->active || requests[i]->done > now) continue;
    complete(requests[i], nth(statuses, *done));
    indices[(*done)++] = i;
  }
}

int probe(const char* name, Request wanted, int* flag, MPI_Status* status) {
  const CallScope call(name);
  check_envelope(wanted);
  const auto arrival = [&] {
    if (wanted.peer == MPI_PROC_NULL) return 0.0;
    const SentMessage* incoming = find_message(wanted);
    if (incoming == nullptr) return never;
    return incoming->sent +
           transfer_seconds(incoming->sender != nullptr ? 0 : status_of(*incoming)._ucount);
  };
  if (flag != nullptr)
    *flag = test((size_t{wanted.comm->id} << 52) ^ (static_cast<size_t>(wanted.peer) << 31) ^
                     static_cast<uint32_t>(wanted.tag),
                 arrival);
  if (flag != nullptr && *flag == 0) return MPI_SUCCESS;
  wait_until([&] { return arrival() != never; });
  advance_clock(self(), arrival());
  MPI_Status found = no_peer_status;
  if (wanted.peer != MPI_PROC_NULL) {
    found = status_of(*find_message(wanted));
    record_event(Trace::probe, find_message(wanted)->message);
  }
  if (status != MPI_STATUS_IGNORE) *status = found;
  return MPI_SUCCESS;
}

}  // namespace

void perfcast::mpi::finish(Request& request, MPI_Status* status, bool just_posted) {
  if (request.active) wait_until([&] { return request.done != never; });
  if (status != MPI_STATUS_IGNORE) *status = request.active ? request.status : empty_status;
  if (!std::exchange(request.active, false)) return;
  if (request.collective != Trace::none) {
    advance_clock(self(), request.done);
    record_event(Trace::collective | Trace::wait, request.collective);
  }
  if (request.message == Trace::none) return;
  advance_clock(self(), request.done);
  if (just_posted) {
    world().trace.ranks[self().id].events[request.event].action |= Trace::wait;
  } else {
    record_event(Trace::wait | (request.sends ? Trace::sending : 0), request.message);
  }
}

int MPI_Probe(int peer, int tag, MPI_Comm comm, MPI_Status* status) {
  return probe("MPI_Probe", {false, {}, peer, tag, comm}, nullptr, status);
}

int MPI_Iprobe(int peer, int tag, MPI_Comm comm, int* flag, MPI_Status* status) {
  return probe("MPI_Iprobe", {false, {}, peer, tag, comm}, flag, status);
}

int MPI_Wait(MPI_Request* request, MPI_Status* status) {
  const CallScope call("MPI_Wait");
  complete(*request, status);
  return MPI_SUCCESS;
}

int MPI_Waitall(int count, MPI_Request* requests, MPI_Status* statuses) {
  const CallScope call("MPI_Waitall");
  complete_all(Requests(requests, count), statuses);
  return MPI_SUCCESS;
}

int MPI_Waitany(int count, MPI_Request* requests, int* index, MPI_Status* status) {
  const CallScope call("MPI_Waitany");
  wait_for_any(Requests(requests, count));
  complete_any(Requests(requests, count), index, status);
  return MPI_SUCCESS;
}

int MPI_Waitsome(int count, MPI_Request* requests, int* done, int* indices, MPI_Status* statuses) {
  const CallScope call("MPI_Waitsome");
  wait_for_any(Requests(requests, count));
  complete_some(Requests(requests, count), done, indices, statuses);
  return MPI_SUCCESS;
}

int MPI_Test(MPI_Request* request, int* flag, MPI_Status* status) {
  const CallScope call("MPI_Test");
  *flag = test(Requests(request, 1), all_done);
  if (*flag != 0) complete(*request, status);
  return MPI_SUCCESS;
}

int MPI_Request_get_status(MPI_Request request, int* flag, MPI_Status* status) {
  const CallScope call("MPI_Request_get_status");
  *flag = test(Requests(&request, 1), all_done);
  if (*flag != 0 && status != MPI_STATUS_IGNORE)
    *status = request->active ? request->status : empty_status;
  return MPI_SUCCESS;
}

int MPI_Testall(int count, MPI_Request* requests, int* flag, MPI_Status* statuses) {
  const CallScope call("MPI_Testall");
  *flag = test(Requests(requests, count), all_done);
  if (*flag != 0) complete_all(Requests(requests, count), statuses);
  return MPI_SUCCESS;
}

int MPI_Testany(int count, MPI_Request* requests, int* index, int* flag, MPI_Status* status) {
  const CallScope call("MPI_Testany");
  *index = MPI_UNDEFINED;
  *flag = test(Requests(requests, count), first_done);
  if (*flag != 0) complete_any(Requests(requests, count), index, status);
  return MPI_SUCCESS;
}

int MPI_Testsome(int count, MPI_Request* requests, int* done, int* indices, MPI_Status* statuses) {
  const CallScope call("MPI_Testsome");
  *done = 0;
  if (test(Requests(requests, count), first_done) != 0)
    complete_some(Requests(requests, count), done, indices, statuses);
  return MPI_SUCCESS;
}

// One that is still on its way is left to finish.
int MPI_Request_free(MPI_Request* handle) {
  Request* request = std::exchange(*handle, MPI_REQUEST_NULL);
  if (request == MPI_REQUEST_NULL) fail("after this call it freed a null request");
  if (!request->active || request->done != never) {
    HandleTable<MPI_Request>::all().destroy(request);
  } else {
    request->abandoned = true;
  }
  return MPI_SUCCESS;
}
