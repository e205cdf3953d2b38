// The cache engine alone: accesses a second by associativity and by how far the data overflows it.

#include <benchmark/benchmark.h>

#include "cachesim/cache.h"

namespace {

using namespace perfcast;

void random_reads(benchmark::State& state) {
  constexpr uint32_t lines = 1024;
  cachesim::Cache cache({.size = lines * 128,
                         .ways = static_cast<uint32_t>(state.range(0)),
                         .line = 128,
                         .sector = 32},
                        1);
  const auto footprint = static_cast<uint32_t>(lines * state.range(1) / 100);
  base::Random random(1);
  for ([[maybe_unused]] auto turn : state) {
    const uint64_t line = random.below(footprint);
    if (cache.try_read(line, 1) == nullptr) benchmark::DoNotOptimize(cache.read(line, 1));
  }
  state.SetItemsProcessed(state.iterations());
}

}  // namespace

BENCHMARK(random_reads)
    ->ArgsProduct({{4, 256}, {50, 200, 10000}})
    ->ArgNames({"ways", "footprint%"});
BENCHMARK_MAIN();
