// What MPI's handles point to. The program is compiled against Open MPI's mpi.h, which names these
// types and the predefined objects, and leaves their content to us.
#pragma once

#include <span>

#include "mpi/runtime/predefined.h"
#include "mpi/runtime/world.h"

namespace perfcast::instrument {

// The numbers that Fortran has for one kind of handle. All ranks share them.
template <class Object>
class Numbers {
 public:
  static Numbers& all() {
    static auto* one = new Numbers;
    return *one;
  }
  void predefine(Object* object, int number) {
    if (number >= 0) objects_.at(object->number = number) = object;
  }
  int number_of(Object* object) {
    if (object->number >= 0) return object->number;
    if (free_.empty()) {
      free_.push_back(objects_.size());
      objects_.emplace_back();
    }
    predefine(object, free_.back());
    free_.pop_back();
    return object->number;
  }
  Object* object_of(int number) const {
    if (number < 0 || number >= std::ssize(objects_) || objects_[number] == nullptr)
      fail("after that it used a handle that is not valid, or that the prediction's MPI lacks");
    return objects_[number];
  }
  void destroy(Object* object) {
    if (object->number >= 0) objects_[free_.emplace_back(object->number)] = nullptr;
    delete object;
  }

 private:
  std::vector<Object*> objects_ = std::vector<Object*>(128);  // Open MPI's own come first
  std::vector<int> free_;
};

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
  bool resized = false;  // so its bounds pass to the types that are made from it
  Element element = Element::mixed;
  unsigned content = 0;

  int64_t extent() const { return upper - lower; }
  bool is_dense() const { return blocks.size() == 1 && size == extent(); }
};
// Fails for MPI_DATATYPE_NULL.
const Layout& layout_of(MPI_Datatype type);

// So many of a type, somewhere.
struct Buffer {
  Buffer() = default;
  Buffer(const void* address, int64_t count, MPI_Datatype type);
  uint64_t bytes() const { return count == 0 ? 0 : count * layout->size; }
  unsigned content() const { return count == 0 ? 0 : layout->content; }
  char* at(int64_t offset) const;
  Buffer part(int64_t first, int64_t length) const;
  // Whether some rank's control may depend on it.
  bool is_needed(Channel channel) const;
  // The slice trusts datatypes to match. This fails where they do not, and that matters.
  void require_match(unsigned sent, Channel channel) const;
  std::string packed() const;
  void unpack(std::string_view bytes) const;

  char* address = nullptr;
  int64_t count = 0;
  std::shared_ptr<const Layout> layout;
};

// right = left op right, for packed data.
void combine(MPI_Op op, const std::string& left, std::string& right, int count, MPI_Datatype type);

// Whether it is a function of the program.
bool is_user_defined(MPI_Op op);

struct Meeting;

}  // namespace perfcast::instrument

struct ompi_datatype_t {
  std::shared_ptr<const perfcast::instrument::Layout> layout;  // null in one that we lack
  int number = -1;
  bool predefined = false;
};

struct ompi_group_t {
  std::vector<uint32_t> own_members;
  MPI_Comm of = nullptr;  // else it has that one's, of which each rank would hold a copy
  int number = -1;

  const std::vector<uint32_t>& members() const;
};

// One object serves all its members.
struct ompi_communicator_t {
  uint32_t id = 0;                          // among the trace's, which lists its members
  std::unordered_map<uint32_t, int> ranks;  // by rank in the world; empty for the world itself
  bool is_grid = false;
  std::vector<int> sizes;  // of a Cartesian grid
  std::vector<int> periodic;
  std::shared_ptr<perfcast::instrument::Meeting> meeting;
  int number = -1;

  const std::vector<uint32_t>& members() const {
    return perfcast::instrument::world().trace.communicators[id];
  }
  int size() const { return static_cast<int>(members().size()); }
  int rank() const {
    const uint32_t own = perfcast::instrument::self().id;
    return ranks.empty() ? static_cast<int>(own) : ranks.at(own);
  }
};

namespace perfcast::instrument {

void create_world_communicator();
// The rank's own for MPI_COMM_SELF. Fails for MPI_COMM_NULL.
MPI_Comm checked(MPI_Comm comm);

// What the last rank to arrive does for all, and what it costs.
struct Exchange {
  Trace::Pattern pattern = Trace::Pattern::barrier;
  uint64_t bytes = 0;
  std::vector<Trace::Message> listed;
};
// Waits for all members. `finish` gets each one's `part`, by rank.
void meet(MPI_Comm comm, int root, void* part,
          const std::function<Exchange(std::span<void* const>)>& finish);

template <class Part, class Finish>
int collective(MPI_Comm comm, int root, Part part, Finish finish) {
  meet(comm, root, &part, [&](std::span<void* const> all) {
    std::vector<Part> parts;
    for (void* one : all) parts.push_back(*static_cast<Part*>(one));
    return finish(parts);
  });
  return MPI_SUCCESS;
}

}  // namespace perfcast::instrument
