// MPI-IO, on the private view of the files. Each read or write is a transfer to the cluster's
// storage, and a collective one also waits for all ranks.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "mpi/runtime/requests.h"

using namespace perfcast::mpi;

// One object serves all its members.
struct ompi_file_t {
  struct View {
    MPI_Offset start = 0;
    int64_t unit = 1;  // the bytes that offsets count in
    std::shared_ptr<const Layout> pattern = MPI_BYTE->layout;
    MPI_Offset position = 0;
  };
  MPI_Comm comm = nullptr;
  int descriptor = -1;
  std::string removed_at_close;
  std::vector<View> views;
  int number = -1;

  View& view() { return views[comm->rank()]; }
  MPI_Offset bytes() const {
    struct stat status{};
    return ::fstat(descriptor, &status) == 0 ? status.st_size : 0;
  }
};

struct ompi_predefined_file_t : ompi_file_t {
  ompi_predefined_file_t() { HandleTable<MPI_File>::all().predefine(this, 0); }
} ompi_mpi_file_null;

namespace {

constexpr MPI_Offset at_position = -1;

int error_class() {
  return errno == ENOENT   ? MPI_ERR_NO_SUCH_FILE
         : errno == EEXIST ? MPI_ERR_FILE_EXISTS
         : errno == EACCES ? MPI_ERR_ACCESS
                           : MPI_ERR_IO;
}

// Returns how many bytes were moved.
size_t move_bytes(MPI_File file, bool writes, MPI_Offset offset, std::string& data) {
  const ompi_file_t::View& view = file->view();
  const Layout& pattern = *view.pattern;
  size_t done = 0;
  const auto move = [&](MPI_Offset place, size_t bytes) {
    const ssize_t moved = writes
                              ? ::pwrite(file->descriptor, &data[done], bytes, view.start + place)
                              : ::pread(file->descriptor, &data[done], bytes, view.start + place);
    done += std::max<ssize_t>(moved, 0);
    return std::cmp_equal(moved, bytes);
  };
  if (pattern.size == 0) return 0;
  if (pattern.is_dense()) {
    move(pattern.blocks[0].offset + offset * view.unit, data.size());
    return done;
  }
  int64_t skipped = offset * view.unit % pattern.size;
  for (int64_t tile = offset * view.unit / pattern.size;; ++tile) {
    for (const Layout::Block& block : pattern.blocks) {
      const int64_t within = std::min(skipped, block.bytes);
      skipped -= within;
      if (!move(tile * pattern.extent() + block.offset + within,
                std::min<size_t>(block.bytes - within, data.size() - done)) ||
          done == data.size())
        return done;
    }
  }
}

int transfer(const char* name, bool writes, bool together, MPI_File file, MPI_Offset offset,
             const Buffer& buffer, MPI_Status* status) {
  const CallScope call(name);
  if (file == MPI_FILE_NULL) return MPI_ERR_FILE;
  ompi_file_t::View& view = file->view();
  std::string data = writes ? buffer.packed() : std::string(buffer.bytes(), '\0');
  data.resize(move_bytes(file, writes, offset == at_position ? view.position : offset, data));
  if (!writes) buffer.unpack(data);
  if (offset == at_position) view.position += std::ssize(data) / view.unit;
  if (status != MPI_STATUS_IGNORE) *status = {._ucount = data.size()};
  finish_transfer(start_transfer(Trace::Protocol::file, self().id, data.size()));
  if (together) synchronise(file->comm);
  return writes && data.size() < buffer.bytes() ? MPI_ERR_IO : MPI_SUCCESS;
}

// One rank does `action` for all.
int once(const char* name, MPI_File file, const std::function<void()>& action) {
  const CallScope call(name);
  if (file == MPI_FILE_NULL) return MPI_ERR_FILE;
  return collective(file->comm, 0, 0, [&](const std::vector<int>&) {
    action();
    return CollectiveTraffic();
  });
}

}  // namespace

PERFCAST_DEFINE_CONVERSIONS(File, MPI_File)

int MPI_File_open(MPI_Comm comm, const char* path, int mode, MPI_Info /*hints*/, MPI_File* made) {
  const CallScope call("MPI_File_open");
  const auto has = [&](int flag) { return (mode & flag) != 0; };
  int error = MPI_SUCCESS;
  comm = checked_comm(comm);
  collective(comm, 0, std::pair(made, &error), [&](const auto& all) {
    const int descriptor =
        ::open(path,
               (has(MPI_MODE_RDONLY) ? O_RDONLY : O_RDWR) | (has(MPI_MODE_CREATE) ? O_CREAT : 0) |
                   (has(MPI_MODE_EXCL) ? O_EXCL : 0) | O_CLOEXEC,
               0666);
    const int result = descriptor < 0 ? error_class() : MPI_SUCCESS;
    MPI_File file = MPI_FILE_NULL;
    if (descriptor >= 0) {
      file = new ompi_file_t{make_communicator(std::vector(comm->members())), descriptor,
                             has(MPI_MODE_DELETE_ON_CLOSE) ? path : ""};
      file->views.assign(all.size(), {.position = has(MPI_MODE_APPEND) ? file->bytes() : 0});
    }
    for (const auto& [handle, code] : all) std::tie(*handle, *code) = std::pair(file, result);
    return CollectiveTraffic();
  });
  finish_transfer(start_transfer(Trace::Protocol::file, self().id, 0));
  return error;
}

int MPI_File_close(MPI_File* handle) {
  MPI_File file = std::exchange(*handle, MPI_FILE_NULL);
  return once("MPI_File_close", file, [&] {
    ::close(file->descriptor);
    if (!file->removed_at_close.empty()) ::unlink(file->removed_at_close.c_str());
    HandleTable<MPI_File>::all().destroy(file);
  });
}

int MPI_File_delete(const char* path, MPI_Info /*hints*/) {
  return ::unlink(path) == 0 ? MPI_SUCCESS : error_class();
}

int MPI_File_sync(MPI_File file) {
  return once("MPI_File_sync", file, [] {});
}

int MPI_File_set_size(MPI_File file, MPI_Offset bytes) {
  return once("MPI_File_set_size", file, [&] {
    if (::ftruncate(file->descriptor, bytes) != 0) fail("the file cannot have that size");
  });
}

int MPI_File_get_size(MPI_File file, MPI_Offset* bytes) { return set_result(bytes, file->bytes()); }
int MPI_File_set_errhandler(MPI_File /*file*/, MPI_Errhandler /*handler*/) { return MPI_SUCCESS; }

int MPI_File_set_view(MPI_File file, MPI_Offset start, MPI_Datatype unit, MPI_Datatype pattern,
                      const char* /*representation*/, MPI_Info /*hints*/) {
  layout_of(pattern);
  if (file != MPI_FILE_NULL) file->view() = {start, layout_of(unit).size, pattern->layout};
  return once("MPI_File_set_view", file, [] {});
}

int MPI_File_seek(MPI_File file, MPI_Offset offset, int from) {
  ompi_file_t::View& view = file->view();
  if (from == MPI_SEEK_END && !view.pattern->is_dense())
    fail(
        "after this call, MPI_SEEK_END is used in a view with holes, which predictions do not "
        "support");
  view.position = offset + (from == MPI_SEEK_CUR   ? view.position
                            : from == MPI_SEEK_END ? (file->bytes() - view.start) / view.unit
                                                   : 0);
  return MPI_SUCCESS;
}

int MPI_File_get_position(MPI_File file, MPI_Offset* offset) {
  return set_result(offset, file->view().position);
}

#define TRANSFERS(name, name_at, Data, writes, together)                                      \
  int name(MPI_File file, Data data, int count, MPI_Datatype type, MPI_Status* status) {      \
    return transfer(#name, writes, together, file, at_position, {data, count, type}, status); \
  }                                                                                           \
  int name_at(MPI_File file, MPI_Offset offset, Data data, int count, MPI_Datatype type,      \
              MPI_Status* status) {                                                           \
    return transfer(#name_at, writes, together, file, offset, {data, count, type}, status);   \
  }
TRANSFERS(MPI_File_read, MPI_File_read_at, void*, false, false)
TRANSFERS(MPI_File_read_all, MPI_File_read_at_all, void*, false, true)
TRANSFERS(MPI_File_write, MPI_File_write_at, const void*, true, false)
TRANSFERS(MPI_File_write_all, MPI_File_write_at_all, const void*, true, true)
