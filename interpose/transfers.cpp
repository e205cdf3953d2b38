// Reads, writes, copies, fills and mappings: counted, timed, and noted in the history.
#include <functional>

#include "base/hash.h"
#include "interpose/failures.h"
#include "interpose/hooks.h"
#include "interpose/state.h"

namespace perfcast::interpose {
namespace {

using Kind = trace::Event::Kind;
using Use = trace::MemoryUse::Kind;

// A range of simulated addresses. It is empty for host memory, and for an object that we never saw.
struct Extent {
  uint64_t address = 0;
  uint64_t span = 0;  // from the first byte to the last, with a rectangle's gaps
  uint64_t bytes = 0;
  Allocation* allocation = nullptr;  // valid while the State's lock is held
};

Extent in_buffer(const State& state, cl_mem buffer, size_t offset, size_t size) {
  const View view = lookup(state.views, buffer);
  return view.allocation ? Extent{view.address() + offset, size, size, view.allocation.get()}
                         : Extent{};
}

// The first component of `origin` and `region` counts elements of `element` bytes.
Extent in_rectangle(const State& state, cl_mem object, const size_t* origin, const size_t* region,
                    size_t row, size_t slice, size_t element = 1) {
  const size_t width = region[0] * element;
  if (row == 0) row = width;
  if (slice == 0) slice = region[1] * row;
  Extent extent =
      in_buffer(state, object, origin[2] * slice + origin[1] * row + origin[0] * element,
                (region[2] - 1) * slice + (region[1] - 1) * row + width);
  extent.bytes = width * region[1] * region[2];
  if (extent.bytes == 0) extent.span = 0;
  return extent;
}

Extent in_image(const State& state, cl_mem object, const size_t* origin, const size_t* region) {
  const View view = lookup(state.views, object);
  if (!view.allocation || !view.allocation->image) return {};
  const trace::Image& image = *view.allocation->image;
  const size_t row = image.extent[0] * image.pixel_bytes;
  return in_rectangle(state, object, origin, region, row, row * image.extent[1], image.pixel_bytes);
}

Extent in_svm(const State& state, const void* pointer, size_t size) {
  const std::optional<View> view = state.find_svm(pointer);
  return view ? Extent{view->address(), size, size, view->allocation.get()} : Extent{};
}

struct Transfer {
  Kind kind = Kind::copy;
  Extent target;
  Extent source;
  const void* content = nullptr;  // of a write or a read, if the host's bytes are final
  std::optional<Use> use;         // of the target
};

Transfer read_of(Extent extent, const void* content = nullptr) {
  return {.kind = Kind::read, .target = extent, .content = content, .use = Use::host_read};
}
Transfer write_of(Extent extent, const void* content = nullptr) {
  return {.kind = Kind::write, .target = extent, .content = content, .use = Use::host_write};
}
Transfer copy_of(Extent from, Extent to) {
  return {.target = to, .source = from, .use = Use::device};
}
Transfer fill_of(Extent extent) {
  return {.kind = Kind::fill, .target = extent, .use = Use::device};
}

Transfer map_of(State& state, cl_mem object, const void* pointer, cl_map_flags flags,
                Extent extent) {
  const bool writes = (flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION)) != 0;
  state.mappings.insert(
      {{object, pointer}, {Use::host_write, extent.address, writes ? extent.span : 0}});
  if (writes && extent.allocation != nullptr) ++extent.allocation->changes;
  Transfer transfer{.kind = Kind::map, .target = extent};
  if ((flags & CL_MAP_WRITE_INVALIDATE_REGION) == 0) transfer.use = Use::host_read;
  return transfer;
}

cl_int unmapped(cl_int error, cl_mem object, const void* pointer) {
  if (error != CL_SUCCESS) return error;
  try_or_stop([&] {
    const LockedState state;
    const auto mapping = state->mappings.extract({object, pointer});
    Session* session = state->session();
    if (session != nullptr && !mapping.empty()) session->note_use(mapping.mapped());
  });
  return error;
}

void note(Session& session, cl_command_queue queue, double start, OwnedEvent event,
          const std::function<Transfer(State&)>& describe) {
  Transfer transfer;
  Measurement measurement;
  {
    const LockedState state;
    transfer = describe(*state);
    const auto& [kind, target, source, content, use] = transfer;
    if (target.address == 0) return;
    if (kind != Kind::read && kind != Kind::map) ++target.allocation->changes;
    session.note_use({Use::device, source.address, source.span});
    if (use) session.note_use({*use, target.address, target.span});
    measurement = session.count({.kind = kind,
                                 .start = start,
                                 .address = target.address,
                                 .size = target.bytes,
                                 .source = source.address,
                                 .span = target.span != target.bytes ? target.span : 0});
  }
  if (measurement.entry && transfer.content != nullptr) {
    measurement.entry->content =
        base::hash_of({static_cast<const char*>(transfer.content), transfer.target.bytes});
  }
  // Releases the event now, so that we hold nothing of the app's after a blocking call.
  if (event && status_of(event.get()) == CL_COMPLETE) {
    measurement.seconds = seconds_of(event.get());
    event.reset();
  }
  session.writer().submit(std::move(measurement), std::move(event), queue);
}

// `enqueue(cl_event*)` calls the driver. `describe(State&)` runs only if it succeeds, and so may
// trust the app's pointers.
template <class Enqueue, class Describe>
cl_int timed_transfer(cl_command_queue queue, cl_event* event, const Enqueue& enqueue,
                      const Describe& describe) {
  Session* session = nullptr;
  bool timed = false;
  {
    const LockedState state;
    session = state->session();
    timed = session != nullptr && session->should_time_transfer();
  }
  if (session == nullptr) return enqueue(event);
  const double start = session->now();
  cl_event own = nullptr;
  const cl_int error = enqueue(event == nullptr && timed ? &own : event);
  if (error != CL_SUCCESS) return error;
  OwnedEvent measured = timed && event != nullptr ? retain(*event) : OwnedEvent(own);
  try_or_stop([&] { note(*session, queue, start, std::move(measured), std::cref(describe)); });
  return error;
}

// Calls `function(queue, arguments..., event)`.
template <class Describe, class Function, class... Arguments>
cl_int transfer(const Describe& describe, cl_event* event, Function function,
                cl_command_queue queue, Arguments... arguments) {
  const auto enqueue = [&](cl_event* result) { return function(queue, arguments..., result); };
  return timed_transfer(queue, event, enqueue, describe);
}

// Calls `function(queue, object, blocking, flags, arguments..., event, error)`, which maps the
// extent that `locate(State&)` gives.
template <class Locate, class Function, class... Arguments>
void* map(const Locate& locate, cl_event* event, cl_int* error, Function function,
          cl_command_queue queue, cl_mem object, cl_bool blocking, cl_map_flags flags,
          Arguments... arguments) {
  void* host = nullptr;
  const auto enqueue = [&](cl_event* result) {
    cl_int status = CL_SUCCESS;
    host = function(queue, object, blocking, flags, arguments..., result, &status);
    return status;
  };
  const cl_int status = timed_transfer(queue, event, enqueue, [&](State& state) {
    return map_of(state, object, host, flags, locate(state));
  });
  if (error != nullptr) *error = status;
  return host;
}

}  // namespace

cl_int hooks::clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                  size_t offset, size_t size, void* host, cl_uint waits,
                                  const cl_event* list, cl_event* event) {
  const auto describe = [&](State& state) {
    return read_of(in_buffer(state, buffer, offset, size), blocking ? host : nullptr);
  };
  return transfer(describe, event, driver.clEnqueueReadBuffer, queue, buffer, blocking, offset,
                  size, host, waits, list);
}

cl_int hooks::clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                   size_t offset, size_t size, const void* host, cl_uint waits,
                                   const cl_event* list, cl_event* event) {
  const auto describe = [&](State& state) {
    if (const View view = lookup(state.views, buffer); view.allocation)
      view.allocation->note_host_write(view.origin + offset, host, size);
    return write_of(in_buffer(state, buffer, offset, size), blocking ? host : nullptr);
  };
  return transfer(describe, event, driver.clEnqueueWriteBuffer, queue, buffer, blocking, offset,
                  size, host, waits, list);
}

cl_int hooks::clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to,
                                  size_t from_offset, size_t to_offset, size_t size, cl_uint waits,
                                  const cl_event* list, cl_event* event) {
  const auto describe = [&](State& state) {
    return copy_of(in_buffer(state, from, from_offset, size),
                   in_buffer(state, to, to_offset, size));
  };
  return transfer(describe, event, driver.clEnqueueCopyBuffer, queue, from, to, from_offset,
                  to_offset, size, waits, list);
}

cl_int hooks::clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void* pattern,
                                  size_t pattern_size, size_t offset, size_t size, cl_uint waits,
                                  const cl_event* list, cl_event* event) {
  const auto describe = [&](State& state) {
    return fill_of(in_buffer(state, buffer, offset, size));
  };
  return transfer(describe, event, driver.clEnqueueFillBuffer, queue, buffer, pattern, pattern_size,
                  offset, size, waits, list);
}

cl_int hooks::clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                      const size_t* origin, const size_t* host_origin,
                                      const size_t* region, size_t row, size_t slice,
                                      size_t host_row, size_t host_slice, void* host, cl_uint waits,
                                      const cl_event* list, cl_event* event) {
  const auto describe = [&](State& state) {
    return read_of(in_rectangle(state, buffer, origin, region, row, slice));
  };
  return transfer(describe, event, driver.clEnqueueReadBufferRect, queue, buffer, blocking, origin,
                  host_origin, region, row, slice, host_row, host_slice, host, waits, list);
}

cl_int hooks::clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                       const size_t* origin, const size_t* host_origin,
                                       const size_t* region, size_t row, size_t slice,
                                       size_t host_row, size_t host_slice, const void* host,
                                       cl_uint waits, const cl_event* list, cl_event* event) {
  const auto describe = [&](State& state) {
    return write_of(in_rectangle(state, buffer, origin, region, row, slice));
  };
  return transfer(describe, event, driver.clEnqueueWriteBufferRect, queue, buffer, blocking, origin,
                  host_origin, region, row, slice, host_row, host_slice, host, waits, list);
}

cl_int hooks::clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem from, cl_mem to,
                                      const size_t* from_origin, const size_t* to_origin,
                                      const size_t* region, size_t from_row, size_t from_slice,
                                      size_t to_row, size_t to_slice, cl_uint waits,
                                      const cl_event* list, cl_event* event) {
  const auto describe = [&](State& state) {
    return copy_of(in_rectangle(state, from, from_origin, region, from_row, from_slice),
                   in_rectangle(state, to, to_origin, region, to_row, to_slice));
  };
  return transfer(describe, event, driver.clEnqueueCopyBufferRect, queue, from, to, from_origin,
                  to_origin, region, from_row, from_slice, to_row, to_slice, waits, list);
}

cl_int hooks::clEnqueueReadImage(cl_command_queue queue, cl_mem image, cl_bool blocking,
                                 const size_t* origin, const size_t* region, size_t row,
                                 size_t slice, void* host, cl_uint waits, const cl_event* list,
                                 cl_event* event) {
  const auto describe = [&](State& state) {
    return read_of(in_image(state, image, origin, region));
  };
  return transfer(describe, event, driver.clEnqueueReadImage, queue, image, blocking, origin,
                  region, row, slice, host, waits, list);
}

cl_int hooks::clEnqueueWriteImage(cl_command_queue queue, cl_mem image, cl_bool blocking,
                                  const size_t* origin, const size_t* region, size_t row,
                                  size_t slice, const void* host, cl_uint waits,
                                  const cl_event* list, cl_event* event) {
  const auto describe = [&](State& state) {
    return write_of(in_image(state, image, origin, region));
  };
  return transfer(describe, event, driver.clEnqueueWriteImage, queue, image, blocking, origin,
                  region, row, slice, host, waits, list);
}

cl_int hooks::clEnqueueCopyImage(cl_command_queue queue, cl_mem from, cl_mem to,
                                 const size_t* from_origin, const size_t* to_origin,
                                 const size_t* region, cl_uint waits, const cl_event* list,
                                 cl_event* event) {
  const auto describe = [&](State& state) {
    return copy_of(in_image(state, from, from_origin, region),
                   in_image(state, to, to_origin, region));
  };
  return transfer(describe, event, driver.clEnqueueCopyImage, queue, from, to, from_origin,
                  to_origin, region, waits, list);
}

cl_int hooks::clEnqueueFillImage(cl_command_queue queue, cl_mem image, const void* colour,
                                 const size_t* origin, const size_t* region, cl_uint waits,
                                 const cl_event* list, cl_event* event) {
  const auto describe = [&](State& state) {
    return fill_of(in_image(state, image, origin, region));
  };
  return transfer(describe, event, driver.clEnqueueFillImage, queue, image, colour, origin, region,
                  waits, list);
}

cl_int hooks::clEnqueueCopyImageToBuffer(cl_command_queue queue, cl_mem image, cl_mem buffer,
                                         const size_t* origin, const size_t* region, size_t offset,
                                         cl_uint waits, const cl_event* list, cl_event* event) {
  const auto describe = [&](State& state) {
    const Extent from = in_image(state, image, origin, region);
    return copy_of(from, in_buffer(state, buffer, offset, from.bytes));
  };
  return transfer(describe, event, driver.clEnqueueCopyImageToBuffer, queue, image, buffer, origin,
                  region, offset, waits, list);
}

cl_int hooks::clEnqueueCopyBufferToImage(cl_command_queue queue, cl_mem buffer, cl_mem image,
                                         size_t offset, const size_t* origin, const size_t* region,
                                         cl_uint waits, const cl_event* list, cl_event* event) {
  const auto describe = [&](State& state) {
    const Extent to = in_image(state, image, origin, region);
    return copy_of(in_buffer(state, buffer, offset, to.bytes), to);
  };
  return transfer(describe, event, driver.clEnqueueCopyBufferToImage, queue, buffer, image, offset,
                  origin, region, waits, list);
}

void* hooks::clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                cl_map_flags flags, size_t offset, size_t size, cl_uint waits,
                                const cl_event* list, cl_event* event, cl_int* error) {
  const auto locate = [&](State& state) { return in_buffer(state, buffer, offset, size); };
  return map(locate, event, error, driver.clEnqueueMapBuffer, queue, buffer, blocking, flags,
             offset, size, waits, list);
}

void* hooks::clEnqueueMapImage(cl_command_queue queue, cl_mem image, cl_bool blocking,
                               cl_map_flags flags, const size_t* origin, const size_t* region,
                               size_t* row, size_t* slice, cl_uint waits, const cl_event* list,
                               cl_event* event, cl_int* error) {
  const auto locate = [&](State& state) { return in_image(state, image, origin, region); };
  return map(locate, event, error, driver.clEnqueueMapImage, queue, image, blocking, flags, origin,
             region, row, slice, waits, list);
}

cl_int hooks::clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem object, void* host,
                                      cl_uint waits, const cl_event* list, cl_event* event) {
  return unmapped(driver.clEnqueueUnmapMemObject(queue, object, host, waits, list, event), object,
                  host);
}

cl_int hooks::clEnqueueSVMMemcpy(cl_command_queue queue, cl_bool blocking, void* to,
                                 const void* from, size_t size, cl_uint waits, const cl_event* list,
                                 cl_event* event) {
  const auto describe = [&](State& state) {
    const Extent source = in_svm(state, from, size);
    const Extent target = in_svm(state, to, size);
    if (source.address == 0) return write_of(target, blocking ? from : nullptr);
    return target.address == 0 ? read_of(source, blocking ? to : nullptr) : copy_of(source, target);
  };
  return transfer(describe, event, driver.clEnqueueSVMMemcpy, queue, blocking, to, from, size,
                  waits, list);
}

cl_int hooks::clEnqueueSVMMemFill(cl_command_queue queue, void* pointer, const void* pattern,
                                  size_t pattern_size, size_t size, cl_uint waits,
                                  const cl_event* list, cl_event* event) {
  const auto describe = [&](State& state) { return fill_of(in_svm(state, pointer, size)); };
  return transfer(describe, event, driver.clEnqueueSVMMemFill, queue, pointer, pattern,
                  pattern_size, size, waits, list);
}

cl_int hooks::clEnqueueSVMMap(cl_command_queue queue, cl_bool blocking, cl_map_flags flags,
                              void* pointer, size_t size, cl_uint waits, const cl_event* list,
                              cl_event* event) {
  const auto describe = [&](State& state) {
    return map_of(state, nullptr, pointer, flags, in_svm(state, pointer, size));
  };
  return transfer(describe, event, driver.clEnqueueSVMMap, queue, blocking, flags, pointer, size,
                  waits, list);
}

cl_int hooks::clEnqueueSVMUnmap(cl_command_queue queue, void* pointer, cl_uint waits,
                                const cl_event* list, cl_event* event) {
  return unmapped(driver.clEnqueueSVMUnmap(queue, pointer, waits, list, event), nullptr, pointer);
}

}  // namespace perfcast::interpose
