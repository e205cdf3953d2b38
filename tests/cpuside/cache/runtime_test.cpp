// Runs the scenes of app.c, and reads their recordings.
#include <gmock/gmock.h>

#include <algorithm>
#include <csignal>

#include "base/hash.h"
#include "base/process.h"
#include "base/text.h"
#include "tests/cpuside/cache/host_reading.h"
#include "trace/recording/recording.h"

namespace perfcast::cache {
namespace {

namespace fs = std::filesystem;
using namespace ::testing;
using Words = std::vector<std::string>;
using Variables = std::map<std::string, std::string>;
using Counts = std::map<uint32_t, uint64_t>;
using Shape = std::vector<std::map<uint32_t, size_t>>;

// The lines of sites.h.
enum Line : uint8_t { load_a = 1, load_b, store_c, update_c, copy_to, copy_from, allocate };

const std::string app = BUILD_DIR "/tests/host-app";
const std::string archive = BUILD_DIR "/lib/libperfcast-cache.a";

// Each phase's threads, with the number of their accesses and barriers.
Shape shape_of(const Reading& reading) {
  Shape shape;
  for (const Phase& phase : reading.phases) {
    shape.emplace_back();
    for (const auto& [thread, accesses] : phase) shape.back()[thread] = accesses.size();
  }
  return shape;
}

class Runtime : public Test {
 protected:
  base::Output run(Words words, Variables variables = {}) {
    fs::remove_all(recording);
    words.insert(words.begin(), program);
    variables.try_emplace("PERFCAST_OUTPUT", recording);
    variables.try_emplace("OMP_WAIT_POLICY", "passive");
    return base::run_and_capture({words, variables});
  }

  Reading read(bool unroll = true) const {
    return Reading(*open_host_traces(recording).at(0), unroll);
  }

  Reading record(const Words& words, const Variables& variables = {}, bool unroll = true) {
    const base::Output output = run(words, variables);
    EXPECT_TRUE(output.status.ok()) << output.status.describe();
    EXPECT_EQ(output.err, "");
    return read(unroll);
  }

  // With the archive, and with gcc's OpenMP.
  void build_with_gcc(const Words& more, const std::string& library = archive) {
    program = folder.path() / "app";
    Words words{
        "gcc",      "-O1", "-fopenmp", "-I",
        SOURCE_DIR, "-o",  program,    std::string(SOURCE_DIR) + "/tests/cpuside/cache/app.c"};
    words.insert(words.end(), more.begin(), more.end());
    words.push_back(library);
    const base::Output output = base::run_and_capture({words});
    ASSERT_TRUE(output.status.ok()) << output.err;
  }

  double bytes_per_access(const Reading& reading) const {
    return 1.0 * fs::file_size(recording / "host/0.trace") / reading.accesses;
  }

  void expect_regions() {
    const Reading reading = record({"regions", "2000"});
    Shape expected;
    for (int i = 0; i < 2000; ++i)
      expected.insert(expected.end(), {{{0, 1}}, {{0, 13}, {1, 13}, {2, 13}}});
    ASSERT_EQ(shape_of(reading), expected);
    const Phase& last = reading.phases.back();
    for (const uint32_t thread : {1, 2}) {
      EXPECT_EQ(last.at(thread)[0].address - last.at(0)[0].address, 80 * thread);
    }
    EXPECT_LT(bytes_per_access(reading), 0.1);
    EXPECT_THAT(reading.process.notes, IsEmpty());
  }

  void expect_equal_runs() {
    const Reading first = record({"everywhere", "x"});
    EXPECT_THAT(first.process.notes, IsEmpty());
    EXPECT_EQ(first.accesses, 5 * 161 + 1001 + 4);
    for (size_t i = 1; i < 8; ++i) {
      const Reading again = record({"everywhere", "x"}, {{"PADDING", std::string(i * 357, 'x')}});
      ASSERT_TRUE(again.phases == first.phases) << "run " << i;
    }
  }

  base::TemporaryDirectory folder;
  base::Path recording = folder.path() / "new folder/app.rec";
  std::string program = app;
};

// Loops, nests, noise and barriers, with lengths around those of a buffer and the longest period.
std::vector<TracedAccess> random_accesses(uint64_t seed) {
  base::Random random(seed);
  const auto length = [&] { return 1 + random.below(1 << random.below(11)); };
  const auto any = [&](uint32_t sizes) {
    return TracedAccess{(1 << 29) + random.below(1 << random.below(27)), 1 + random.below(6),
                        1 + random.below(sizes)};
  };
  std::vector<TracedAccess> all{{0, 1, 1}};
  while (all.size() < 60000) {
    const uint32_t sizes = seed % 2 == 0 ? 2 : 4095;
    const uint32_t choice = random.below(8);
    if (choice == 0) all.push_back({});
    for (uint32_t i = choice == 1 ? 8 * length() : 0; i > 0; --i) all.push_back(any(sizes));
    if (choice < 2) continue;
    std::vector<std::pair<TracedAccess, int64_t>> body(choice == 2 ? length()
                                                                   : 1 + random.below(5));
    for (auto& [first, stride] : body) {
      first = any(sizes);
      stride = static_cast<int64_t>(random.below(129)) - 64;
    }
    const size_t inner = std::min<size_t>(length() * body.size(), 5000) + random.below(2);
    for (size_t outer = choice > 5 ? std::min<size_t>(length(), 9000 / inner) : 1; outer > 0;
         --outer) {
      for (size_t i = 0; i < inner; ++i) {
        const auto& [first, stride] = body[i % body.size()];
        all.push_back(first);
        all.back().address += stride * (i / body.size()) + 1000 * outer;
      }
    }
  }
  // More references than a thread may have at once.
  for (uint32_t i = 0; seed == 1 && i < 6 * 4095; ++i) all.push_back({i, 1 + i % 6, 1 + i / 6});
  return all;
}

TEST_F(Runtime, AnyStreamReadsBackAsItWas) {
  for (uint64_t seed = 1; seed <= 40; ++seed) {
    const std::vector<TracedAccess> expected = random_accesses(seed);
    std::vector<uint64_t> words;
    for (const TracedAccess& access : expected) {
      words.push_back(access.address);
      words.push_back((access.line == 0 ? 4095 : access.line - 1) << 12 | access.size);
    }
    const base::Path list = folder.path() / std::to_string(seed);
    base::write_file(list, {reinterpret_cast<char*>(words.data()), words.size() * sizeof words[0]});
    std::vector<TracedAccess> read = record({"play", list}).phases.at(0).at(0);
    const uint64_t base = read.at(0).address;
    EXPECT_EQ(base % 4096, 0);
    for (TracedAccess& access : read) access.address -= access.line != 0 ? base : 0;
    ASSERT_TRUE(read == expected) << "seed " << seed;
  }
}

TEST_F(Runtime, RegularLoopsTakeUnderATenthOfAByteForAnAccess) {
  const std::pair<Words, uint64_t> cases[] = {{{"multiply", "40"}, 40 * 40 * 81},
                                              {{"multiply", "300"}, 300 * 300 * 601},
                                              {{"triangle", "200"}, 200 * 199 * 198 / 3},
                                              {{"filter", "2"}, 998000 * 5},
                                              {{"filter", "9"}, 998000 * 19}};
  for (const auto& [words, accesses] : cases) {
    const Reading reading = record(words, {}, false);
    EXPECT_EQ(reading.accesses, accesses);
    EXPECT_LT(bytes_per_access(reading), 0.1) << words[0] << ' ' << words[1];
    EXPECT_THAT(reading.process.problems, IsEmpty());
  }
}

TEST_F(Runtime, AShortInnerLoopBecomesPartOfALongerPeriod) {
  for (const size_t taps : {3, 9, 30}) {
    Reading reading = record({"filter", std::to_string(taps)}, {}, false);
    EXPECT_GT(reading.by_period[2 * taps + 1], 0.95 * reading.accesses) << taps;
  }
}

TEST_F(Runtime, MemoryDoesNotGrowWithTheTrace) {
  const uint64_t little = run({"scatter", "200000"}).status.peak_bytes;
  EXPECT_LT(run({"scatter", "10000000"}).status.peak_bytes, little + (2 << 20));
  EXPECT_GT(fs::file_size(recording / "host/0.trace"), 20'000'000);
}

TEST_F(Runtime, RangesArePiecesWithExactEdges) {
  const std::vector<TracedAccess> all = record({"ranges"}).phases.at(0).at(0);
  const uint64_t base = all.at(0).address - 5;
  EXPECT_EQ(base % 4096, 0);
  std::map<uint32_t, std::pair<uint64_t, uint64_t>> covered;
  for (const TracedAccess& access : all) {
    const uint64_t offset = access.address - base;
    uint64_t& end = covered.try_emplace(access.line, offset, offset).first->second.second;
    EXPECT_EQ(offset, end);
    end += access.size;
    EXPECT_LE(access.size + (access.line == copy_from ? 0 : offset % 32), 32);
  }
  EXPECT_EQ(covered, decltype(covered)({{store_c, {5, 10005}},
                                        {copy_to, {20001, 20101}},
                                        {copy_from, {7, 107}},
                                        {load_a, {0, 5000}}}));
}

TEST_F(Runtime, ArraysFromOneSiteAreDistinctObjects) {
  const Reading reading = record({"multiply", "150"}, {}, false);
  const auto is = [](const char* name) {
    return FieldsAre(HostObject::Kind::heap, name, "t.c", allocate, 150 * 150 * 8);
  };
  EXPECT_THAT(reading.process.objects, ElementsAre(is("a"), is("b"), is("c")));
}

TEST_F(Runtime, SmallBlocksKeepTheirSiteWhenMemoryIsReused) {
  const Reading reading = record({"small_blocks", "20000"}, {}, false);
  EXPECT_EQ(reading.by_line, (Counts{{load_a, 10000}, {store_c, 30000}}));
  EXPECT_THAT(reading.process.objects,
              UnorderedElementsAre(FieldsAre(HostObject::Kind::heap, "a", "", 0, 16),
                                   FieldsAre(HostObject::Kind::heap, "c", "t.c", allocate, 24)));
}

TEST_F(Runtime, AddressesRepeatFromRunToRun) { expect_equal_runs(); }

TEST_F(Runtime, ObjectsKnowTheirKindAndDoNotOverlap) {
  using Kind = HostObject::Kind;
  const Reading reading = record({"everywhere", "x"});
  std::set<Kind> kinds;
  for (const HostObject& object : reading.process.objects) kinds.insert(object.kind);
  EXPECT_THAT(kinds, ElementsAre(Kind::heap, Kind::global, Kind::stack));
  std::set<uint64_t> stored;
  for (const Phase& phase : reading.phases) {
    for (const auto& [thread, accesses] : phase) {
      for (const TracedAccess& access : accesses) {
        if (access.line == store_c) stored.insert(access.address);
      }
    }
  }
  // The five threads share only the global array.
  EXPECT_EQ(stored.size(), 5 * (161 - 16) + 16 + 1000);
  EXPECT_LT(*stored.rbegin(), uint64_t{1} << 40);
}

TEST_F(Runtime, ThreadsOfOneCreateLoopRunSideBySide) {
  const Reading reading = record({"threads"});
  EXPECT_EQ(shape_of(reading), (Shape{{{0, 7}},
                                      {{0, 3}, {1, 106}, {2, 206}, {3, 306}},
                                      {{0, 7}},
                                      {{0, 3}, {4, 106}, {5, 206}, {6, 306}},
                                      {{0, 9}}}));
  EXPECT_EQ(reading.phases.at(1).at(2).at(200), TracedAccess{});
  EXPECT_THAT(reading.process.notes, IsEmpty());
}

TEST_F(Runtime, EachParallelRegionIsAPhase) { expect_regions(); }

TEST_F(Runtime, TheArchiveLinksIntoPlainCWithGcc) {
  build_with_gcc({});
  expect_regions();
  expect_equal_runs();
  EXPECT_EQ(record({"nothing"}, {{"OUTSIDE_MAIN", "1"}}).accesses, 30);
}

TEST_F(Runtime, AStaticProgramIsTracedAsWell) {
  const std::string stem = BUILD_DIR "/lib/libperfcast-cache-static";
  for (const std::string kind : {"-static", "-static-pie"}) {
    build_with_gcc({kind, "@" + stem + ".flags"}, stem + ".a");
    expect_regions();
    expect_equal_runs();
    EXPECT_EQ(record({"threads"}).phases.size(), 5);
    EXPECT_EQ(record({"multiply", "150"}, {}, false).process.objects.at(0).line, allocate);
  }
}

TEST_F(Runtime, WorksBesideAddressSanitizer) {
  build_with_gcc({"-fsanitize=address"});
  const Reading reading = record({"multiply", "20"}, {{"ASAN_OPTIONS", "detect_leaks=0"}});
  EXPECT_EQ(reading.by_line, (Counts{{load_a, 8000}, {load_b, 8000}, {store_c, 400}}));
  EXPECT_EQ(record({"threads"}, {{"ASAN_OPTIONS", "detect_leaks=0"}}).phases.size(), 5);
}

TEST_F(Runtime, WorksBesideTheAppsOwnAllocator) {
  const base::Path allocator = folder.path() / "allocator.c";
  base::write_file(allocator, R"(
    static _Alignas(16) char pool[1 << 24];
    static unsigned long used;
    void* malloc(unsigned long n) { return pool + __sync_fetch_and_add(&used, (n + 16) & ~15UL); }
    void* calloc(unsigned long n, unsigned long size) { return malloc(n * size); }
    void* realloc(void* p, unsigned long n) { return p ? __builtin_memmove(malloc(n), p, n) : malloc(n); }
    void free(void* p) {})");
  build_with_gcc({"-fno-builtin", allocator});
  const Reading reading = record({"multiply", "20"});
  EXPECT_EQ(reading.accesses, 20 * 20 * 41);
  EXPECT_EQ(reading.process.objects.at(0).kind, HostObject::Kind::global);
}

TEST_F(Runtime, NarrowingKeepsWhatIsInsideAndIsInherited) {
  const Reading reading = record({"narrow"}, {{"NARROW", "1"}}, false);
  EXPECT_EQ(reading.by_line,
            (Counts{{store_c, 999 * 1000 / 2 + 1 + 30 + 100}, {load_a, 6 + 1 + 5}}));
  EXPECT_THAT(reading.process.notes, ElementsAre(HasSubstr("narrowed to the marked regions")));
  EXPECT_THAT(reading.process.problems, IsEmpty());
}

TEST_F(Runtime, NarrowingToNothingIsAProblem) {
  const Reading reading =
      record({"multiply", "20"},
             {{"NARROW", "1"},
              {"MORE_TABLE", R"("functions_wanted":["f","typo"],"functions_found":["f"],)"}});
  EXPECT_EQ(reading.accesses, 0);
  EXPECT_THAT(reading.process.problems,
              ElementsAre(HasSubstr("defines the function typo"), HasSubstr("never entered")));
}

TEST_F(Runtime, AForkedChildIsAProcessOfItsOwn) {
  EXPECT_EQ(record({"children"}).by_line, (Counts{{store_c, 111}}));
  const auto traces = open_host_traces(recording);
  ASSERT_EQ(traces.size(), 2);
  const Reading child(*traces[1]);
  EXPECT_EQ(child.by_line, (Counts{{load_a, 3000}}));
  EXPECT_THAT(child.process.problems, IsEmpty());
}

TEST_F(Runtime, WhatWasWrittenBeforeACrashOrExecIsReadable) {
  for (const std::string way : {"abort", "exec"}) {
    EXPECT_EQ(run({"crash", way}).status.signal, way == "abort" ? SIGABRT : 0);
    const Reading reading = read(false);
    EXPECT_THAT(reading.accesses, AllOf(Gt(900'000), Lt(1'000'000)));
    EXPECT_THAT(reading.process.problems, ElementsAre(HasSubstr("incomplete")));
  }
}

TEST_F(Runtime, AFullDiskIsSaidOnceAndHarmsNothing) {
  const base::Output output = run({"full_disk"});
  EXPECT_TRUE(output.status.ok());
  EXPECT_EQ(output.out, "errno kept\n");
  EXPECT_THAT(output.err,
              MatchesRegex("perfcast: cannot write [^\n]*0.trace: File too large[^\n]*\n"));
  const Reading reading = read(false);
  EXPECT_GT(reading.accesses, 0);
  EXPECT_THAT(reading.process.problems, ElementsAre(HasSubstr("incomplete")));
}

TEST_F(Runtime, AnotherProgramsFolderIsLeftAlone) {
  base::write_file(folder.path() / "format", "mine");
  const base::Output output = run({"multiply", "20"}, {{"PERFCAST_OUTPUT", folder.path()}});
  EXPECT_TRUE(output.status.ok());
  EXPECT_THAT(output.err, HasSubstr("/format: File exists"));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

TEST_F(Runtime, AccessesBeforeAndAfterMainCount) {
  const Reading reading = record({"nothing"}, {{"OUTSIDE_MAIN", "1"}});
  EXPECT_EQ(reading.by_line, (Counts{{store_c, 10}, {load_a, 20}}));
  EXPECT_THAT(reading.process.problems, IsEmpty());
}

TEST_F(Runtime, ALibraryMayBeClosedAndItsEqualSitesAreMerged) {
  const Reading reading = record({"library", BUILD_DIR "/tests/libhost-library.so"});
  EXPECT_EQ(reading.by_line, (Counts{{store_c, 201}}));
  EXPECT_EQ(reading.process.sites.size(), 7);
  EXPECT_EQ(reading.process.untraced.size(), 1);
  EXPECT_THAT(reading.process.notes, IsEmpty());
}

TEST_F(Runtime, APlainProgramMayOpenAndCloseARewrittenLibrary) {
  const std::string with_archive = folder.path() / "with_archive.so";
  const std::string source = SOURCE_DIR "/tests/cpuside/cache/library.c";
  base::run_and_capture(
      {{"gcc", "-shared", "-fPIC", "-I", SOURCE_DIR, "-o", with_archive, source, archive}});
  program = "/usr/bin/python3";
  const std::string script =
      "import _ctypes, ctypes, sys; library = ctypes.CDLL(sys.argv[1]); library.fill(); "
      "_ctypes.dlclose(library._handle)";
  for (const std::string& library : Words{BUILD_DIR "/tests/libhost-library.so", with_archive}) {
    const Reading reading = record({"-c", script, library});
    EXPECT_EQ(reading.by_line, (Counts{{store_c, 100}}));
    EXPECT_THAT(reading.process.problems, IsEmpty());
  }
}

TEST_F(Runtime, AThreadMayOutliveMain) {
  const Reading reading = record({"running"}, {}, false);
  EXPECT_THAT(reading.process.problems, IsEmpty());
  EXPECT_THAT(reading.process.notes, Contains(HasSubstr("still running")));
}

TEST_F(Runtime, SignalHandlersMayMakeAccesses) {
  const Reading reading = record({"signals"}, {}, false);
  EXPECT_GT(reading.by_line.at(store_c), 0);
  EXPECT_GT(reading.by_line.at(load_a), 0);
  EXPECT_THAT(reading.process.problems, ElementsAre(HasSubstr("signal handlers")));
}

TEST_F(Runtime, TheHeapIsAsWithoutRecordingAndNothingIsWrittenThen) {
  const base::Output plain = run({"heap"}, {{"PERFCAST_OUTPUT", ""}});
  EXPECT_TRUE(fs::is_empty(folder.path()));
  EXPECT_EQ(run({"heap"}).out, plain.out);
  EXPECT_EQ(run({"heap"}, {{"LD_PRELOAD", BUILD_DIR "/lib/libtrace.so"}}).out, plain.out);
}

TEST_F(Runtime, RanksAreInOrderInOneRecording) {
  for (const auto& [name, rank] : Variables{{"OMPI_COMM_WORLD_RANK", "3"},
                                            {"PMIX_RANK", "1"},
                                            {"PMI_RANK", "0"},
                                            {"SLURM_PROCID", "2"}}) {
    base::run_and_capture(
        {{app, "multiply", rank}, {{"PERFCAST_OUTPUT", recording}, {name, rank}}});
  }
  EXPECT_TRUE(is_only_a_recording(recording));
  EXPECT_THAT(open_recording(recording).problems, IsEmpty());
  const auto traces = open_host_traces(recording);
  ASSERT_EQ(traces.size(), 4);
  for (uint32_t rank = 0; rank < 4; ++rank) {
    EXPECT_EQ(traces[rank]->process().rank, rank);
    EXPECT_EQ(traces[rank]->process().command, fmt::format("{} multiply {}", app, rank));
  }
}

TEST_F(Runtime, SourcesAreCopiedUnlessTheyChanged) {
  HostUnit unit;
  for (const std::string name : {"a \"b\" \\ é.c", "changed.c"}) {
    base::write_file(folder.path() / name, "int " + name);
    unit.files.push_back({name, folder.path() / name, base::hash_of("int " + name)});
  }
  base::write_file(unit.files[1].path, "edited");
  const std::string json = to_json_text(unit);
  run({"nothing"}, {{"MORE_TABLE", json.substr(1, json.find("\"functions_found\"") - 1)}});
  fs::remove(unit.files[0].path);
  const HostProcess process = read().process;
  EXPECT_THAT(process.sources, ElementsAre(Pair(unit.files[0].name, "int " + unit.files[0].name)));
  EXPECT_THAT(process.notes, ElementsAre(HasSubstr("no copy of changed.c")));
}

TEST(RuntimeLibrary, ShowsOnlyTheListedNames) {
  const Words listed =
      base::split(base::read_file(SOURCE_DIR "/cpuside/cache/runtime/exports.txt"), '\n');
  const std::string shared = BUILD_DIR "/lib/libperfcast-cache.so";
  for (const auto& [flag, file] : Variables{{"-g", archive}, {"-D", shared}}) {
    const std::string names =
        base::run_and_capture({{"nm", "-j", "--defined-only", flag, file}}).out;
    EXPECT_THAT(names, HasSubstr("perfcast_refill\n"));
    for (const std::string& name : base::split(names, '\n')) {
      EXPECT_TRUE(name.starts_with("perfcast") || std::ranges::count(listed, name) > 0) << name;
    }
  }
}

}  // namespace
}  // namespace perfcast::cache
