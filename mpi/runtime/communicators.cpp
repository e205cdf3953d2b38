// Communicators and their topologies.

#include <algorithm>
#include <numeric>

#include "mpi/runtime/objects.h"

using namespace perfcast::mpi;

struct ompi_predefined_communicator_t : ompi_communicator_t {
  explicit ompi_predefined_communicator_t(int number) {
    HandleTable<MPI_Comm>::all().predefine(this, number);
  }
};
ompi_predefined_communicator_t ompi_mpi_comm_world(0);
ompi_predefined_communicator_t ompi_mpi_comm_self(1);
ompi_predefined_communicator_t ompi_mpi_comm_null(2);

MPI_Comm perfcast::mpi::make_communicator(const std::vector<uint32_t>& members) {
  auto* comm = new ompi_communicator_t{static_cast<uint32_t>(world().trace.communicators.size())};
  world().trace.communicators.push_back(members);
  for (const uint32_t member : members) comm->ranks.emplace(member, comm->ranks.size());
  return comm;
}

namespace {

// Every way of making a communicator is a split.
int split(const char* name, MPI_Comm comm, int colour, int key, MPI_Comm* made,
          const ompi_communicator_t& topology = {}) {
  struct Choice {
    int colour;
    int key;
    MPI_Comm* made;
  };
  const CallScope call(name);
  return collective(comm, 0, Choice{colour, key, made}, [&](const std::vector<Choice>& all) {
    std::map<int, std::multimap<int, size_t>> groups;
    for (size_t i = 0; i < all.size(); ++i) groups[all[i].colour].emplace(all[i].key, i);
    for (const auto& [own_colour, group] : groups) {
      std::vector<uint32_t> members;
      for (const auto& [order, i] : group) members.push_back(comm->members()[i]);
      MPI_Comm child = own_colour == MPI_UNDEFINED ? MPI_COMM_NULL : make_communicator(members);
      child->is_grid = topology.is_grid;
      child->sizes = topology.sizes;
      child->periodic = topology.periodic;
      child->graph = topology.graph;
      for (const auto& [order, i] : group) *all[i].made = child;
    }
    return CollectiveTraffic{Trace::Pattern::all_gather, 2 * sizeof(int)};
  });
}

MPI_Comm grid(MPI_Comm comm) {
  if (!checked_comm(comm)->is_grid)
    fail("after this call, a communicator has no Cartesian topology");
  return comm;
}

std::vector<int> coordinates_of(MPI_Comm comm, int rank) {
  std::vector<int> coordinates(comm->sizes.size());
  for (size_t k = coordinates.size(); k-- > 0; rank /= comm->sizes[k])
    coordinates[k] = rank % comm->sizes[k];
  return coordinates;
}

int rank_at(MPI_Comm comm, const int* coordinates) {
  int rank = 0;
  for (size_t k = 0; k < comm->sizes.size(); ++k) {
    const int size = comm->sizes[k];
    if (comm->periodic[k] == 0 && (coordinates[k] < 0 || coordinates[k] >= size))
      return MPI_PROC_NULL;
    rank = rank * size + (coordinates[k] % size + size) % size;
  }
  return rank;
}

}  // namespace

Neighbours perfcast::mpi::neighbours_of(MPI_Comm comm, int rank) {
  if (!comm->graph.empty()) return comm->graph[rank];
  std::vector<int> coordinates = coordinates_of(grid(comm), rank);
  std::vector<int> ranks;
  for (int& coordinate : coordinates) {
    for (const int step : {-1, 1}) {
      coordinate += step;
      ranks.push_back(rank_at(comm, coordinates.data()));
      coordinate -= step;
    }
  }
  return {ranks, ranks};
}

void perfcast::mpi::create_world_communicator() {
  std::vector<uint32_t>& members = world().trace.communicators.emplace_back(world().options.ranks);
  std::iota(members.begin(), members.end(), 0);
}

MPI_Comm perfcast::mpi::checked_comm(MPI_Comm comm) {
  if (comm == nullptr || comm == MPI_COMM_NULL)
    fail("in or after this call, it used a null communicator");
  if (comm == MPI_COMM_SELF && self().self == nullptr) self().self = make_communicator({self().id});
  return comm == MPI_COMM_SELF ? self().self : comm;
}

PERFCAST_DEFINE_CONVERSIONS(Comm, MPI_Comm)

int MPI_Comm_rank(MPI_Comm comm, int* rank) { return set_result(rank, checked_comm(comm)->rank()); }
int MPI_Comm_size(MPI_Comm comm, int* size) { return set_result(size, checked_comm(comm)->size()); }
int MPI_Comm_test_inter(MPI_Comm /*comm*/, int* flag) { return set_result(flag, 0); }

int MPI_Comm_free(MPI_Comm* comm) {
  delete_attributes(*comm);
  return set_result(comm, MPI_COMM_NULL);
}

int MPI_Comm_compare(MPI_Comm first, MPI_Comm second, int* result) {
  ompi_group_t one{.of = checked_comm(first)};
  ompi_group_t other{.of = checked_comm(second)};
  MPI_Group_compare(&one, &other, result);
  if (*result == MPI_IDENT && first != second) *result = MPI_CONGRUENT;
  return MPI_SUCCESS;
}

int MPI_Comm_split(MPI_Comm comm, int colour, int key, MPI_Comm* made) {
  return split("MPI_Comm_split", checked_comm(comm), colour, key, made);
}

int MPI_Comm_split_type(MPI_Comm comm, int type, int key, MPI_Info /*hints*/, MPI_Comm* made) {
  if (type != MPI_COMM_TYPE_SHARED && type != MPI_UNDEFINED)
    fail("after this call, MPI_Comm_split_type has a type other than MPI_COMM_TYPE_SHARED");
  const int node = static_cast<int>(self().id / world().options.ranks_per_node);
  return split("MPI_Comm_split_type", checked_comm(comm), type == MPI_UNDEFINED ? type : node, key,
               made);
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm* made) {
  split("MPI_Comm_dup", checked_comm(comm), 0, 0, made, *comm);
  copy_attributes(comm, *made);
  return MPI_SUCCESS;
}

int MPI_Comm_dup_with_info(MPI_Comm comm, MPI_Info /*hints*/, MPI_Comm* made) {
  self().alias = "MPI_Comm_dup_with_info";
  return MPI_Comm_dup(comm, made);
}

// Only the group's members call it, so they meet in a communicator that the first of them makes.
int MPI_Comm_create_group(MPI_Comm /*comm*/, MPI_Group group, int /*tag*/, MPI_Comm* made) {
  if (position_in(group) == MPI_UNDEFINED) return set_result(made, MPI_COMM_NULL);
  static std::map<std::vector<uint32_t>, MPI_Comm> meetings;
  MPI_Comm& meeting = meetings[group->members()];
  if (meeting == nullptr) meeting = make_communicator(group->members());
  return split("MPI_Comm_create_group", meeting, 0, 0, made);
}

int MPI_Comm_create(MPI_Comm comm, MPI_Group group, MPI_Comm* made) {
  const int position = position_in(group);
  return split("MPI_Comm_create", checked_comm(comm),
               position == MPI_UNDEFINED ? position : static_cast<int>(group->members()[0]),
               position, made);
}

// Each prime factor, from the largest, goes to the dimension that is smallest so far. That is what
// Open MPI gives, and a program's counts depend on it.
int MPI_Dims_create(int ranks, int count, int* sizes) {
  std::vector<int> free;
  for (int k = 0; k < count; ++k) {
    if (sizes[k] == 0) free.push_back(1);
    if (sizes[k] != 0 && ranks % sizes[k] != 0)
      fail("after this call, MPI_Dims_create cannot divide the ranks");
    if (sizes[k] != 0) ranks /= sizes[k];
  }
  std::vector<int> primes;
  for (int prime = 2; ranks > 1; ++prime) {
    if (prime > ranks / prime) prime = ranks;
    for (; ranks % prime == 0; ranks /= prime) primes.insert(primes.begin(), prime);
  }
  if (free.empty() && !primes.empty())
    fail("after this call, MPI_Dims_create cannot divide the ranks");
  for (const int prime : primes) *std::ranges::min_element(free) *= prime;
  std::ranges::sort(free, std::greater());
  for (int k = 0, next = 0; k < count; ++k) {
    if (sizes[k] == 0) sizes[k] = free[next++];
  }
  return MPI_SUCCESS;
}

int MPI_Cart_create(MPI_Comm comm, int count, const int* sizes, const int* periodic,
                    int /*reorder*/, MPI_Comm* made) {
  comm = checked_comm(comm);
  const int ranks = std::accumulate(sizes, sizes + count, 1, std::multiplies());
  if (ranks > comm->size())
    fail("after this call, MPI_Cart_create has a grid larger than its communicator");
  return split(
      "MPI_Cart_create", comm, comm->rank() < ranks ? 0 : MPI_UNDEFINED, 0, made,
      {.is_grid = true, .sizes = {sizes, sizes + count}, .periodic = {periodic, periodic + count}});
}

int MPI_Cart_sub(MPI_Comm comm, const int* kept, MPI_Comm* made) {
  std::vector<int> corner = coordinates_of(comm, grid(comm)->rank());
  std::vector<int> sizes;
  std::vector<int> periodic;
  for (size_t k = 0; k < corner.size(); ++k) {
    if (kept[k] == 0) continue;
    corner[k] = 0;
    sizes.push_back(comm->sizes[k]);
    periodic.push_back(comm->periodic[k]);
  }
  return split("MPI_Cart_sub", comm, rank_at(comm, corner.data()), 0, made,
               {.is_grid = true, .sizes = sizes, .periodic = periodic});
}

int MPI_Cartdim_get(MPI_Comm comm, int* count) {
  return set_result(count, static_cast<int>(grid(comm)->sizes.size()));
}
int MPI_Cart_rank(MPI_Comm comm, const int* coordinates, int* rank) {
  *rank = rank_at(grid(comm), coordinates);
  if (*rank == MPI_PROC_NULL)
    fail("after this call, MPI_Cart_rank is given a place outside the grid");
  return MPI_SUCCESS;
}

int MPI_Cart_coords(MPI_Comm comm, int rank, int most, int* coordinates) {
  const std::vector<int> all = coordinates_of(grid(comm), rank);
  std::copy_n(all.begin(), std::min<size_t>(most, all.size()), coordinates);
  return MPI_SUCCESS;
}

int MPI_Cart_get(MPI_Comm comm, int most, int* sizes, int* periodic, int* coordinates) {
  const size_t count = std::min<size_t>(most, comm->sizes.size());
  std::copy_n(comm->sizes.begin(), count, sizes);
  std::copy_n(comm->periodic.begin(), count, periodic);
  return MPI_Cart_coords(comm, checked_comm(comm)->rank(), most, coordinates);
}

int MPI_Cart_shift(MPI_Comm comm, int direction, int distance, int* source, int* target) {
  std::vector<int> coordinates = coordinates_of(comm, grid(comm)->rank());
  if (direction < 0 || direction >= std::ssize(coordinates))
    fail("after this call, MPI_Cart_shift is given a direction that the grid lacks");
  coordinates[direction] -= distance;
  *source = rank_at(comm, coordinates.data());
  coordinates[direction] += 2 * distance;
  return set_result(target, rank_at(comm, coordinates.data()));
}

int MPI_Topo_test(MPI_Comm comm, int* kind) {
  if (checked_comm(comm)->is_grid) return set_result(kind, MPI_CART);
  return set_result(kind, comm->graph.empty() ? MPI_UNDEFINED : MPI_DIST_GRAPH);
}

int MPI_Dist_graph_create_adjacent(MPI_Comm comm, int ins, const int* sources,
                                   const int* source_weights, int outs, const int* destinations,
                                   const int* destination_weights, MPI_Info /*hints*/,
                                   int /*reorder*/, MPI_Comm* made) {
  Neighbours own{{sources, sources + ins}, {destinations, destinations + outs}};
  if (source_weights != MPI_UNWEIGHTED) {
    own.source_weights.assign(source_weights, source_weights + ins);
    own.destination_weights.assign(destination_weights, destination_weights + outs);
  }
  const CallScope call("MPI_Dist_graph_create_adjacent");
  comm = checked_comm(comm);
  return collective(comm, 0, std::pair(own, made), [&](const auto& all) {
    MPI_Comm child = make_communicator(std::vector(comm->members()));
    for (const auto& [neighbours, handle] : all) {
      child->graph.push_back(neighbours);
      *handle = child;
    }
    return CollectiveTraffic();
  });
}

int MPI_Dist_graph_neighbors_count(MPI_Comm comm, int* ins, int* outs, int* weighted) {
  const Neighbours own = neighbours_of(comm, checked_comm(comm)->rank());
  *ins = static_cast<int>(own.sources.size());
  *outs = static_cast<int>(own.destinations.size());
  return set_result(weighted,
                    own.source_weights.empty() && own.destination_weights.empty() ? 0 : 1);
}

int MPI_Dist_graph_neighbors(MPI_Comm comm, int ins, int* sources, int* source_weights, int outs,
                             int* destinations, int* destination_weights) {
  const Neighbours own = neighbours_of(comm, checked_comm(comm)->rank());
  const auto give = [](const std::vector<int>& all, size_t most, int* to) {
    if (to != MPI_UNWEIGHTED) std::copy_n(all.begin(), std::min(most, all.size()), to);
  };
  give(own.sources, ins, sources);
  give(own.source_weights, ins, source_weights);
  give(own.destinations, outs, destinations);
  give(own.destination_weights, outs, destination_weights);
  return MPI_SUCCESS;
}
