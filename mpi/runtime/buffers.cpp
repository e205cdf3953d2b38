// Moves data between a datatype's layout and the packed form in which it travels.

#include <algorithm>
#include <climits>
#include <cstring>

#include "mpi/runtime/objects.h"

namespace perfcast::mpi {
namespace {

template <class Visit>
void for_each_block(const Buffer& buffer, uint64_t bytes, Visit visit) {
  if (bytes == 0) return;
  const Layout& layout = *buffer.layout;
  if (layout.is_dense()) return visit(buffer.at(layout.blocks[0].offset), 0, bytes);
  uint64_t done = 0;
  for (int64_t element = 0; done < bytes; element += layout.extent()) {
    for (auto block = layout.blocks.begin(); block != layout.blocks.end() && done < bytes;
         ++block) {
      const uint64_t length = std::min<uint64_t>(block->bytes, bytes - done);
      visit(buffer.at(element + block->offset), done, length);
      done += length;
    }
  }
}

bool is_pruning() {
  return world().options.prune && world().ranks.size() > world().options.measured.size();
}

unsigned needed_content(Channel channel) {
  return perfcast_needed_channels >> content_shift(channel) & any_content;
}

// Fortran's may lie at any address.
uint64_t bytes_in(const MPI_Status* status) {
  MPI_Status aligned;
  std::memcpy(&aligned, static_cast<const void*>(status), sizeof aligned);
  return aligned._ucount;
}

}  // namespace

Buffer::Buffer(const void* address, int64_t count, MPI_Datatype type)
    : address(static_cast<char*>(const_cast<void*>(address))), count(count) {
  if (count < 0) fail("a count is negative");
  if (count > 0) layout_of(type);
  if (type != nullptr) layout = type->layout;
}

// As integers, since MPI_BOTTOM is the null pointer.
char* Buffer::at(int64_t offset) const {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<char*>(reinterpret_cast<intptr_t>(address) + offset);
}

Buffer Buffer::part(int64_t first, int64_t length) const {
  Buffer result = *this;
  if (length < 0) fail("a count is negative");
  if (length != 0 && !layout) fail("a datatype is null, or is not supported in predictions");
  if (length != 0) result.address = at(first * layout->extent());
  result.count = length;
  return result;
}

bool Buffer::is_needed(Channel channel) const {
  return count > 0 &&
         (!is_pruning() || content() != floats || (needed_content(channel) & floats) != 0);
}

void Buffer::require_match(unsigned sent, Channel channel) const {
  const unsigned needed = needed_content(channel);
  if (is_pruning() && sent != 0 && (sent & (content() | needed)) == 0 && (content() & needed) != 0)
    fail(
        "floating-point numbers are sent and integers received, or the other way round, which MPI "
        "forbids; make the datatypes match, or use --no-prune");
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

}  // namespace perfcast::mpi

using namespace perfcast::mpi;

int MPI_Pack_size(int count, MPI_Datatype type, MPI_Comm /*comm*/, int* bytes) {
  return set_result(bytes, static_cast<int>(count * layout_of(type).size));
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
    fail("after this call, MPI_Unpack reads past its buffer");
  buffer.unpack({static_cast<const char*>(packed) + *position, buffer.bytes()});
  *position += static_cast<int>(buffer.bytes());
  return MPI_SUCCESS;
}

int MPI_Get_address(const void* place, MPI_Aint* address) {
  return set_result(address, reinterpret_cast<MPI_Aint>(place));
}

int MPI_Get_count(const MPI_Status* status, MPI_Datatype type, int* count) {
  const uint64_t bytes = bytes_in(status);
  const uint64_t size = layout_of(type).size;
  if (size == 0) return set_result(count, 0);
  return set_result(count, bytes % size != 0 || bytes / size > INT_MAX
                               ? MPI_UNDEFINED
                               : static_cast<int>(bytes / size));
}

int MPI_Get_elements(const MPI_Status* status, MPI_Datatype type, int* count) {
  const Layout& layout = layout_of(type);
  const uint64_t size = std::max<int64_t>(layout.size, 1);
  const uint64_t whole = bytes_in(status) / size;
  uint64_t left = bytes_in(status) % size;
  uint64_t elements = 0;
  bool cut = false;
  for (const Layout::Block& block : layout.blocks) {
    const uint64_t part = std::min<uint64_t>(left, block.bytes);
    elements += (whole * block.bytes + part) / block.unit;
    cut |= part % block.unit != 0;
    left -= part;
  }
  return set_result(count, cut || elements > INT_MAX ? MPI_UNDEFINED : static_cast<int>(elements));
}
