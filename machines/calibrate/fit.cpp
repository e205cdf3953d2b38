#include "machines/calibrate/fit.h"

#include <algorithm>
#include <cmath>

#include "machines/core_reader.h"

namespace perfcast::machines {
namespace {

uint32_t whole(double figure) { return std::clamp<long>(std::lround(figure), 1, max_cycles); }

// A line holds a lane for whole cycles, so 2.5 cycles a line are two lanes that take 5.
void fit_channel(ExecutionUnit& unit, const Timing& timing, uint32_t line) {
  const double cycles = line / timing.rate;
  double least_error = INFINITY;
  for (uint32_t lanes = 1; lanes <= 4 && least_error > 0.05; ++lanes) {
    const uint32_t held = whole(cycles * lanes);
    const double error = std::abs(held / (cycles * lanes) - 1);
    if (lanes > 1 && (held > timing.latency || error >= least_error)) continue;
    least_error = error;
    unit.lanes = lanes;
    unit.throughput = static_cast<double>(line) / held;
  }
}

void fit_units(Core& core, const Measurements& measured) {
  core.unit(Unit::fma).exists = false;
  for (const auto& [which, timing] : measured.units) {
    ExecutionUnit& unit = core.unit(which);
    unit.exists = true;
    unit.lanes = whole(timing.rate);
    if (is_channel(which)) {
      const double vectors =
          which == Unit::l1_load ? measured.vector_loads : measured.vector_stores;
      unit.throughput = static_cast<double>(measured.vector_bytes) / whole(unit.lanes / vectors);
    } else {
      unit.latency = whole(timing.latency);
      unit.throughput = 1.0 / std::min(100U, whole(1 / timing.rate));
    }
  }
  // Some cores cut a vector in two.
  const bool halves = measured.vector_adds < 0.75 * measured.units.at(Unit::add).rate;
  core.vector_bytes = measured.vector_bytes / (halves ? 2 : 1);
}

void fit_levels(Cpu& cpu, const Measurements& measured) {
  Core& core = cpu.core;
  for (size_t level = 0; level < cpu.levels.size(); ++level) {
    cpu.levels[level].latency = whole(measured.levels[level].latency);
    if (level > 0)
      fit_channel(core.unit(level == 1 ? Unit::l2 : Unit::l3), measured.levels[level], core.line);
  }
  CpuLevel& last = cpu.levels.back();
  const uint64_t step = uint64_t{last.ways} * last.line;
  last.size = std::max(step, measured.usable_bytes / step * step);
  const Timing& memory = measured.levels.back();
  cpu.dram_latency = whole(memory.latency);
  fit_channel(core.unit(Unit::memory), memory, core.line);
  // By Little's law, this many lines were in flight while memory was read in order.
  core.prefetcher.distance = std::min(1024U, whole(memory.latency * memory.rate / core.line));
}

}  // namespace

Cpu fit(Cpu cpu, const Measurements& measured) {
  Core& core = cpu.core;
  fit_units(core, measured);
  fit_levels(cpu, measured);
  core.clock_ghz = measured.clock_ghz;
  core.fetch = whole(measured.fetch);
  core.store_forwarding =
      std::max(whole(measured.forwarding), cpu.levels[0].latency) - cpu.levels[0].latency;
  // The preset's ports may not stretch to a much wider core.
  core.uses_ports = !complete_core(core);
  return cpu;
}

}  // namespace perfcast::machines
