// What MPI's handles point to. The program is compiled against Open MPI's mpi.h, which names these
// types and the predefined objects, and leaves their content to us.
#pragma once

#include "mpi/runtime/predefined.h"
#include "mpi/runtime/world.h"

namespace perfcast::mpi {

// Maps one kind of C handle to and from Fortran's integer handles. All ranks share the table.
template <class Handle>
class HandleTable {
 public:
  static HandleTable& all() {
    static auto* one = new HandleTable;
    return *one;
  }
  void predefine(Handle object, int number) {
    if (number >= 0) objects_.at(object->number = number) = object;
  }
  int number_of(Handle object) {
    if (object->number >= 0) return object->number;
    if (free_.empty()) {
      free_.push_back(objects_.size());
      objects_.emplace_back();
    }
    predefine(object, free_.back());
    free_.pop_back();
    return object->number;
  }
  Handle object_of(int number) const {
    if (number < 0 || number >= std::ssize(objects_) || objects_[number] == nullptr)
      fail(
          "after this call it used a handle that is not valid, or that predictions do not support");
    return objects_[number];
  }
  void destroy(Handle object) {
    if (object->number >= 0) objects_[free_.emplace_back(object->number)] = nullptr;
    delete object;
  }

 private:
  std::vector<Handle> objects_ = std::vector<Handle>(128);  // Open MPI's own come first
  std::vector<int> free_;
};

// Defines MPI_Name_f2c and MPI_Name_c2f.
#define PERFCAST_DEFINE_CONVERSIONS(Name, Handle)                                         \
  Handle MPI_##Name##_f2c(MPI_Fint n) { return HandleTable<Handle>::all().object_of(n); } \
  MPI_Fint MPI_##Name##_c2f(Handle it) { return HandleTable<Handle>::all().number_of(it); }

// A datatype's type map, in bytes.
struct Layout {
  struct Block {
    int64_t offset;
    int64_t bytes;
    int64_t unit;  // the size of its basic elements
  };
  std::vector<Block> blocks;
  int64_t size = 0;
  int64_t lower = 0;
  int64_t upper = 0;
  int64_t true_lower = 0;  // of its data
  int64_t true_upper = 0;
  int64_t alignment = 1;
  bool resized = false;  // if so, types that are derived from it inherit its bounds
  Element element = Element::mixed;
  unsigned content = 0;

  int64_t extent() const { return upper - lower; }
  bool is_dense() const { return blocks.size() == 1 && size == extent(); }
};
// Fails for MPI_DATATYPE_NULL.
const Layout& layout_of(MPI_Datatype type);

// An MPI call's address, count and datatype.
struct Buffer {
  Buffer() = default;
  Buffer(const void* address, int64_t count, MPI_Datatype type);
  uint64_t bytes() const { return count == 0 ? 0 : count * layout->size; }
  unsigned content() const { return count == 0 ? 0 : layout->content; }
  char* at(int64_t offset) const;
  Buffer part(int64_t first, int64_t length) const;
  // Whether its data must be delivered, because some rank's control flow may depend on it.
  bool is_needed(Channel channel) const;
  // The slice assumes that datatypes match. This fails on a mismatch that would make it wrong.
  void require_match(unsigned sent, Channel channel) const;
  std::string packed() const;
  void unpack(std::string_view bytes) const;

  char* address = nullptr;
  int64_t count = 0;
  std::shared_ptr<const Layout> layout;
};

// right = left op right, for packed data.
void combine(MPI_Op op, const std::string& left, std::string& right, int count, MPI_Datatype type);

bool is_user_defined(MPI_Op op);

struct PendingCollective;

// A rank's neighbours, by their ranks in the communicator.
struct Neighbours {
  std::vector<int> sources;
  std::vector<int> destinations;
  std::vector<int> source_weights;
  std::vector<int> destination_weights;
};

}  // namespace perfcast::mpi

struct ompi_datatype_t {
  std::shared_ptr<const perfcast::mpi::Layout> layout;  // null in one that we lack
  int number = -1;
  bool predefined = false;
};

struct ompi_group_t {
  std::vector<uint32_t> own_members;
  MPI_Comm of = nullptr;  // if set, the members are this one's, which saves a copy in each rank
  int number = -1;

  const std::vector<uint32_t>& members() const;
};

// One object serves all its members.
struct ompi_communicator_t {
  uint32_t id = 0;                          // indexes Trace::communicators
  std::unordered_map<uint32_t, int> ranks;  // by world rank; empty for MPI_COMM_WORLD
  bool is_grid = false;
  std::vector<int> sizes;  // of a Cartesian grid
  std::vector<int> periodic;
  std::vector<perfcast::mpi::Neighbours> graph;  // by rank, if it is a distributed graph
  std::vector<uint64_t> collectives_begun;       // by rank
  std::map<uint64_t, std::shared_ptr<perfcast::mpi::PendingCollective>> pending;
  int number = -1;

  const std::vector<uint32_t>& members() const {
    return perfcast::mpi::world().trace.communicators[id];
  }
  int size() const { return static_cast<int>(members().size()); }
  int rank() const {
    const uint32_t own = perfcast::mpi::self().id;
    return ranks.empty() ? static_cast<int>(own) : ranks.at(own);
  }
};

namespace perfcast::mpi {

void create_world_communicator();
// Resolves MPI_COMM_SELF to the rank's own communicator. Fails for MPI_COMM_NULL.
MPI_Comm checked_comm(MPI_Comm comm);

MPI_Comm make_communicator(const std::vector<uint32_t>& members);
// In a grid, those at the edge have MPI_PROC_NULL. Fails if it has no topology.
Neighbours neighbours_of(MPI_Comm comm, int rank);
// The rank's place in the group, or MPI_UNDEFINED.
int position_in(MPI_Group group);
// These call the program's functions for the running rank's attributes.
void copy_attributes(MPI_Comm from, MPI_Comm to);
void delete_attributes(MPI_Comm comm);

// The messages that a collective stands for.
struct CollectiveTraffic {
  Trace::Pattern pattern = Trace::Pattern::barrier;
  uint64_t bytes = 0;
  uint64_t elements = 0;
  std::vector<Trace::Message> messages;  // only for an irregular one
};
using Parts = std::span<const std::shared_ptr<void>>;
// Waits for all members, unless the rank only starts it. The last to arrive calls its own `finish`
// with each one's `part`, by rank.
void join_collective(MPI_Comm comm, int root, std::shared_ptr<void> part,
                     const std::function<CollectiveTraffic(Parts)>& finish);

template <class Part, class Finish>
int collective(MPI_Comm comm, int root, Part part, Finish finish) {
  join_collective(comm, root, std::make_shared<Part>(std::move(part)), [&](Parts all) {
    std::vector<Part> parts;
    for (const auto& one : all) parts.push_back(*static_cast<Part*>(one.get()));
    return finish(parts);
  });
  return MPI_SUCCESS;
}

inline int synchronise(MPI_Comm comm) {
  return collective(comm, 0, 0, [](const std::vector<int>&) { return CollectiveTraffic(); });
}

}  // namespace perfcast::mpi
