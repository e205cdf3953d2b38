// A libFuzzer target for the recording reader; docs/development/testing.md has the commands.
//
// The input replaces one file of the stored recording. Its first bytes say which: a zstd frame
// replaces a buffer's content, and otherwise totals, the format line or, by default, the log.
#include <cstdlib>

#include "base/error.h"
#include "trace/recording/blobs.h"

namespace {

using namespace perfcast;

struct Fixture {
  base::TemporaryDirectory folder;
  base::Path blob;

  Fixture() {
    std::filesystem::copy(SOURCE_DIR "/tests/fixtures/recording-v1", folder.path(),
                          std::filesystem::copy_options::recursive);
    const trace::Recording recording = trace::open_recording(folder.path());
    blob = "blobs/" + recording.launches.at(0).memories.at(0).before + ".zst";
  }

  base::Path file_for(std::string_view input) const {
    if (input.starts_with("\x28\xB5\x2F\xFD")) return folder.path() / blob;
    if (input.starts_with("pfc")) return folder.path() / "processes/0.totals";
    return folder.path() / (input.starts_with("perf") ? "format" : "processes/0.jsonl");
  }
};

void expect(bool condition) {
  if (!condition) std::abort();
}

void read_content(const base::Path& recording, const trace::BlobId& id, uint64_t size) {
  uint64_t seen = 0;
  trace::stream_blob(recording, id, size, [&](std::string_view piece) { seen += piece.size(); });
  expect(seen == size);
}

// Uses the recording as replay does, trusting what the reader promises.
void use(const trace::Recording& recording) {
  using Kind = trace::Argument::Kind;
  for (const trace::Launch& launch : recording.launches) {
    expect(launch.program < recording.programs.size());
    for (const trace::Argument& argument : launch.arguments) {
      if (argument.kind != Kind::buffer && argument.kind != Kind::image) continue;
      expect(argument.memory < launch.memories.size());
      expect(argument.kind == Kind::image ||
             argument.offset + argument.size <= launch.memories[argument.memory].size);
    }
    for (const trace::Memory& memory : launch.memories) {
      read_content(recording.directory, memory.before, memory.size);
      if (launch.not_checkable.empty())
        read_content(recording.directory, memory.after, memory.size);
    }
  }
  for (const trace::Program& program : recording.programs) {
    for (const trace::TranslationUnit& unit : program.units) {
      trace::read_text_blob(recording.directory, unit.source);
      for (const trace::Header& header : unit.headers) {
        for (const base::Path& part : base::Path(header.path)) expect(part != "..");
      }
    }
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const Fixture fixture;
  std::string input(reinterpret_cast<const char*>(data), size);
  // Lines need no checksum, and with one nearly every mutation would end at it.
  const std::string_view key = "\n{\"check\"";
  for (size_t at = 0; (at = input.find(key, at)) != std::string::npos;) input[at + 3] = 'C';

  const base::Path file = fixture.file_for(input);
  // Moved aside and not overwritten, which on ext4 would wait for the disk.
  const base::Path aside = fixture.folder.path() / "original";
  std::filesystem::rename(file, aside);
  base::write_file(file, input);
  try {
    use(trace::open_recording(fixture.folder.path()));
  } catch (const base::Error& error) {
    expect(*error.what() != '\0');
  }
  std::filesystem::remove(file);
  std::filesystem::rename(aside, file);
  return 0;
}
