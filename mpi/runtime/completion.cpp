// Waits, tests and probes.

#include <algorithm>

#include "mpi/runtime/requests.h"

using namespace perfcast::instrument;

namespace {

using Requests = std::span<MPI_Request>;

constexpr MPI_Status empty_status{.MPI_SOURCE = MPI_ANY_SOURCE, .MPI_TAG = MPI_ANY_TAG};

void complete(MPI_Request& request, MPI_Status* status) {
  finish(*request, status);
  if (request == MPI_REQUEST_NULL || request->persistent) return;
  Numbers<Request>::all().destroy(request);
  request = MPI_REQUEST_NULL;
}

MPI_Status* nth(MPI_Status* statuses, size_t i) {
  return statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : statuses + i;
}

// Of the active ones, the one that is done first; MPI_UNDEFINED if none is active. One search of a
// long list serves many calls, or taking its requests one by one would take quadratic time.
int earliest(Requests requests) {
  constexpr size_t long_list = 256;
  auto& known = self().found_done;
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

size_t question_of(Requests requests) {
  return requests.empty() ? 0 : reinterpret_cast<size_t>(requests[0]) + requests.size();
}

// Whether the time that `due` gives has come, once no other rank can make it earlier.
template <class Due>
int test(size_t question, Due due) {
  assume("is polled, and succeeds at an estimated time, so a real run may poll more or less often");
  if (due() > self().clock) catch_up();
  const double time = due();
  if (time <= self().clock) return 1;
  poll_failed(time, question);
  return 0;
}

void wait_for_any(Requests requests) {
  if (requests.size() > 1) assume(any_order);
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
  const Call call(name);
  check_envelope(wanted);
  const auto arrival = [&] {
    if (wanted.peer == MPI_PROC_NULL) return 0.0;
    const Letter* letter = find_letter(wanted);
    if (letter == nullptr) return never;
    return letter->sent + flight(letter->sender != nullptr ? 0 : status_of(*letter)._ucount);
  };
  if (flag != nullptr)
    *flag = test((size_t{wanted.comm->id} << 52) ^ (static_cast<size_t>(wanted.peer) << 31) ^
                     static_cast<uint32_t>(wanted.tag),
                 arrival);
  if (flag != nullptr && *flag == 0) return MPI_SUCCESS;
  wait_until([&] { return arrival() != never; });
  advance(self(), arrival());
  MPI_Status found = no_peer_status;
  if (wanted.peer != MPI_PROC_NULL) {
    found = status_of(*find_letter(wanted));
    record(Trace::probe, find_letter(wanted)->message);
  }
  if (status != MPI_STATUS_IGNORE) *status = found;
  return MPI_SUCCESS;
}

}  // namespace

void perfcast::instrument::finish(Request& request, MPI_Status* status, bool just_posted) {
  if (request.active) wait_until([&] { return request.done != never; });
  if (status != MPI_STATUS_IGNORE) *status = request.active ? request.status : empty_status;
  if (!std::exchange(request.active, false)) return;
  if (request.message == Trace::none) return;
  advance(self(), request.done);
  if (just_posted) {
    world().trace.ranks[self().id].events[request.event].action |= Trace::wait;
  } else {
    record(Trace::wait | (request.sends ? Trace::sending : 0), request.message);
  }
}

int MPI_Probe(int peer, int tag, MPI_Comm comm, MPI_Status* status) {
  return probe("MPI_Probe", {false, {}, peer, tag, comm}, nullptr, status);
}

int MPI_Iprobe(int peer, int tag, MPI_Comm comm, int* flag, MPI_Status* status) {
  return probe("MPI_Iprobe", {false, {}, peer, tag, comm}, flag, status);
}

int MPI_Wait(MPI_Request* request, MPI_Status* status) {
  const Call call("MPI_Wait");
  complete(*request, status);
  return MPI_SUCCESS;
}

int MPI_Waitall(int count, MPI_Request* requests, MPI_Status* statuses) {
  const Call call("MPI_Waitall");
  complete_all(Requests(requests, count), statuses);
  return MPI_SUCCESS;
}

int MPI_Waitany(int count, MPI_Request* requests, int* index, MPI_Status* status) {
  const Call call("MPI_Waitany");
  wait_for_any(Requests(requests, count));
  complete_any(Requests(requests, count), index, status);
  return MPI_SUCCESS;
}

int MPI_Waitsome(int count, MPI_Request* requests, int* done, int* indices, MPI_Status* statuses) {
  const Call call("MPI_Waitsome");
  wait_for_any(Requests(requests, count));
  complete_some(Requests(requests, count), done, indices, statuses);
  return MPI_SUCCESS;
}

int MPI_Test(MPI_Request* request, int* flag, MPI_Status* status) {
  const Call call("MPI_Test");
  *flag = test(question_of({request, 1}), [&] { return all_done({request, 1}); });
  if (*flag != 0) complete(*request, status);
  return MPI_SUCCESS;
}

int MPI_Testall(int count, MPI_Request* requests, int* flag, MPI_Status* statuses) {
  const Call call("MPI_Testall");
  *flag = test(question_of(Requests(requests, count)),
               [&] { return all_done(Requests(requests, count)); });
  if (*flag != 0) complete_all(Requests(requests, count), statuses);
  return MPI_SUCCESS;
}

int MPI_Testany(int count, MPI_Request* requests, int* index, int* flag, MPI_Status* status) {
  const Call call("MPI_Testany");
  *index = MPI_UNDEFINED;
  *flag = test(question_of(Requests(requests, count)),
               [&] { return first_done(Requests(requests, count)); });
  if (*flag != 0) complete_any(Requests(requests, count), index, status);
  return MPI_SUCCESS;
}

int MPI_Testsome(int count, MPI_Request* requests, int* done, int* indices, MPI_Status* statuses) {
  const Call call("MPI_Testsome");
  *done = 0;
  if (test(question_of(Requests(requests, count)),
           [&] { return first_done(Requests(requests, count)); }) != 0)
    complete_some(Requests(requests, count), done, indices, statuses);
  return MPI_SUCCESS;
}

// One that is still on its way is left to finish.
int MPI_Request_free(MPI_Request* handle) {
  Request* request = std::exchange(*handle, MPI_REQUEST_NULL);
  if (request == MPI_REQUEST_NULL) fail("after that it freed a null request");
  if (!request->active || request->done != never) {
    Numbers<Request>::all().destroy(request);
  } else {
    request->abandoned = true;
  }
  return MPI_SUCCESS;
}
