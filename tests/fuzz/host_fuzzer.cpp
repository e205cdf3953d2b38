// Feeds the readers of host traces. Any input must give a base::Error, or runs that keep the
// promises of trace/host/host.h. Checksums would stop nearly every mutation, so an input is used
// three times: as a text trace, as a stored one, and as the facts and items of one that is well
// framed.
#include <zstd.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "trace/host/format.h"
#include "trace/host/host.h"
#include "trace/recording/recording.h"

namespace perfcast::trace {
namespace {

namespace format = host_format;

void check_run(const HostProcess& process, const HostRun& run) {
  for (const HostStream& stream : run.streams) {
    const HostReference& ref = process.refs.at(stream.ref);
    const uint64_t last = stream.address + stream.stride * (run.iterations - 1);
    if (run.iterations == 0 || ref.size == 0 || ref.object >= process.objects.size() ||
        process.sites.at(ref.site).op == HostOp::allocation ||
        (std::max(stream.address, last) + ref.size - 1) >> 40 != 0) {
      std::abort();
    }
  }
}

template <class Open>
void store_and_read(const base::Path& file, std::string_view bytes, const Open& open) {
  // Removed and not overwritten, which on ext4 would wait for the disk.
  std::filesystem::remove(file);
  base::write_file(file, bytes);
  try {
    const std::unique_ptr<HostTrace> trace = open();
    for (std::vector<HostCursor*> cursors; !(cursors = trace->next_phase()).empty();) {
      for (HostCursor* cursor : cursors) {
        while (const std::optional<HostRun> run = cursor->next()) check_run(trace->process(), *run);
      }
    }
  } catch (const base::Error&) {
    return;  // a clear refusal is right
  }
}

template <class T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string chunk(format::Chunk kind, uint32_t number, std::string_view bytes) {
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  frame.resize(ZSTD_compress(frame.data(), frame.size(), bytes.data(), bytes.size(), 1));
  format::ChunkHeader header{kind, number, static_cast<uint32_t>(frame.size())};
  header.check = header.expected_check();
  return bytes_of(header) + frame;
}

// Pieces are split at "||". Each is a byte for a thread, or for more facts, and then the content.
std::string framed(std::string_view input) {
  using format::FactKind;
  std::string facts = bytes_of(format::Fact{.kind = FactKind::region, .region = {.extent = 9000}});
  for (uint64_t id = 0; id < 7; ++id) {
    const auto role = static_cast<format::Role>(id == 0 ? 0 : 1 + id % 3);
    facts += bytes_of(
        format::Fact{.kind = FactKind::thread, .thread = {id, role, id / 4, id, id % 2 + 1}});
  }
  static const std::string unit = chunk(format::Chunk::unit, 0,
                                        "0"
                                        R"({"sites":[{},{"op":"allocation"}]})");
  std::string file = std::string(format::first_line) + unit + chunk(format::Chunk::facts, 0, facts);
  while (!input.empty()) {
    const std::string_view piece = input.substr(0, input.find("||", 1));
    const uint32_t thread = piece[0] & 7;
    file +=
        chunk(thread == 7 ? format::Chunk::facts : format::Chunk::items, thread, piece.substr(1));
    input.remove_prefix(std::min(piece.size() + 2, input.size()));
  }
  return file;
}

}  // namespace
}  // namespace perfcast::trace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace perfcast::trace;
  static const perfcast::base::TemporaryDirectory folder;
  const perfcast::base::Path file = folder.path() / "host/0.trace";
  if (std::filesystem::create_directory(file.parent_path())) create_recording(folder.path());
  const auto open_stored = [] { return std::move(open_host_traces(folder.path()).at(0)); };
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  store_and_read(file, input, [&] { return open_text_trace(file); });
  store_and_read(file, input, open_stored);
  store_and_read(file, framed(input), open_stored);
  return 0;
}
