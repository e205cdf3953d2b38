// Datatypes and their bounds (MPI 3.1, 4.1).

#include <algorithm>
#include <climits>

#include "mpi/runtime/objects.h"

using namespace perfcast::mpi;

const Layout& perfcast::mpi::layout_of(MPI_Datatype type) {
  if (type == nullptr || !type->layout)
    fail("a datatype is null, or is not supported in predictions");
  return *type->layout;
}

namespace {

// Lays copies of types out. The standard leaves padding to the library, and a program's sizes may
// depend on it, so this pads as Open MPI does: after each part, unless bounds have been set.
class Builder {
 public:
  void add(int64_t offset, int64_t count, const Layout& part) {
    add(offset, count, part.extent(), part);
  }

  void add(int64_t offset, int64_t count, int64_t stride, const Layout& part) {
    if (count < 0) fail("after this call, a datatype is given a negative count");
    if (count == 0) return;
    const int64_t first = offset + std::min<int64_t>(0, (count - 1) * stride);
    const int64_t last = offset + std::max<int64_t>(0, (count - 1) * stride);
    bound(first + part.lower, last + part.upper, part);
    if (part.size == 0) return;
    const bool is_first = made_.size == 0;
    made_.element = is_first || made_.element == part.element ? part.element : Element::mixed;
    made_.content |= part.content;
    made_.true_lower = std::min(is_first ? INT64_MAX : made_.true_lower, first + part.true_lower);
    made_.true_upper = std::max(is_first ? INT64_MIN : made_.true_upper, last + part.true_upper);
    made_.size += count * part.size;
    if (part.blocks.size() == 1 && part.size == stride)
      return append({offset + part.blocks[0].offset, count * stride, part.blocks[0].unit});
    for (int64_t i = 0; i < count; ++i) {
      for (const Layout::Block& block : part.blocks)
        append({offset + i * stride + block.offset, block.bytes, block.unit});
    }
  }

  Layout finish() { return std::move(made_); }

 private:
  void bound(int64_t lower, int64_t upper, const Layout& part) {
    if (std::exchange(empty_, false) || (part.resized && !made_.resized)) {
      made_.lower = lower;
      made_.upper = upper;
    } else if (part.resized == made_.resized) {
      made_.lower = std::min(made_.lower, lower);
      made_.upper = std::max(made_.upper, upper);
    }
    made_.resized |= part.resized;
    made_.alignment = std::max(made_.alignment, part.alignment);
    if (const int64_t odd = made_.extent() % made_.alignment; odd != 0 && !made_.resized)
      made_.upper += made_.alignment - odd;
  }

  void append(const Layout::Block& block) {
    Layout::Block* last = made_.blocks.empty() ? nullptr : &made_.blocks.back();
    if (last != nullptr && last->offset + last->bytes == block.offset && last->unit == block.unit) {
      last->bytes += block.bytes;
    } else {
      made_.blocks.push_back(block);
    }
  }

  Layout made_;
  bool empty_ = true;
};

Layout resized(Layout layout, int64_t lower, int64_t extent) {
  layout.lower = lower;
  layout.upper = lower + extent;
  layout.resized = true;
  return layout;
}

int make_type(Layout layout, MPI_Datatype* made) {
  return set_result(made, new ompi_datatype_t{std::make_shared<Layout>(std::move(layout))});
}

// `place(i)` and `length(i)` are those of each run. Runs that touch are one.
template <class Place, class Length>
int indexed(int count, Place place, Length length, MPI_Datatype type, MPI_Datatype* made) {
  const Layout& part = layout_of(type);
  Builder builder;
  int64_t start = 0;
  int64_t run = 0;
  for (int i = 0; i < count; ++i) {
    if (length(i) == 0) continue;
    if (run == 0 || start + run * part.extent() != place(i)) {
      builder.add(start, std::exchange(run, 0), part);
      start = place(i);
    }
    run += length(i);
  }
  builder.add(start, run, part);
  return make_type(builder.finish(), made);
}

// The part of one dimension of an array: runs of `length` elements from `first` on, `step` apart.
struct Runs {
  int64_t first;
  int64_t length;
  int64_t step;
};

// Builds the type from the fastest dimension outwards. Each is resized to its full extent.
template <class RunsOf>
int array(int count, const int* sizes, int order, RunsOf runs_of, MPI_Datatype type,
          MPI_Datatype* made) {
  Layout layout = layout_of(type);
  for (int i = 0; i < count; ++i) {
    const int k = order == MPI_ORDER_C ? count - 1 - i : i;
    const Runs runs = runs_of(k);
    Builder builder;
    for (int64_t at = runs.first; at < sizes[k]; at += runs.step)
      builder.add(at * layout.extent(), std::min(runs.length, sizes[k] - at), layout);
    layout = resized(builder.finish(), 0, sizes[k] * layout.extent());
  }
  return make_type(std::move(layout), made);
}

}  // namespace

struct ompi_predefined_datatype_t : ompi_datatype_t {
  explicit ompi_predefined_datatype_t(int number) {
    HandleTable<MPI_Datatype>::all().predefine(this, number);
  }
  ompi_predefined_datatype_t(int number, Element element, int64_t bytes, int64_t alignment,
                             int64_t index_bytes)
      : ompi_predefined_datatype_t(number) {
    const auto basic = [&](int64_t size) {
      return Layout{.blocks = {{0, size, size}},
                    .size = size,
                    .upper = size,
                    .true_upper = size,
                    .alignment = alignment,
                    .element = element,
                    .content = content_of(element)};
    };
    Builder builder;
    builder.add(0, 1, basic(bytes));
    if (index_bytes > 0) builder.add(std::max(bytes, index_bytes), 1, basic(index_bytes));
    layout = std::make_shared<Layout>(builder.finish());
    predefined = true;
  }
};

ompi_predefined_datatype_t ompi_mpi_datatype_null(0);
#define PREDEFINED(name, number, element, ...) \
  ompi_predefined_datatype_t ompi_mpi_##name(number, Element::element, __VA_ARGS__);
PERFCAST_PREDEFINED_TYPES(PREDEFINED)

PERFCAST_DEFINE_CONVERSIONS(Type, MPI_Datatype)

int MPI_Type_create_hvector(int count, int length, MPI_Aint stride, MPI_Datatype type,
                            MPI_Datatype* made) {
  Builder run;
  run.add(0, length, layout_of(type));
  Builder builder;
  builder.add(0, length == 0 ? 0 : count, stride, run.finish());
  return make_type(builder.finish(), made);
}

int MPI_Type_vector(int count, int length, int stride, MPI_Datatype type, MPI_Datatype* made) {
  return MPI_Type_create_hvector(count, length, stride * layout_of(type).extent(), type, made);
}

int MPI_Type_contiguous(int count, MPI_Datatype type, MPI_Datatype* made) {
  return MPI_Type_create_hvector(1, layout_of(type).size == 0 ? 0 : count, 0, type, made);
}

int MPI_Type_dup(MPI_Datatype type, MPI_Datatype* made) { return make_type(layout_of(type), made); }

int MPI_Type_indexed(int count, const int* lengths, const int* places, MPI_Datatype type,
                     MPI_Datatype* made) {
  if (layout_of(type).size == 0) return make_type({}, made);
  return indexed(
      count, [&](int i) { return places[i] * type->layout->extent(); },
      [&](int i) { return lengths[i]; }, type, made);
}

int MPI_Type_create_indexed_block(int count, int length, const int* places, MPI_Datatype type,
                                  MPI_Datatype* made) {
  return indexed(
      count, [&](int i) { return places[i] * type->layout->extent(); }, [&](int) { return length; },
      type, made);
}

int MPI_Type_create_hindexed(int count, const int* lengths, const MPI_Aint* offsets,
                             MPI_Datatype type, MPI_Datatype* made) {
  if (layout_of(type).size == 0) return make_type({}, made);
  return indexed(
      count, [&](int i) { return offsets[i]; }, [&](int i) { return lengths[i]; }, type, made);
}

int MPI_Type_create_hindexed_block(int count, int length, const MPI_Aint* offsets,
                                   MPI_Datatype type, MPI_Datatype* made) {
  return indexed(count, [&](int i) { return offsets[i]; }, [&](int) { return length; }, type, made);
}

int MPI_Type_create_struct(int count, const int* lengths, const MPI_Aint* offsets,
                           const MPI_Datatype* types, MPI_Datatype* made) {
  Builder builder;
  for (int i = 0; i < count; ++i) builder.add(offsets[i], lengths[i], layout_of(types[i]));
  return make_type(builder.finish(), made);
}

int MPI_Type_create_resized(MPI_Datatype type, MPI_Aint lower, MPI_Aint extent,
                            MPI_Datatype* made) {
  return make_type(resized(layout_of(type), lower, extent), made);
}

int MPI_Type_create_subarray(int count, const int* sizes, const int* lengths, const int* starts,
                             int order, MPI_Datatype type, MPI_Datatype* made) {
  const auto runs_of = [&](int k) {
    if (starts[k] < 0 || lengths[k] < 1 || starts[k] > sizes[k] - lengths[k])
      fail("after this call, MPI_Type_create_subarray is given a part outside its array");
    return Runs{starts[k], lengths[k], sizes[k]};
  };
  return array(count, sizes, order, runs_of, type, made);
}

// The grid of processes is in C's order, whatever the array's.
int MPI_Type_create_darray(int /*ranks*/, int rank, int count, const int* sizes, const int* ways,
                           const int* blocks, const int* grid, int order, MPI_Datatype type,
                           MPI_Datatype* made) {
  const auto runs_of = [&](int k) {
    if (ways[k] == MPI_DISTRIBUTE_NONE) return Runs{0, sizes[k], sizes[k]};
    int position = rank;
    for (int later = k + 1; later < count; ++later) position /= grid[later];
    const int64_t length = blocks[k] != MPI_DISTRIBUTE_DFLT_DARG ? blocks[k]
                           : ways[k] == MPI_DISTRIBUTE_CYCLIC    ? 1
                                                              : (sizes[k] + grid[k] - 1) / grid[k];
    if (length < 1) fail("after this call, MPI_Type_create_darray is given an empty block");
    return Runs{position % grid[k] * length, length, grid[k] * length};
  };
  return array(count, sizes, order, runs_of, type, made);
}

int MPI_Type_commit(MPI_Datatype* /*type*/) { return MPI_SUCCESS; }

// Requests that still use the type keep its layout alive.
int MPI_Type_free(MPI_Datatype* type) {
  layout_of(*type);
  if ((*type)->predefined) fail("after this call it freed a predefined datatype");
  // A non-blocking collective looks at its datatypes only when its last member arrives.
  if (world().open_nonblocking == 0) HandleTable<MPI_Datatype>::all().destroy(*type);
  return set_result(type, MPI_DATATYPE_NULL);
}

int MPI_Type_size_x(MPI_Datatype type, MPI_Count* size) {
  return set_result(size, layout_of(type).size);
}

int MPI_Type_size(MPI_Datatype type, int* size) {
  const int64_t bytes = layout_of(type).size;
  return set_result(size, bytes > INT_MAX ? MPI_UNDEFINED : static_cast<int>(bytes));
}

int MPI_Type_get_extent(MPI_Datatype type, MPI_Aint* lower, MPI_Aint* extent) {
  *lower = layout_of(type).lower;
  return set_result(extent, layout_of(type).extent());
}

int MPI_Type_get_true_extent(MPI_Datatype type, MPI_Aint* lower, MPI_Aint* extent) {
  *lower = layout_of(type).true_lower;
  return set_result(extent, layout_of(type).true_upper - *lower);
}
