#include "gpu/replay/replay.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "base/thread_team.h"
#include "gpu/replay/verify.h"
#include "trace/kernel/abi.h"

namespace perfcast::replay {
namespace {

namespace abi = trace::abi;

constexpr uint64_t state_alignment = 256;

void read_buffer(cl_command_queue queue, cl_mem buffer, size_t size, void* to) {
  check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, to, 0, nullptr, nullptr),
        "return data");
}

// Memory that both we and the kernel use.
template <class T>
class Shared {
 public:
  Shared(const Device::Queue& queue, uint64_t count)
      : queue_(queue.queue.get()),
        pages_(count * sizeof(T)),
        handle_(create("make a buffer", clCreateBuffer, queue.context.get(), CL_MEM_USE_HOST_PTR,
                       pages_.size(), pages_.data())) {}

  T* data() const { return reinterpret_cast<T*>(pages_.data()); }
  cl_mem handle() const { return handle_.get(); }
  // For a device that does not work on our memory.
  void send() {
    check(clEnqueueWriteBuffer(queue_, handle(), CL_TRUE, 0, pages_.size(), data(), 0, nullptr,
                               nullptr),
          "take data");
  }
  void receive() { read_buffer(queue_, handle(), pages_.size(), data()); }

 private:
  cl_command_queue queue_;
  Pages pages_;
  MemoryHandle handle_;
};

// An odd number of cache lines, so that a lane's records do not all fall into a few sets.
uint64_t pitch_for(uint32_t lanes) { return lanes < 8 ? lanes : (lanes + 7) / 8 * 8 | 8; }

// A group's state is its lanes' statuses, its local memory, and its lanes' frames.
struct StateLayout {
  StateLayout(const Plan& plan, const trace::Kernel& kernel)
      : local(round_up(sizeof(uint32_t) * plan.layout.lanes(), state_alignment)),
        frames(local + round_up(plan.words[abi::local_bytes], state_alignment)),
        size(frames + round_up(kernel.frame_bytes * plan.layout.lanes(), state_alignment)) {}
  uint64_t local;
  uint64_t frames;
  uint64_t size;
};

}  // namespace

// One thread's kernel object and what it writes.
struct Replay::Runner {
  Runner(const Replay& replay, unsigned thread)
      : queue(replay.device_.queues()[thread]),
        copies(!replay.device_.shares_memory()),
        state(replay.plan_, replay.kernel_),
        kernel(create("find the kernel", clCreateKernel, replay.program_[thread].get(),
                      replay.kernel_.entry.c_str())),
        memory(create("hold the launch's memory", clCreateBuffer, queue.context.get(),
                      CL_MEM_USE_HOST_PTR, replay.memory_->size(), replay.memory_->data())),
        words(queue, replay.plan_.words.size()),
        lanes(queue, 2 * replay.plan_.layout.lanes()),
        records(queue, replay.max_records_ * pitch_for(replay.plan_.layout.lanes())),
        totals(queue, abi::ref_counts + replay.kernel_.refs.size()) {
    std::ranges::copy(replay.plan_.words, words.data());
    words.data()[abi::pitch] = pitch_for(replay.plan_.layout.lanes());
    cl_uint index = 0;
    for (cl_mem buffer :
         {memory.get(), words.handle(), lanes.handle(), records.handle(), totals.handle()}) {
      set_argument(kernel.get(), index++, buffer);
    }
    for (const trace::Argument& argument : replay.launch_.arguments) {
      if (argument.kind == trace::Argument::Kind::sampler) {
        set_argument(kernel.get(), index++,
                     samplers.emplace_back(create_sampler(queue.context.get(), argument)).get());
      } else if (argument.kind == trace::Argument::Kind::image) {
        MemoryHandle& image = images[argument.memory];
        if (!image) {
          image =
              create_image(queue.context.get(), *replay.launch_.memories[argument.memory].image,
                           replay.memory_->data() + replay.plan_.memory_offsets[argument.memory]);
        }
        set_argument(kernel.get(), index++, image.get());
      }
    }
  }

  void run() {
    if (copies) {
      words.send();
      lanes.send();
    }
    const size_t one = 1;
    check(clEnqueueNDRangeKernel(queue.queue.get(), kernel.get(), 1, nullptr, &one, &one, 0,
                                 nullptr, nullptr),
          "start the kernel");
    check(clFinish(queue.queue.get()), "run the kernel");
    if (copies) {
      lanes.receive();
      records.receive();
    }
  }

  const Device::Queue& queue;
  bool copies;
  StateLayout state;
  KernelHandle kernel;
  MemoryHandle memory;
  Shared<uint64_t> words;
  Shared<uint32_t> lanes;
  Shared<trace::Record> records;
  Shared<uint64_t> totals;
  std::map<uint32_t, MemoryHandle> images;
  std::vector<SamplerHandle> samplers;
};

class Replay::Cursor final : public trace::GroupCursor {
 public:
  Cursor(Replay& replay, uint64_t group)
      : replay_(replay),
        id_(replay.plan_.layout.group_id(group)),
        size_(replay.plan_.layout.group_size(group)) {}
  ~Cursor() override {
    if (state_) replay_.return_state(*state_);
  }

  trace::Chunk advance(std::span<const uint32_t> quota, unsigned thread) override {
    Runner& runner = replay_.runner(thread);
    uint64_t* words = runner.words.data();
    words[abi::first_call] = state_ ? 0 : 1;
    // The state is taken only now, so that short groups all reuse the same cached memory.
    if (!state_) state_ = replay_.take_state();
    words[abi::status_offset] = *state_;
    words[abi::local_offset] = *state_ + runner.state.local;
    words[abi::frames_offset] = *state_ + runner.state.frames;
    std::ranges::copy(id_, words + abi::group_id);
    std::ranges::copy(size_, words + abi::group_size);
    std::ranges::copy(quota, runner.lanes.data());
    runner.run();
    return {runner.records.data(),
            words[abi::pitch],
            {runner.lanes.data() + quota.size(), quota.size()}};
  }

 private:
  Replay& replay_;
  trace::Index3 id_;
  trace::Index3 size_;
  std::optional<uint64_t> state_;
};

Replay::Replay(const Device& device, const Program& program, const base::Path& recording,
               const trace::Launch& launch, const trace::Kernel& kernel)
    : device_(device),
      program_(program),
      recording_(recording),
      launch_(launch),
      kernel_(kernel),
      plan_(plan_launch(launch, kernel)) {}

Replay::~Replay() = default;

void Replay::start(uint64_t open_groups, uint32_t quota) {
  runners_.clear();
  runners_.resize(device_.queues().size());
  max_records_ = quota + kernel_.max_extra_records;
  base::require(kernel_.frame_bytes < 1 << 30, "a work-item has more than 1 GiB of private memory");
  const uint64_t state_bytes = StateLayout(plan_, kernel_).size;
  const uint64_t bytes = plan_.bytes + open_groups * state_bytes;
  base::require(bytes <= device_.largest_buffer(),
                "it needs {} in one buffer, and the replay device allows {}",
                base::format_bytes(bytes), base::format_bytes(device_.largest_buffer()));
  memory_.emplace(bytes);
  load_inputs(recording_, launch_, plan_, *memory_);
  translate_pointers(launch_, plan_, *memory_);
  free_states_.clear();
  for (uint64_t i = open_groups; i-- > 0;) free_states_.push_back(plan_.bytes + i * state_bytes);
}

std::unique_ptr<trace::GroupCursor> Replay::open(uint64_t group) {
  return std::make_unique<Cursor>(*this, group);
}

Replay::Runner& Replay::runner(unsigned thread) {
  // Without `parallel`, threads take turns, and must all see the same images and device memory.
  if (!parallel()) thread = 0;
  std::unique_ptr<Runner>& runner = runners_.at(thread);
  if (!runner) runner = std::make_unique<Runner>(*this, thread);
  return *runner;
}

uint64_t Replay::take_state() {
  const std::scoped_lock lock(states_mutex_);
  const uint64_t offset = free_states_.at(free_states_.size() - 1);
  free_states_.pop_back();
  return offset;
}

void Replay::return_state(uint64_t offset) {
  const std::scoped_lock lock(states_mutex_);
  free_states_.push_back(offset);
}

std::vector<uint64_t> Replay::count(const std::function<void(double)>& progress) {
  const trace::LaunchLayout& layout = plan_.layout;
  base::ThreadTeam team(parallel() ? device_.queues().size() : 1);
  start(team.size(), 1);
  // Such a kernel makes no records, so any quota is enough to run a group to its end.
  const std::vector<uint32_t> quota(layout.lanes(), 1);
  team.for_each(layout.groups(), [&](size_t group, unsigned thread) {
    if (thread == 0) progress(static_cast<double>(group) / layout.groups());
    Cursor(*this, group).advance(std::span(quota).first(layout.lanes(group)), thread);
  });
  std::vector<uint64_t> counts(kernel_.refs.size());
  for (size_t ref = 0; ref < counts.size(); ++ref) counts[ref] = total(abi::ref_counts + ref);
  return counts;
}

uint64_t Replay::total(size_t index) {
  uint64_t sum = 0;
  for (const std::unique_ptr<Runner>& runner : runners_) {
    if (!runner) continue;
    if (runner->copies) runner->totals.receive();
    sum += runner->totals.data()[index];
  }
  return sum;
}

trace::Arithmetic Replay::arithmetic() { return {total(abi::single_ops), total(abi::double_ops)}; }

trace::Verdict Replay::check_outputs(double tolerance) {
  const Runner& first = runner(0);
  cl_command_queue queue = first.queue.queue.get();
  if (first.copies) read_buffer(queue, first.memory.get(), plan_.bytes, memory_->data());
  for (const auto& [index, image] : first.images) {
    read_image(queue, image.get(), *launch_.memories[index].image,
               memory_->data() + plan_.memory_offsets[index]);
  }
  return verify(recording_, launch_, kernel_, plan_, memory_->data(), tolerance);
}

}  // namespace perfcast::replay
