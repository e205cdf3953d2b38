#include <algorithm>
#include <cstring>

#include "instrument/mpi/ranks/objects.h"

namespace perfcast::instrument {
namespace {

const Layout& layout_of(MPI_Datatype type) {
  if (type == nullptr || !type->layout)
    fail("a datatype is null, or one that the prediction's MPI lacks");
  return *type->layout;
}

// Lays copies of types out, one run of them after another.
class Builder {
 public:
  void add(int64_t offset, int64_t count, MPI_Datatype type) {
    const Layout& part = layout_of(type);
    if (count <= 0) return;
    made_.element = empty_ || made_.element == part.element ? part.element : Element::mixed;
    made_.lower = empty_ ? offset + part.lower : std::min(made_.lower, offset + part.lower);
    const int64_t end = offset + part.lower + count * part.extent;
    upper_ = empty_ ? end : std::max(upper_, end);
    empty_ = false;
    made_.size += count * part.size;
    made_.alignment = std::max(made_.alignment, part.alignment);
    if (part.is_dense()) return append(offset, count * part.size);
    for (int64_t i = 0; i < count; ++i) {
      for (const Layout::Block& block : part.blocks)
        append(offset + i * part.extent + block.offset, block.bytes);
    }
  }

  int finish(MPI_Datatype* result) { return finish(made_.lower, upper_ - made_.lower, result); }
  int finish_padded(MPI_Datatype* result) {
    const int64_t unit = made_.alignment;
    return finish(made_.lower, (upper_ - made_.lower + unit - 1) / unit * unit, result);
  }
  int finish(int64_t lower, int64_t extent, MPI_Datatype* result) {
    made_.lower = lower;
    made_.extent = extent;
    *result = new ompi_datatype_t{std::make_shared<Layout>(made_)};
    return MPI_SUCCESS;
  }

 private:
  void append(int64_t offset, int64_t bytes) {
    std::vector<Layout::Block>& blocks = made_.blocks;
    if (blocks.empty() || blocks.back().offset + blocks.back().bytes != offset)
      blocks.push_back({offset, 0});
    blocks.back().bytes += bytes;
  }

  Layout made_;
  int64_t upper_ = 0;
  bool empty_ = true;
};

template <class Visit>
void for_each_block(const Buffer& buffer, uint64_t bytes, Visit visit) {
  if (bytes == 0) return;
  const Layout& layout = *buffer.layout;
  if (layout.is_dense()) return visit(buffer.address, 0, bytes);
  uint64_t done = 0;
  for (char* element = buffer.address; done < bytes; element += layout.extent) {
    for (const Layout::Block& block : layout.blocks) {
      const uint64_t length = std::min<uint64_t>(block.bytes, bytes - done);
      visit(element + block.offset, done, length);
      done += length;
    }
  }
}

}  // namespace

Buffer::Buffer(const void* address, int64_t count, MPI_Datatype type)
    : address(static_cast<char*>(const_cast<void*>(address))), count(count) {
  if (count < 0) fail("a count is negative");
  if (count > 0) layout_of(type);
  if (type != nullptr) layout = type->layout;
}

Buffer Buffer::part(int64_t first, int64_t length) const {
  Buffer result = *this;
  if (length != 0 && !layout) fail("a datatype is null, or one that the prediction's MPI lacks");
  if (length != 0) result.address += first * layout->extent;
  result.count = length;
  return result;
}

bool Buffer::is_needed(Channel channel) const {
  return count > 0 && (!world().options.prune || !layout->is_floating() ||
                       world().ranks.size() == world().options.measured.size() ||
                       (perfcast_needed_channels >> static_cast<unsigned>(channel) & 1) != 0);
}

std::string Buffer::packed() const {
  std::string result(bytes(), '\0');
  for_each_block(*this, result.size(), [&](const char* from, uint64_t done, uint64_t length) {
    std::memcpy(result.data() + done, from, length);
  });
  return result;
}

void Buffer::unpack(std::string_view data) const {
  if (data.size() > bytes())
    fail(std::to_string(data.size()) + " bytes arrive in a buffer of " + std::to_string(bytes()));
  for_each_block(*this, data.size(), [&](char* to, uint64_t done, uint64_t length) {
    std::memcpy(to, data.data() + done, length);
  });
}

}  // namespace perfcast::instrument

using namespace perfcast::instrument;

struct ompi_predefined_datatype_t : ompi_datatype_t {
  // `number` is mpif.h's.
  ompi_predefined_datatype_t(int number, Element element, int64_t size, int64_t alignment) {
    const int64_t extent = size == 0 ? 0 : (size + alignment - 1) / alignment * alignment;
    if (size > 0)
      layout = std::make_shared<Layout>(Layout{{{0, size}}, size, 0, extent, alignment, element});
    Numbers<ompi_datatype_t>::all().predefine(this, number);
  }
};

#define PREDEFINED(name, number, element, size, alignment) \
  ompi_predefined_datatype_t ompi_mpi_##name(number, Element::element, size, alignment)
PREDEFINED(datatype_null, 0, mixed, 0, 1);
PREDEFINED(byte, 1, u8, 1, 1);
PREDEFINED(packed, 2, u8, 1, 1);
PREDEFINED(char, -1, i8, 1, 1);
PREDEFINED(signed_char, -1, i8, 1, 1);
PREDEFINED(unsigned_char, -1, u8, 1, 1);
PREDEFINED(short, -1, i16, 2, 2);
PREDEFINED(unsigned_short, -1, u16, 2, 2);
PREDEFINED(int, -1, i32, 4, 4);
PREDEFINED(unsigned, -1, u32, 4, 4);
PREDEFINED(long, -1, i64, 8, 8);
PREDEFINED(unsigned_long, -1, u64, 8, 8);
PREDEFINED(long_long_int, -1, i64, 8, 8);
PREDEFINED(unsigned_long_long, -1, u64, 8, 8);
PREDEFINED(int8_t, -1, i8, 1, 1);
PREDEFINED(uint8_t, -1, u8, 1, 1);
PREDEFINED(int16_t, -1, i16, 2, 2);
PREDEFINED(uint16_t, -1, u16, 2, 2);
PREDEFINED(int32_t, -1, i32, 4, 4);
PREDEFINED(uint32_t, -1, u32, 4, 4);
PREDEFINED(int64_t, -1, i64, 8, 8);
PREDEFINED(uint64_t, -1, u64, 8, 8);
PREDEFINED(aint, -1, i64, 8, 8);
PREDEFINED(c_bool, -1, u8, 1, 1);
PREDEFINED(cxx_bool, -1, u8, 1, 1);
PREDEFINED(float, -1, f32, 4, 4);
PREDEFINED(double, -1, f64, 8, 8);
PREDEFINED(long_double, -1, f80, 16, 16);
PREDEFINED(c_float_complex, -1, complex32, 8, 4);
PREDEFINED(c_double_complex, -1, complex64, 16, 8);
PREDEFINED(cxx_cplex, -1, complex32, 8, 4);
PREDEFINED(cxx_dblcplex, -1, complex64, 16, 8);
PREDEFINED(float_int, -1, f32_int, 8, 4);
PREDEFINED(double_int, -1, f64_int, 12, 8);
PREDEFINED(long_int, -1, i64_int, 12, 8);
PREDEFINED(2int, -1, two_i32, 8, 4);
PREDEFINED(character, 5, u8, 1, 1);
PREDEFINED(logical, 6, i32, 4, 4);
PREDEFINED(integer, 7, i32, 4, 4);
PREDEFINED(integer1, 8, i8, 1, 1);
PREDEFINED(integer2, 9, i16, 2, 2);
PREDEFINED(integer4, 10, i32, 4, 4);
PREDEFINED(integer8, 11, i64, 8, 8);
PREDEFINED(real, 13, f32, 4, 4);
PREDEFINED(real4, 14, f32, 4, 4);
PREDEFINED(real8, 15, f64, 8, 8);
PREDEFINED(dblprec, 17, f64, 8, 8);
PREDEFINED(cplex, 18, complex32, 8, 4);
PREDEFINED(complex8, 19, complex32, 8, 4);
PREDEFINED(complex16, 20, complex64, 16, 8);
PREDEFINED(dblcplex, 22, complex64, 16, 8);
PREDEFINED(2integer, 25, two_i32, 8, 4);
PREDEFINED(2real, 23, two_f32, 8, 4);
PREDEFINED(2dblprec, 24, two_f64, 16, 8);

MPI_Datatype MPI_Type_f2c(MPI_Fint number) {
  return Numbers<ompi_datatype_t>::all().object_of(number);
}
MPI_Fint MPI_Type_c2f(MPI_Datatype type) { return Numbers<ompi_datatype_t>::all().number_of(type); }

int MPI_Type_create_hvector(int count, int length, MPI_Aint stride, MPI_Datatype type,
                            MPI_Datatype* made) {
  Builder builder;
  for (int i = 0; i < count; ++i) builder.add(i * stride, length, type);
  return builder.finish(made);
}

int MPI_Type_vector(int count, int length, int stride, MPI_Datatype type, MPI_Datatype* made) {
  return MPI_Type_create_hvector(count, length, stride * layout_of(type).extent, type, made);
}

int MPI_Type_contiguous(int count, MPI_Datatype type, MPI_Datatype* made) {
  return MPI_Type_create_hvector(1, count, 0, type, made);
}

int MPI_Type_dup(MPI_Datatype type, MPI_Datatype* made) {
  return MPI_Type_contiguous(1, type, made);
}

int MPI_Type_indexed(int count, const int* lengths, const int* places, MPI_Datatype type,
                     MPI_Datatype* made) {
  Builder builder;
  for (int i = 0; i < count; ++i) builder.add(places[i] * layout_of(type).extent, lengths[i], type);
  return builder.finish(made);
}

int MPI_Type_create_indexed_block(int count, int length, const int* places, MPI_Datatype type,
                                  MPI_Datatype* made) {
  return MPI_Type_indexed(count, std::vector(count, length).data(), places, type, made);
}

int MPI_Type_create_hindexed(int count, const int* lengths, const MPI_Aint* offsets,
                             MPI_Datatype type, MPI_Datatype* made) {
  Builder builder;
  for (int i = 0; i < count; ++i) builder.add(offsets[i], lengths[i], type);
  return builder.finish(made);
}

int MPI_Type_create_struct(int count, const int* lengths, const MPI_Aint* offsets,
                           const MPI_Datatype* types, MPI_Datatype* made) {
  Builder builder;
  for (int i = 0; i < count; ++i) builder.add(offsets[i], lengths[i], types[i]);
  return builder.finish_padded(made);
}

int MPI_Type_create_resized(MPI_Datatype type, MPI_Aint lower, MPI_Aint extent,
                            MPI_Datatype* made) {
  Builder builder;
  builder.add(0, 1, type);
  return builder.finish(lower, extent, made);
}

// From the fastest dimension outwards, each is a run of the one before in a longer extent.
int MPI_Type_create_subarray(int count, const int* sizes, const int* lengths, const int* starts,
                             int order, MPI_Datatype type, MPI_Datatype* made) {
  for (int i = 0; i < count; ++i) {
    const int k = order == MPI_ORDER_C ? count - 1 - i : i;
    const int64_t extent = layout_of(type).extent;
    Builder builder;
    builder.add(starts[k] * extent, lengths[k], type);
    if (i > 0) delete type;
    builder.finish(0, sizes[k] * extent, &type);
  }
  *made = type;
  return MPI_SUCCESS;
}

int MPI_Type_commit(MPI_Datatype* /*type*/) { return MPI_SUCCESS; }

int MPI_Type_free(MPI_Datatype* type) {
  Numbers<ompi_datatype_t>::all().destroy(*type);
  *type = MPI_DATATYPE_NULL;
  return MPI_SUCCESS;
}

int MPI_Type_size(MPI_Datatype type, int* size) {
  *size = static_cast<int>(layout_of(type).size);
  return MPI_SUCCESS;
}

int MPI_Type_get_extent(MPI_Datatype type, MPI_Aint* lower, MPI_Aint* extent) {
  *lower = layout_of(type).lower;
  *extent = layout_of(type).extent;
  return MPI_SUCCESS;
}

int MPI_Pack_size(int count, MPI_Datatype type, MPI_Comm /*comm*/, int* bytes) {
  *bytes = static_cast<int>(count * layout_of(type).size);
  return MPI_SUCCESS;
}

int MPI_Pack(const void* data, int count, MPI_Datatype type, void* packed, int room, int* position,
             MPI_Comm /*comm*/) {
  const std::string bytes = Buffer(data, count, type).packed();
  Buffer(static_cast<char*>(packed) + *position, room - *position, MPI_BYTE).unpack(bytes);
  *position += static_cast<int>(bytes.size());
  return MPI_SUCCESS;
}

int MPI_Unpack(const void* packed, int size, int* position, void* data, int count,
               MPI_Datatype type, MPI_Comm /*comm*/) {
  const Buffer buffer(data, count, type);
  if (*position + buffer.bytes() > static_cast<uint64_t>(size))
    fail("after that, MPI_Unpack reads past its buffer");
  buffer.unpack({static_cast<const char*>(packed) + *position, buffer.bytes()});
  *position += static_cast<int>(buffer.bytes());
  return MPI_SUCCESS;
}

int MPI_Get_address(const void* place, MPI_Aint* address) {
  *address = reinterpret_cast<MPI_Aint>(place);
  return MPI_SUCCESS;
}

int MPI_Get_count(const MPI_Status* status, MPI_Datatype type, int* count) {
  MPI_Status aligned;
  std::memcpy(&aligned, static_cast<const void*>(status), sizeof aligned);
  const size_t size = std::max<int64_t>(layout_of(type).size, 1);
  *count = aligned._ucount % size == 0 ? static_cast<int>(aligned._ucount / size) : MPI_UNDEFINED;
  return MPI_SUCCESS;
}
