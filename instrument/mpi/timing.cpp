// libperfcast-mpi, the run-time of `--for mpi-time`: it times MPI's calls through PMPI.

#include <dlfcn.h>
#include <link.h>
#include <mpi.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <mutex>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "instrument/mpi/site.h"
#include "trace/mpi_profile.h"

extern "C" {
const char* perfcast_mpi_site = nullptr;
[[gnu::visibility("default")]] uint64_t perfcast_mpi_instructions = 0;
}

namespace perfcast::instrument {
namespace {

using Clock = std::chrono::steady_clock;

struct Send {
  int peer = MPI_PROC_NULL;  // in the world
  uint64_t bytes = 0;
};

struct Recorder {
  std::mutex mutex;
  bool on = false;
  base::Path folder;
  trace::MpiProfile profile;
  Clock::time_point began;
  uint64_t instructions_before = 0;
  // By the tag or else the return address, and the call's name.
  std::map<std::tuple<const char*, const void*, const char*>, trace::MpiSite> sites;
  std::map<MPI_Request, Send> persistent;
};

// Never destroyed: a destructor of the program's may still call MPI.
Recorder& recorder() {
  static auto* one = new Recorder;
  return *one;
}

uint64_t bytes_of(int64_t count, MPI_Datatype type) {
  int size = 0;
  if (count > 0 && type != MPI_DATATYPE_NULL) PMPI_Type_size(type, &size);
  return count * size;
}

int size_of(MPI_Comm comm) {
  int size = 0;
  int between = 0;
  PMPI_Comm_test_inter(comm, &between);
  if (between == 0) PMPI_Comm_size(comm, &size);
  return size;
}

uint64_t bytes_of(const void* buffer, const int* counts, MPI_Datatype type, MPI_Comm comm) {
  if (buffer == MPI_IN_PLACE) return 0;
  return bytes_of(std::accumulate(counts, counts + size_of(comm), int64_t{0}), type);
}

// Of two buffers' counts, the one that is given.
uint64_t part(const void* buffer, int count, MPI_Datatype type, int other,
              MPI_Datatype other_type) {
  return buffer == MPI_IN_PLACE ? bytes_of(other, other_type) : bytes_of(count, type);
}

Send send_to(int peer, MPI_Comm comm, int count, MPI_Datatype type) {
  if (comm != MPI_COMM_WORLD && peer != MPI_PROC_NULL) {
    MPI_Group own = MPI_GROUP_NULL;
    MPI_Group world = MPI_GROUP_NULL;
    (size_of(comm) == 0 ? PMPI_Comm_remote_group : PMPI_Comm_group)(comm, &own);
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    const int local = peer;
    PMPI_Group_translate_ranks(own, 1, &local, world, &peer);
    PMPI_Group_free(&own);
    PMPI_Group_free(&world);
  }
  return {peer, peer < 0 ? 0 : bytes_of(count, type)};
}

// Times one call. Its sizes are noted only after it has succeeded, when its arguments are valid.
class Call {
 public:
  Call(const char* name, const void* caller)
      : name_(name),
        tag_(std::exchange(perfcast_mpi_site, nullptr)),
        caller_(tag_ != nullptr             ? nullptr
                : fortran_caller != nullptr ? fortran_caller
                                            : caller) {}

  template <class Note>
  int end(int result, Note note) {
    const std::chrono::duration<double> time = Clock::now() - began_;
    if (!recorder().on) return result;
    const std::scoped_lock lock(recorder().mutex);
    site_ = &recorder().sites[{tag_, caller_, name_}];
    ++site_->calls;
    site_->seconds += time.count();
    if (result == MPI_SUCCESS) note(*this);
    return result;
  }

  void moves(uint64_t bytes) { site_->bytes += bytes; }
  void sends(const Send& send) {
    if (send.peer < 0) return;
    moves(send.bytes);
    trace::MpiTraffic& traffic = site_->sent[send.peer];
    ++traffic.messages;
    traffic.bytes += send.bytes;
  }
  void starts(int count, const MPI_Request* requests) {
    for (int i = 0; i < count; ++i) {
      if (const auto found = recorder().persistent.find(requests[i]);
          found != recorder().persistent.end())
        sends(found->second);
    }
  }

 private:
  const char* name_;
  const char* tag_;
  const void* caller_;
  trace::MpiSite* site_ = nullptr;
  Clock::time_point began_ = Clock::now();
};

void locate(const void* caller, trace::MpiSite& site) {
  Dl_info info{};
  link_map* object = nullptr;
  if (dladdr1(caller, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) == 0) return;
  std::error_code gone;
  site.object = std::filesystem::canonical(
      object->l_name[0] != '\0' ? object->l_name : "/proc/self/exe", gone);
  site.address = reinterpret_cast<uintptr_t>(caller) - object->l_addr - 1;
  struct stat status{};
  if (::stat(site.object.c_str(), &status) == 0) site.object_time = status.st_mtime;
}

int begin(int result) {
  if (result != MPI_SUCCESS) return result;
  Recorder& own = recorder();
  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  uint64_t start = std::chrono::system_clock::now().time_since_epoch().count();
  // It also starts the ranks' clocks together.
  PMPI_Allreduce(MPI_IN_PLACE, &start, 1, MPI_UINT64_T, MPI_MAX, MPI_COMM_WORLD);
  own.profile = {fmt::format("{:020}", start), program_invocation_short_name,
                 static_cast<uint32_t>(rank), static_cast<uint32_t>(size_of(MPI_COMM_WORLD))};
  const char* master = std::getenv("MASTER_RANK");
  const auto chosen = base::parse_count(master != nullptr ? master : "");
  const bool valid = chosen && *chosen < own.profile.ranks;
  if (master != nullptr && !valid && rank == 0)
    fmt::print(stderr, "perfcast: MASTER_RANK={} is no rank of this run, so all are recorded\n",
               master);
  own.on = !valid || *chosen == own.profile.rank;
  const char* folder = std::getenv("PERFCAST_OUTPUT");
  std::error_code no_directory;
  own.folder = std::filesystem::absolute(
      folder != nullptr && *folder != '\0' ? folder : "perfcast.rec", no_directory);
  perfcast_mpi_site = nullptr;
  own.instructions_before = perfcast_mpi_instructions;
  own.began = Clock::now();
  return result;
}

[[gnu::destructor]] void warn_if_unseen() {
  int initialised = 0;
  PMPI_Initialized(&initialised);
  if (initialised != 0 && recorder().profile.ranks == 0)
    std::fputs(
        "perfcast: nothing was recorded, because MPI was started through a binding that is not "
        "seen, such as mpi_f08\n",
        stderr);
}

void finish() try {
  Recorder& own = recorder();
  if (!std::exchange(own.on, false)) return;
  own.profile.seconds = std::chrono::duration<double>(Clock::now() - own.began).count();
  if (perfcast_mpi_instructions != 0)
    own.profile.instructions = perfcast_mpi_instructions - own.instructions_before;
  for (auto& [key, site] : own.sites) {
    const auto& [tag, caller, name] = key;
    site.call = name;
    if (tag != nullptr) site.place = tag;
    if (tag == nullptr) locate(caller, site);
    own.profile.sites.push_back(site);
  }
  trace::write_mpi_profile(own.folder, own.profile);
} catch (const std::exception& error) {
  fmt::print(stderr, "perfcast: this rank's profile is lost: {}\n", error.what());
}

}  // namespace
}  // namespace perfcast::instrument

using namespace perfcast::instrument;

int MPI_Init(int* argc, char*** argv) { return begin(PMPI_Init(argc, argv)); }

int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  return begin(PMPI_Init_thread(argc, argv, required, provided));
}

int MPI_Finalize() {
  finish();
  return PMPI_Finalize();
}

// NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own.
#define TIMED(name, parameters, arguments, note)                                         \
  int MPI_##name parameters {                                                            \
    Call timed("MPI_" #name, __builtin_return_address(0));                               \
    return timed.end(PMPI_##name arguments, [&]([[maybe_unused]] Call& call) { note; }); \
  }
#define DATA int count, MPI_Datatype type
#define ENVELOPE int peer, int tag, MPI_Comm comm
#define SEND(name)                                                                      \
  TIMED(name, (const void* data, DATA, ENVELOPE), (data, count, type, peer, tag, comm), \
        call.sends(send_to(peer, comm, count, type)))
#define START_SEND(name, note)                                          \
  TIMED(name, (const void* data, DATA, ENVELOPE, MPI_Request* request), \
        (data, count, type, peer, tag, comm, request), note)
#define RECEIVE(name, Last, note)                       \
  TIMED(name, (void* data, DATA, ENVELOPE, Last* last), \
        (data, count, type, peer, tag, comm, last), note)
#define REDUCE(name)                                                            \
  TIMED(name, (const void* data, void* result, DATA, MPI_Op op, MPI_Comm comm), \
        (data, result, count, type, op, comm), call.moves(bytes_of(count, type)))
#define AMONG_ALL(name, times)                                                                 \
  TIMED(name,                                                                                  \
        (const void* data, DATA, void* to, int to_count, MPI_Datatype to_type, MPI_Comm comm), \
        (data, count, type, to, to_count, to_type, comm),                                      \
        call.moves(times* part(data, count, type, to_count, to_type)))
// NOLINTEND(bugprone-macro-parentheses)

SEND(Send)
SEND(Ssend)
SEND(Rsend)
SEND(Bsend)
START_SEND(Isend, call.sends(send_to(peer, comm, count, type)))
START_SEND(Issend, call.sends(send_to(peer, comm, count, type)))
START_SEND(Irsend, call.sends(send_to(peer, comm, count, type)))
START_SEND(Send_init, recorder().persistent[*request] = send_to(peer, comm, count, type))
RECEIVE(Recv, MPI_Status, call.moves(peer == MPI_PROC_NULL ? 0 : bytes_of(count, type)))
RECEIVE(Irecv, MPI_Request, call.moves(peer == MPI_PROC_NULL ? 0 : bytes_of(count, type)))
RECEIVE(Recv_init, MPI_Request, recorder().persistent.erase(*last))
TIMED(Sendrecv,
      (const void* data, DATA, int peer, int tag, void* to, int to_count, MPI_Datatype to_type,
       int source, int source_tag, MPI_Comm comm, MPI_Status* status),
      (data, count, type, peer, tag, to, to_count, to_type, source, source_tag, comm, status),
      call.sends(send_to(peer, comm, count, type)))
TIMED(Sendrecv_replace,
      (void* data, DATA, int peer, int tag, int source, int source_tag, MPI_Comm comm,
       MPI_Status* status),
      (data, count, type, peer, tag, source, source_tag, comm, status),
      call.sends(send_to(peer, comm, count, type)))
TIMED(Start, (MPI_Request * request), (request), call.starts(1, request))
TIMED(Startall, (int count, MPI_Request* requests), (count, requests), call.starts(count, requests))
TIMED(Probe, (ENVELOPE, MPI_Status* status), (peer, tag, comm, status), )
TIMED(Iprobe, (ENVELOPE, int* flag, MPI_Status* status), (peer, tag, comm, flag, status), )
TIMED(Wait, (MPI_Request * request, MPI_Status* status), (request, status), )
TIMED(Waitall, (int count, MPI_Request* requests, MPI_Status* status), (count, requests, status), )
TIMED(Waitany, (int count, MPI_Request* requests, int* index, MPI_Status* status),
      (count, requests, index, status), )
TIMED(Waitsome, (int count, MPI_Request* requests, int* done, int* indices, MPI_Status* status),
      (count, requests, done, indices, status), )
TIMED(Test, (MPI_Request * request, int* flag, MPI_Status* status), (request, flag, status), )
TIMED(Testall, (int count, MPI_Request* requests, int* flag, MPI_Status* status),
      (count, requests, flag, status), )
TIMED(Testany, (int count, MPI_Request* requests, int* index, int* flag, MPI_Status* status),
      (count, requests, index, flag, status), )

TIMED(Barrier, (MPI_Comm comm), (comm), )
TIMED(Bcast, (void* data, DATA, int root, MPI_Comm comm), (data, count, type, root, comm),
      call.moves(bytes_of(count, type)))
TIMED(Reduce, (const void* data, void* result, DATA, MPI_Op op, int root, MPI_Comm comm),
      (data, result, count, type, op, root, comm), call.moves(bytes_of(count, type)))
REDUCE(Allreduce)
REDUCE(Scan)
REDUCE(Exscan)
REDUCE(Reduce_scatter_block)
TIMED(Reduce_scatter,
      (const void* data, void* result, const int* counts, MPI_Datatype type, MPI_Op op,
       MPI_Comm comm),
      (data, result, counts, type, op, comm), call.moves(bytes_of(result, counts, type, comm)))
TIMED(Gather,
      (const void* data, DATA, void* to, int to_count, MPI_Datatype to_type, int root,
       MPI_Comm comm),
      (data, count, type, to, to_count, to_type, root, comm),
      call.moves(root < 0 ? 0 : part(data, count, type, to_count, to_type)))
TIMED(Scatter,
      (const void* data, DATA, void* to, int to_count, MPI_Datatype to_type, int root,
       MPI_Comm comm),
      (data, count, type, to, to_count, to_type, root, comm),
      call.moves(root < 0 ? 0 : part(to, to_count, to_type, count, type)))
TIMED(Gatherv,
      (const void* data, DATA, void* to, const int* counts, const int* places, MPI_Datatype to_type,
       int root, MPI_Comm comm),
      (data, count, type, to, counts, places, to_type, root, comm),
      call.moves(root < 0 ? 0 : part(data, count, type, 0, type)))
TIMED(Scatterv,
      (const void* data, const int* counts, const int* places, MPI_Datatype from_type, void* to,
       DATA, int root, MPI_Comm comm),
      (data, counts, places, from_type, to, count, type, root, comm),
      call.moves(root < 0 ? 0 : part(to, count, type, 0, type)))
AMONG_ALL(Allgather, 1)
AMONG_ALL(Alltoall, size_of(comm))
TIMED(Allgatherv,
      (const void* data, DATA, void* to, const int* counts, const int* places, MPI_Datatype to_type,
       MPI_Comm comm),
      (data, count, type, to, counts, places, to_type, comm),
      call.moves(part(data, count, type, 0, type)))
TIMED(Alltoallv,
      (const void* data, const int* counts, const int* places, MPI_Datatype type, void* to,
       const int* to_counts, const int* to_places, MPI_Datatype to_type, MPI_Comm comm),
      (data, counts, places, type, to, to_counts, to_places, to_type, comm),
      call.moves(bytes_of(data, counts, type, comm)))
TIMED(Comm_dup, (MPI_Comm comm, MPI_Comm* made), (comm, made), )
TIMED(Comm_split, (MPI_Comm comm, int colour, int key, MPI_Comm* made), (comm, colour, key, made), )
TIMED(Cart_create,
      (MPI_Comm comm, int count, const int* sizes, const int* periodic, int reorder,
       MPI_Comm* made),
      (comm, count, sizes, periodic, reorder, made), )
