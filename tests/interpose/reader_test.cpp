// Opens the stored recording of format 1, whole and damaged.
// It holds `recorded_app repeat 5`: five times, add 1 to each of the numbers 0 to 63.
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <cstring>
#include <numeric>

#include "base/error.h"
#include "base/hash.h"
#include "trace/recording/blobs.h"
#include "trace/recording/log_lines.h"
#include "trace/recording/totals.h"

namespace perfcast::trace {
namespace {

namespace fs = std::filesystem;
using namespace testing;

std::string numbers_from(int first) {
  std::array<int, 64> numbers{};
  std::iota(numbers.begin(), numbers.end(), first);
  return {reinterpret_cast<const char*>(numbers.data()), sizeof(numbers)};
}

auto fails_with(const char* text) { return ThrowsMessage<base::Error>(HasSubstr(text)); }

class Reader : public Test {
 protected:
  Reader() {
    fs::copy(SOURCE_DIR "/tests/fixtures/recording-v1", path, fs::copy_options::recursive);
  }

  Recording open() const { return open_recording(path); }
  base::Path blob_file(std::string_view bytes) const {
    return path / "blobs" / (base::hash_of(bytes) + ".zst");
  }
  std::string content(const BlobId& id, uint64_t size) const {
    std::string all;
    stream_blob(path, id, size, [&](std::string_view piece) { all += piece; });
    return all;
  }
  // Opens the fixture with one more line in its log.
  Recording open_with(const std::string& line) const {
    const std::string before = base::read_file(log);
    base::write_file(log, before + line);
    Recording recording = open();
    base::write_file(log, before);
    return recording;
  }

  const base::TemporaryDirectory folder;
  const base::Path path = folder.path() / "rec";
  const base::Path log = path / "processes/0.jsonl";
};

TEST_F(Reader, OpensFormat1) {
  const Recording recording = open();
  EXPECT_THAT(recording.problems, IsEmpty());
  ASSERT_EQ(recording.launches.size(), 2);
  for (int i = 0; i < 2; ++i) {
    const Memory& memory = recording.launches[i].memories.at(0);
    EXPECT_EQ(content(memory.before, memory.size), numbers_from(i));
    EXPECT_EQ(content(memory.after, memory.size), numbers_from(i + 1));
  }
  EXPECT_THAT(recording.launch_totals,
              ElementsAre(FieldsAre("add", Range{1, {64, 1, 1}, {64, 1, 1}}, 5, 5, Gt(0))));
  EXPECT_EQ(recording.events.size(), 5 + 4);
  EXPECT_THAT(read_text_blob(path, recording.programs.at(0).units.at(0).source),
              HasSubstr("kernel void add("));
}

TEST_F(Reader, RefusesWhatIsNoRecordingOrANewerOne) {
  EXPECT_THAT([&] { open_recording(path / "absent"); }, fails_with("No such file"));
  EXPECT_THAT([&] { open_recording(folder.path()); }, fails_with("not a recording"));
  base::write_file(path / "format", "perfcast recording 2\n");
  EXPECT_THAT([&] { open(); }, fails_with("newer perfcast"));
  EXPECT_THAT([&] { create_recording(path); }, fails_with("newer perfcast"));
}

TEST_F(Reader, ReportsEveryTruncationAndKeepsWhatCameBefore) {
  const std::string whole = base::read_file(log);
  const size_t first_complete = whole.find('\n', whole.find(R"("line":"outcome")")) + 1;
  for (size_t size = 0; size < whole.size(); ++size) {
    if (size % 97 != 0 && whole[size - 1] != '\n') continue;
    base::write_file(log, whole.substr(0, size));
    const Recording recording = open();
    EXPECT_THAT(recording.problems, ElementsAre(HasSubstr("cut short"))) << size;
    EXPECT_EQ(!recording.launches.empty() && recording.launches[0].not_checkable.empty(),
              size >= first_complete);
    EXPECT_EQ(recording.launch_totals.at(0).launches, 5);
  }
}

TEST_F(Reader, NoticesOneChangedDigit) {
  std::string text = base::read_file(log);
  text[text.find(R"("global":[64)") + 10] = '3';
  base::write_file(log, text);
  const Recording recording = open();
  EXPECT_THAT(recording.problems, Contains(HasSubstr("checksum")));
  EXPECT_THAT(recording.launches, ElementsAre(Field(&Launch::not_checkable, "")));
}

TEST_F(Reader, KeepsLaunchesWhenTheTotalsAreDamaged) {
  fs::resize_file(path / "processes/0.totals", sizeof(TotalsHeader) + 20);
  const Recording recording = open();
  EXPECT_THAT(recording.problems, ElementsAre(HasSubstr("0.totals is damaged")));
  EXPECT_EQ(recording.launches.size(), 2);
}

TEST_F(Reader, LosesOnlyTheLaunchesThatNeedAMissingContent) {
  fs::remove(blob_file(numbers_from(0)));
  fs::resize_file(blob_file(numbers_from(2)), 3);
  const Recording recording = open();
  EXPECT_THAT(recording.launches.at(0).not_replayable, HasSubstr("damaged"));
  EXPECT_EQ(recording.launches.at(1).not_replayable, "");
  EXPECT_THAT(recording.launches.at(1).not_checkable, HasSubstr("damaged"));
  EXPECT_EQ(recording.problems.size(), 2);
}

TEST_F(Reader, LeavesOutLaunchesThatDisagreeWithThemselves) {
  const Launch sound = open().launches.at(0);
  EXPECT_EQ(open_with(encode_line(LaunchLine{9, sound})).launches.size(), 3);
  const std::vector<void (*)(Launch&)> damages{
      [](Launch& it) { it.program = 1; },
      [](Launch& it) { it.range.dimensions = 4; },
      [](Launch& it) { it.range.local = {64, 0, 1}; },
      [](Launch& it) { it.range = {3, {1ULL << 32, 1ULL << 32, 2}}; },
      [](Launch& it) { it.arguments[0].memory = 1; },
      [](Launch& it) { it.arguments[0].offset = 4; },
      [](Launch& it) { it.arguments[0].pointer_offset = 257; },
      [](Launch& it) { it.arguments[0].kind = Argument::Kind::image; },
      [](Launch& it) { it.memories[0].address = UINT64_MAX - 8; },
      [](Launch& it) { it.memories.push_back(it.memories[0]); },
      [](Launch& it) {
        // A 2-D RGBA float image, whose pixels have 16 bytes and not 4.
        it.arguments.clear();
        it.memories[0].image = Image{0x10F1, 0x10B5, 0x10DE, 4, {8, 8, 1}};
      }};
  for (size_t i = 0; i < damages.size(); ++i) {
    Launch launch = sound;
    damages[i](launch);
    const Recording recording = open_with(encode_line(LaunchLine{9, launch}));
    EXPECT_EQ(recording.launches.size(), 2) << i;
    EXPECT_THAT(recording.problems, ElementsAre(HasSubstr("0.jsonl:"))) << i;
  }
}

TEST_F(Reader, BelievesNoSize) {
  Launch launch = open().launches.at(0);
  launch.memories[0].size = 1ULL << 40;
  EXPECT_THAT(open_with(encode_line(LaunchLine{9, launch})).launches,
              Contains(AllOf(Field(&Launch::not_replayable, HasSubstr("size")),
                             Field(&Launch::memories, IsEmpty()))));
  for (const std::string size : {"-1", "1e30", "\"1\"", "null"}) {
    EXPECT_THAT(open_with(R"({"line":"event","size":)" + size + "}\n").problems,
                ElementsAre(HasSubstr("'size'")));
  }
}

TEST_F(Reader, SkipsLinesOfLaterVersions) {
  EXPECT_THAT(open_with("{\"line\":\"novelty\"}\n").problems, IsEmpty());
}

TEST_F(Reader, FollowsNoPathOutOfTheRecording) {
  EXPECT_THAT([&] { read_text_blob(path, "../../../../../../../../../etc/x"); },
              fails_with("not a hash"));
  Program program = open().programs.at(0);
  program.units[0].directory = "/a/b";
  program.units[0].headers = {{"../../../x.h", program.units[0].source}};
  EXPECT_EQ(open_with(encode_line(ProgramLine{1, program})).programs.at(1).units[0].headers[0].path,
            "/x.h");

  const base::Path blob = blob_file(numbers_from(0));
  fs::rename(blob, folder.path() / "outside");
  fs::create_symlink(folder.path() / "outside", blob);
  EXPECT_THAT(open().launches.at(0).not_replayable, HasSubstr("link"));
  fs::remove(blob);
  ASSERT_EQ(::mkfifo(blob.c_str(), 0600), 0);
  EXPECT_THAT(open().launches.at(0).not_replayable, HasSubstr("not a regular file"));
  fs::rename(path / "blobs", folder.path() / "blobs");
  fs::create_symlink(folder.path() / "blobs", path / "blobs");
  EXPECT_THAT(open().launches.at(1).not_replayable, HasSubstr("link"));
}

TEST_F(Reader, StreamsLargeContentsAndChecksThem) {
  std::string bytes(1'000'003, 0);
  base::Random random(1);
  for (size_t i = 0; i < bytes.size(); i += 3) bytes[i] = static_cast<char>(random.next());
  const BlobId id = store_blob(path, bytes);
  size_t done = 0;
  stream_blob(path, id, bytes.size(), [&](std::string_view piece) {
    EXPECT_EQ(done % 1024, 0);
    EXPECT_TRUE(piece == std::string_view(bytes).substr(done, piece.size()));
    done += piece.size();
  });
  EXPECT_EQ(done, bytes.size());
  EXPECT_EQ(read_text_blob(path, store_blob(path, "")), "");

  EXPECT_THAT([&] { content(id, bytes.size() - 1); }, fails_with("size"));
  fs::resize_file(blob_file(bytes), fs::file_size(blob_file(bytes)) / 2);
  EXPECT_THAT([&] { content(id, bytes.size()); }, fails_with("cut short"));
  fs::rename(blob_file(numbers_from(1)), blob_file(numbers_from(0)));
  EXPECT_THAT([&] { content(base::hash_of(numbers_from(0)), 256); }, fails_with("hash"));
}

TEST_F(Reader, ReadsTotalsThatSpanSeveralChunks) {
  TotalsWriter writer(path);
  ASSERT_EQ(writer.process(), 1);
  for (uint64_t i = 0; i < 2000; ++i)
    writer.add(std::string(i % 50 + 1, 'k'), {1, {i, 1, 1}}).count = i;
  const Totals totals = read_totals(path, 1);
  ASSERT_EQ(totals.launches.size(), 2000);
  for (uint64_t i = 0; i < 2000; ++i) {
    EXPECT_THAT(totals.launches[i],
                FieldsAre(std::string(i % 50 + 1, 'k'), Range{1, {i, 1, 1}}, i, 0, 0));
  }
}

}  // namespace
}  // namespace perfcast::trace
