// All ranks share one address space, so the last to reach a collective moves everyone's data.

#include <algorithm>
#include <bit>
#include <numeric>

#include "mpi/runtime/objects.h"

namespace perfcast::instrument {

struct Meeting {
  std::vector<void*> parts;
  std::vector<size_t> events;
  int arrived = 0;
  uint64_t round = 0;
  const Rank* first = nullptr;
  int root = 0;
};

void meet(MPI_Comm comm, int root, void* part,
          const std::function<Exchange(std::span<void* const>)>& finish) {
  Trace& trace = world().trace;
  const int size = comm->size();
  if (root < 0 || root >= size) fail("the communicator has no rank " + std::to_string(root));
  if (!comm->meeting)
    comm->meeting =
        std::make_shared<Meeting>(Meeting{std::vector<void*>(size), std::vector<size_t>(size)});
  Meeting& meeting = *comm->meeting;
  if (meeting.arrived++ == 0) {
    meeting.first = &self();
    meeting.root = root;
  }
  if (trace.sites[meeting.first->site].call != trace.sites[self().site].call ||
      meeting.root != root) {
    fail("it does not match rank " + std::to_string(meeting.first->id) + "'s " +
         site_text(*meeting.first) + (meeting.root != root ? ", which has another root" : ""));
  }
  meeting.parts[comm->rank()] = part;
  meeting.events[comm->rank()] = record(Trace::collective, Trace::none);
  if (meeting.arrived < size)
    return wait_until([&, round = meeting.round] { return meeting.round != round; });

  const Exchange exchange = finish(meeting.parts);
  double end = 0;
  for (const uint32_t member : comm->members()) end = std::max(end, world().ranks[member].clock);
  end += std::bit_width(size - 1U) * flight(exchange.bytes);
  for (int i = 0; i < size; ++i) {
    const uint32_t member = comm->members()[i];
    trace.ranks[member].events[meeting.events[i]].id = trace.collectives.size();
    advance(world().ranks[member], end);
    wake(world().ranks[member]);
  }
  trace.collectives.push_back({exchange.pattern, comm->id, static_cast<uint32_t>(root),
                               exchange.bytes, trace.listed.size(),
                               trace.listed.size() + exchange.listed.size()});
  trace.listed.insert(trace.listed.end(), exchange.listed.begin(), exchange.listed.end());
  meeting.arrived = 0;
  ++meeting.round;
}

}  // namespace perfcast::instrument

using namespace perfcast::instrument;

namespace {

using Pattern = Trace::Pattern;

// A buffer with a part for each rank. Its arguments mean something only where they are used.
struct Parts {
  const void* address = nullptr;
  int count = 0;
  MPI_Datatype type = nullptr;
  const int* counts = nullptr;
  const int* places = nullptr;

  bool in_place() const { return address == MPI_IN_PLACE; }
  Buffer operator[](size_t rank) const {
    const Buffer all(address, 0, type);
    return counts != nullptr ? all.part(places[rank], counts[rank]) : all.part(rank * count, count);
  }
};

struct Both {
  Parts from;
  Parts to;
};

// A buffer's data as it travels, or nothing where no control depends on it.
class Payload {
 public:
  explicit Payload(const Buffer& from, Channel channel = Channel::exchange)
      : data_(from.is_needed(channel) ? from.packed() : ""),
        bytes_(from.bytes()),
        content_(from.content()),
        channel_(channel) {}

  void deliver(const Buffer& to) const {
    if (bytes_ > to.bytes())
      fail(std::to_string(bytes_) + " bytes arrive in a buffer of " + std::to_string(to.bytes()));
    to.require_match(content_, channel_);
    to.unpack(data_);
  }

 private:
  std::string data_;
  uint64_t bytes_;
  unsigned content_;
  Channel channel_;
};

void list(Exchange& exchange, size_t from, size_t to, uint64_t bytes) {
  exchange.bytes = std::max(exchange.bytes, bytes);
  if (exchange.pattern == Pattern::listed && from != to && bytes > 0)
    exchange.listed.push_back({static_cast<uint32_t>(from), static_cast<uint32_t>(to), bytes, 0});
}

int gather(const char* name, Pattern pattern, Both own, int root, MPI_Comm comm) {
  const Call call(name);
  return collective(checked(comm), root, own, [&](const std::vector<Both>& all) {
    Exchange exchange{pattern};
    for (size_t i = 0; i < all.size(); ++i) {
      if (all[i].from.in_place()) continue;
      Payload(all[i].from[0]).deliver(all[root].to[i]);
      list(exchange, i, root, all[i].from[0].bytes());
    }
    return exchange;
  });
}

int scatter(const char* name, Pattern pattern, Both own, int root, MPI_Comm comm) {
  const Call call(name);
  return collective(checked(comm), root, own, [&](const std::vector<Both>& all) {
    Exchange exchange{pattern};
    for (size_t i = 0; i < all.size(); ++i) {
      if (all[i].to.in_place()) continue;
      Payload(all[root].from[i]).deliver(all[i].to[0]);
      list(exchange, root, i, all[root].from[i].bytes());
    }
    return exchange;
  });
}

int gather_all(const char* name, Both own, MPI_Comm comm) {
  const Call call(name);
  return collective(checked(comm), 0, own, [](const std::vector<Both>& all) {
    uint64_t total = 0;
    for (size_t i = 0; i < all.size(); ++i) {
      const Buffer part = all[i].from.in_place() ? all[i].to[i] : all[i].from[0];
      total += part.bytes();
      const Payload payload(part);
      // Where nothing is delivered, one receiver stands for all.
      for (size_t to = 0; to < (part.is_needed(Channel::exchange) ? all.size() : 1); ++to)
        payload.deliver(all[to].to[i]);
    }
    return Exchange{Pattern::all_gather, (total + all.size() - 1) / all.size()};
  });
}

int transpose(const char* name, Pattern pattern, Both own, MPI_Comm comm) {
  const Call call(name);
  return collective(checked(comm), 0, own, [&](const std::vector<Both>& all) {
    Exchange exchange{pattern};
    const auto part = [&](size_t from, size_t to) {
      const Buffer buffer = all[from].from.in_place() ? all[from].to[to] : all[from].from[to];
      list(exchange, from, to, buffer.bytes());
      return Payload(buffer);
    };
    // Pair by pair, so that it also works in place.
    for (size_t i = 0; i < all.size(); ++i) {
      for (size_t j = 0; j <= i; ++j) {
        const Payload up = part(j, i);
        part(i, j).deliver(all[j].to[i]);
        up.deliver(all[i].to[j]);
      }
    }
    return exchange;
  });
}

enum class Reduction : uint8_t { to_root, to_all, inclusive, exclusive, scattered };

// In the order of the ranks. Where no control depends on the result, a rank gets its own data back.
int reduce(const char* name, Reduction kind, const void* data, void* result, int count,
           MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm, const int* counts = nullptr) {
  const Call call(name);
  const Both own{{data == MPI_IN_PLACE ? result : data, count, type}, {result, count, type}};
  comm = checked(comm);
  return collective(comm, root, own, [&](const std::vector<Both>& all) {
    // The program's own function has instructions to count.
    const bool needed =
        own.from[0].is_needed(Channel::reduction) || (count > 0 && is_user_defined(op));
    std::string sum;
    for (size_t i = 0; i < all.size() && needed; ++i) {
      std::string next = all[i].from[0].packed();
      if (i > 0) combine(op, sum, next, count, type);
      if (kind == Reduction::exclusive) all[i].to[0].unpack(sum);
      sum = std::move(next);
      if (kind == Reduction::inclusive) all[i].to[0].unpack(sum);
    }
    for (size_t i = 0, at = 0; i < all.size(); ++i) {
      if (kind == Reduction::scattered && needed) {
        const Buffer part =
            all[i].to[0].part(0, counts != nullptr ? counts[i] : count / comm->size());
        part.unpack(std::string_view(sum).substr(at, part.bytes()));
        at += part.bytes();
      } else if (kind == Reduction::to_all ||
                 (kind == Reduction::to_root && static_cast<int>(i) == root)) {
        if (needed || !world().ranks[comm->members()[i]].pruned)
          all[i].to[0].unpack(needed ? sum : all[i].from[0].packed());
      }
    }
    static constexpr std::array patterns{Pattern::reduce, Pattern::all_reduce, Pattern::scan,
                                         Pattern::scan, Pattern::all_gather};
    // Scattering a reduction moves what gathering it again would.
    return Exchange{patterns.at(static_cast<size_t>(kind)),
                    own.from[0].bytes() / (kind == Reduction::scattered ? all.size() : 1)};
  });
}

}  // namespace

int MPI_Barrier(MPI_Comm comm) {
  const Call call("MPI_Barrier");
  return collective(checked(comm), 0, 0, [](const std::vector<int>&) { return Exchange(); });
}

int MPI_Bcast(void* data, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  const Call call("MPI_Bcast");
  return collective(checked(comm), root, Buffer(data, count, type),
                    [&](const std::vector<Buffer>& all) {
                      const Payload payload(all[root], Channel::broadcast);
                      for (const Buffer& one : all) {
                        if (&one != &all[root]) payload.deliver(one);
                      }
                      return Exchange{Pattern::broadcast, all[root].bytes()};
                    });
}

int MPI_Reduce(const void* data, void* result, int count, MPI_Datatype type, MPI_Op op, int root,
               MPI_Comm comm) {
  return reduce("MPI_Reduce", Reduction::to_root, data, result, count, type, op, root, comm);
}

int MPI_Allreduce(const void* data, void* result, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
  return reduce("MPI_Allreduce", Reduction::to_all, data, result, count, type, op, 0, comm);
}

int MPI_Scan(const void* data, void* result, int count, MPI_Datatype type, MPI_Op op,
             MPI_Comm comm) {
  return reduce("MPI_Scan", Reduction::inclusive, data, result, count, type, op, 0, comm);
}

int MPI_Exscan(const void* data, void* result, int count, MPI_Datatype type, MPI_Op op,
               MPI_Comm comm) {
  return reduce("MPI_Exscan", Reduction::exclusive, data, result, count, type, op, 0, comm);
}

int MPI_Reduce_scatter(const void* data, void* result, const int* counts, MPI_Datatype type,
                       MPI_Op op, MPI_Comm comm) {
  return reduce("MPI_Reduce_scatter", Reduction::scattered, data, result,
                std::accumulate(counts, counts + checked(comm)->size(), 0), type, op, 0, comm,
                counts);
}

int MPI_Reduce_scatter_block(const void* data, void* result, int count, MPI_Datatype type,
                             MPI_Op op, MPI_Comm comm) {
  return reduce("MPI_Reduce_scatter_block", Reduction::scattered, data, result,
                count * checked(comm)->size(), type, op, 0, comm);
}

int MPI_Gather(const void* data, int count, MPI_Datatype type, void* to, int to_count,
               MPI_Datatype to_type, int root, MPI_Comm comm) {
  return gather("MPI_Gather", Pattern::gather, {{data, count, type}, {to, to_count, to_type}}, root,
                comm);
}

int MPI_Gatherv(const void* data, int count, MPI_Datatype type, void* to, const int* counts,
                const int* places, MPI_Datatype to_type, int root, MPI_Comm comm) {
  return gather("MPI_Gatherv", Pattern::listed,
                {{data, count, type}, {to, 0, to_type, counts, places}}, root, comm);
}

int MPI_Scatter(const void* data, int count, MPI_Datatype type, void* to, int to_count,
                MPI_Datatype to_type, int root, MPI_Comm comm) {
  return scatter("MPI_Scatter", Pattern::scatter, {{data, count, type}, {to, to_count, to_type}},
                 root, comm);
}

int MPI_Scatterv(const void* data, const int* counts, const int* places, MPI_Datatype type,
                 void* to, int to_count, MPI_Datatype to_type, int root, MPI_Comm comm) {
  return scatter("MPI_Scatterv", Pattern::listed,
                 {{data, 0, type, counts, places}, {to, to_count, to_type}}, root, comm);
}

int MPI_Allgather(const void* data, int count, MPI_Datatype type, void* to, int to_count,
                  MPI_Datatype to_type, MPI_Comm comm) {
  return gather_all("MPI_Allgather", {{data, count, type}, {to, to_count, to_type}}, comm);
}

int MPI_Allgatherv(const void* data, int count, MPI_Datatype type, void* to, const int* counts,
                   const int* places, MPI_Datatype to_type, MPI_Comm comm) {
  return gather_all("MPI_Allgatherv", {{data, count, type}, {to, 0, to_type, counts, places}},
                    comm);
}

int MPI_Alltoall(const void* data, int count, MPI_Datatype type, void* to, int to_count,
                 MPI_Datatype to_type, MPI_Comm comm) {
  return transpose("MPI_Alltoall", Pattern::all_to_all,
                   {{data, count, type}, {to, to_count, to_type}}, comm);
}

int MPI_Alltoallv(const void* data, const int* counts, const int* places, MPI_Datatype type,
                  void* to, const int* to_counts, const int* to_places, MPI_Datatype to_type,
                  MPI_Comm comm) {
  return transpose("MPI_Alltoallv", Pattern::listed,
                   {{data, 0, type, counts, places}, {to, 0, to_type, to_counts, to_places}}, comm);
}
