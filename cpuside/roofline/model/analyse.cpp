#include "cpuside/roofline/model/analyse.h"

#include <algorithm>
#include <deque>

#include "base/thread_team.h"
#include "cpuside/roofline/model/register_file.h"
#include "cpuside/roofline/model/scheduler.h"
#include "cpuside/roofline/model/variants.h"

namespace perfcast::roofline {
namespace {

using trace::Node;

// One core, and its variants.
class Model {
 public:
  Model(const machines::Core& core, bool sensitivity)
      : core_(core), registers_(core.register_file), locator_(core), scheduler_(core) {
    if (sensitivity) variants_ = variants_of(core);
    others_.resize(variants_.size());
    for (size_t i = 0; i < variants_.size(); ++i) {
      if (variants_[i].needs == 0) others_[i].emplace(variants_[i].core);
    }
  }

  // May run beside the schedulers, which are still at the batch before.
  void prepare(std::span<const Node> nodes, const trace::DagProgram& program) {
    size_t first = 0;
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (nodes[i].work != trace::Work::enter) continue;
      if (++analysis_.calls == 2 && core_.warm) {
        locate(nodes.first(first = i), program);
        locator_.forget_counts();
        registers_.forget_counts();
      }
      analysis_.nodes -= is_warming() ? 0 : 1;
    }
    nodes = locate(nodes.subspan(first), program);
    if (is_warming()) nodes = {};
    analysis_.nodes += nodes.size();
    next_.nodes.assign(nodes.begin(), nodes.end());
    next_.registers = program.registers;
    next_.instructions = program.instructions.size();
    next_.lines = locator_.line_numbers();
  }

  // Takes up the prepared batch, and adds the schedulers that must run it.
  void begin(std::vector<std::pair<Scheduler*, const Batch*>>& tasks) {
    std::swap(batch_, next_);
    tasks.emplace_back(&scheduler_, &batch_);
    Activity used = 0;
    for (size_t i = 0; !variants_.empty() && i < batch_.nodes.size(); ++i)
      used |= units_for(batch_.nodes[i], core_);
    for (size_t i = 0; i < variants_.size(); ++i) {
      if (!others_[i] && (variants_[i].needs & used) != 0)
        others_[i].emplace(scheduler_).become(variants_[i].core);
      if (others_[i]) tasks.emplace_back(&*others_[i], &batch_);
    }
  }

  Analysis finish(const trace::DagProgram& program) {
    const Schedule& schedule = analysis_.schedule = scheduler_.finish();
    analysis_.bottleneck = find_bottleneck(schedule, core_);
    analysis_.data_set_lines = locator_.lines_used();
    analysis_.reuse = locator_.reuse();
    analysis_.spills = registers_.spills();
    analysis_.lines.resize(program.lines.size());
    for (size_t i = 0; i < schedule.instructions.size(); ++i) {
      LineUse& line = analysis_.lines[program.instructions[i]];
      line.nodes += schedule.instructions[i].nodes;
      line.flops += schedule.instructions[i].flops;
      line.cycles += schedule.instructions[i].cycles;
    }
    for (size_t i = 0; i < variants_.size(); ++i) {
      if (others_[i])
        analysis_.sensitivities.emplace_back(variants_[i].what).cycles =
            others_[i]->finish().cycles;
    }
    std::ranges::sort(analysis_.sensitivities, {}, [](const Sensitivity& one) {
      return std::tie(one.cycles, one.resource, one.change);
    });
    return std::move(analysis_);
  }

 private:
  bool is_warming() const { return core_.warm && analysis_.calls < 2; }

  std::span<const Node> locate(std::span<const Node> nodes, const trace::DagProgram& program) {
    if (core_.register_file != 0) nodes = registers_.pass(nodes, program.registers);
    locator_.locate(nodes, next_.locations);
    return nodes;
  }

  machines::Core core_;
  RegisterFile registers_;
  Locator locator_;
  Batch next_;
  Batch batch_;
  Scheduler scheduler_;
  std::vector<Variant> variants_;
  std::vector<std::optional<Scheduler>> others_;
  Analysis analysis_;
};

}  // namespace

std::vector<Analysis> analyse(trace::DagSource& source, std::span<const machines::Core> cores,
                              const Options& options) {
  base::ThreadTeam team(options.sensitivity ? options.threads
                                            : std::min<size_t>(options.threads, cores.size() + 1));
  std::deque<Model> models;
  for (const machines::Core& core : cores) models.emplace_back(core, options.sensitivity);
  std::vector<std::pair<Scheduler*, const Batch*>> tasks;
  for (bool more = true; more;) {
    team.for_each(tasks.size() + 1, [&](size_t task, unsigned /*thread*/) {
      if (task > 0) return tasks[task - 1].first->run(*tasks[task - 1].second);
      const std::span<const Node> nodes = source.next();
      more = !nodes.empty();
      for (Model& model : models) model.prepare(nodes, source.program());
    });
    tasks.clear();
    for (Model& model : models) model.begin(tasks);
  }
  std::vector<Analysis> analyses;
  for (Model& model : models) analyses.push_back(model.finish(source.program()));
  return analyses;
}

}  // namespace perfcast::roofline
