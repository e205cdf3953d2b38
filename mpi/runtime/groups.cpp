// Groups of ranks.

#include <algorithm>
#include <unordered_set>

#include "mpi/runtime/objects.h"

using namespace perfcast::mpi;

struct ompi_predefined_group_t : ompi_group_t {
  explicit ompi_predefined_group_t(int number) {
    HandleTable<MPI_Group>::all().predefine(this, number);
  }
};
ompi_predefined_group_t ompi_mpi_group_null(0);
ompi_predefined_group_t ompi_mpi_group_empty(1);

const std::vector<uint32_t>& ompi_group_t::members() const {
  return of != nullptr ? of->members() : own_members;
}

int perfcast::mpi::position_in(MPI_Group group) {
  if (group->of != nullptr) return group->of->rank();
  const std::vector<uint32_t>& members = group->members();
  const auto found = std::ranges::find(members, self().id);
  return found == members.end() ? MPI_UNDEFINED : static_cast<int>(found - members.begin());
}

namespace {

size_t checked_rank(MPI_Group group, int rank) {
  if (rank < 0 || rank >= std::ssize(group->members()))
    fail("after this call, a group has no rank " + std::to_string(rank));
  return rank;
}

MPI_Group group_of(std::vector<uint32_t> members) {
  return members.empty() ? MPI_GROUP_EMPTY : new ompi_group_t{std::move(members)};
}

// The members of `group` that `other` has, or those that it lacks.
std::vector<uint32_t> filtered(MPI_Group group, MPI_Group other, bool shared) {
  const std::unordered_set<uint32_t> others(other->members().begin(), other->members().end());
  std::vector<uint32_t> members = group->members();
  std::erase_if(members, [&](uint32_t one) { return others.contains(one) != shared; });
  return members;
}

std::vector<int> ranks_in(int count, int (*ranges)[3]) {
  std::vector<int> ranks;
  for (const auto& [first, last, stride] : std::span(ranges, count)) {
    if (stride == 0) fail("after this call, a range of ranks has a stride of 0");
    for (int rank = first; stride > 0 ? rank <= last : rank >= last; rank += stride)
      ranks.push_back(rank);
  }
  return ranks;
}

}  // namespace

PERFCAST_DEFINE_CONVERSIONS(Group, MPI_Group)

int MPI_Comm_group(MPI_Comm comm, MPI_Group* group) {
  return set_result(group, new ompi_group_t{.of = checked_comm(comm)});
}
int MPI_Group_size(MPI_Group group, int* size) {
  return set_result(size, static_cast<int>(group->members().size()));
}
int MPI_Group_rank(MPI_Group group, int* rank) { return set_result(rank, position_in(group)); }

int MPI_Group_incl(MPI_Group group, int count, const int* ranks, MPI_Group* made) {
  std::vector<uint32_t> members;
  for (int i = 0; i < count; ++i)
    members.push_back(group->members()[checked_rank(group, ranks[i])]);
  return set_result(made, group_of(std::move(members)));
}

int MPI_Group_excl(MPI_Group group, int count, const int* ranks, MPI_Group* made) {
  std::vector<uint32_t> members = group->members();
  for (int i = 0; i < count; ++i) members[checked_rank(group, ranks[i])] = Trace::none;
  std::erase(members, Trace::none);
  return set_result(made, group_of(std::move(members)));
}

int MPI_Group_free(MPI_Group* group) {
  if (*group == MPI_GROUP_NULL) fail("after this call it freed a null group");
  if (*group != MPI_GROUP_EMPTY) HandleTable<MPI_Group>::all().destroy(*group);
  return set_result(group, MPI_GROUP_NULL);
}

int MPI_Group_range_incl(MPI_Group group, int count, int (*ranges)[3], MPI_Group* made) {
  const std::vector<int> ranks = ranks_in(count, ranges);
  return MPI_Group_incl(group, ranks.size(), ranks.data(), made);
}

int MPI_Group_range_excl(MPI_Group group, int count, int (*ranges)[3], MPI_Group* made) {
  const std::vector<int> ranks = ranks_in(count, ranges);
  return MPI_Group_excl(group, ranks.size(), ranks.data(), made);
}

int MPI_Group_intersection(MPI_Group first, MPI_Group second, MPI_Group* made) {
  return set_result(made, group_of(filtered(first, second, true)));
}

int MPI_Group_difference(MPI_Group first, MPI_Group second, MPI_Group* made) {
  return set_result(made, group_of(filtered(first, second, false)));
}

int MPI_Group_union(MPI_Group first, MPI_Group second, MPI_Group* made) {
  std::vector<uint32_t> members = first->members();
  std::ranges::copy(filtered(second, first, false), std::back_inserter(members));
  return set_result(made, group_of(std::move(members)));
}

int MPI_Group_compare(MPI_Group first, MPI_Group second, int* result) {
  if (first->members() == second->members()) return set_result(result, MPI_IDENT);
  const bool similar =
      first->members().size() == second->members().size() && filtered(first, second, false).empty();
  return set_result(result, similar ? MPI_SIMILAR : MPI_UNEQUAL);
}

int MPI_Group_translate_ranks(MPI_Group from, int count, const int* ranks, MPI_Group to,
                              int* translated) {
  std::unordered_map<uint32_t, int> own;
  if (to->of == nullptr) {
    for (const uint32_t member : to->members()) own.emplace(member, own.size());
  }
  const std::unordered_map<uint32_t, int>& places = to->of != nullptr ? to->of->ranks : own;
  for (int i = 0; i < count; ++i) {
    if (ranks[i] == MPI_PROC_NULL) {
      translated[i] = MPI_PROC_NULL;
      continue;
    }
    const uint32_t member = from->members()[checked_rank(from, ranks[i])];
    translated[i] = to->of == MPI_COMM_WORLD  ? static_cast<int>(member)
                    : places.contains(member) ? places.at(member)
                                              : MPI_UNDEFINED;
  }
  return MPI_SUCCESS;
}
