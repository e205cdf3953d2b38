#include "gpu/replay/pocl/engine.h"

#include <map>

#include "base/text.h"
#include "gpu/replay/pocl/images.h"
#include "gpu/replay/pocl/timing.h"

namespace perfcast::replay {
namespace {

class OpenclExecutor final : public Executor {
 public:
  OpenclExecutor(const Device::Queue& queue, cl_program program, bool copies, Arguments& arguments)
      : queue_(queue.queue.get()),
        copies_(copies),
        arguments_(arguments),
        kernel_(
            create("find the kernel", clCreateKernel, program, arguments.kernel.entry.c_str())) {
    cl_context context = queue.context.get();
    cl_uint index = 0;
    const auto share = [&](uint8_t* data, uint64_t size) {
      buffers_.emplace_back(create("hold the launch's memory", clCreateBuffer, context,
                                   CL_MEM_USE_HOST_PTR, size, data));
      set_argument(kernel_.get(), index++, buffers_.back().get());
    };
    share(arguments.memory.data(), arguments.memory.size());
    for (const Pages* pages :
         {&arguments.words, &arguments.lanes, &arguments.records, &arguments.totals})
      share(pages->data(), pages->size());
    for (const trace::Argument& argument : arguments.launch.arguments) {
      if (argument.kind == trace::Argument::Kind::sampler) {
        set_argument(kernel_.get(), index++,
                     samplers_.emplace_back(create_sampler(context, argument)).get());
      } else if (argument.kind == trace::Argument::Kind::image) {
        MemoryHandle& image = images_[argument.memory];
        if (!image)
          image = create_image(context, shape_of(argument.memory), pixels_of(argument.memory));
        set_argument(kernel_.get(), index++, image.get());
      }
    }
  }

  void run() override {
    send(words, arguments_.words);
    send(lanes, arguments_.lanes);
    const size_t one = 1;
    check(
        clEnqueueNDRangeKernel(queue_, kernel_.get(), 1, nullptr, &one, &one, 0, nullptr, nullptr),
        "start the kernel");
    check(clFinish(queue_), "run the kernel");
    receive(lanes, arguments_.lanes.data(), arguments_.lanes.size());
    receive(records, arguments_.records.data(), arguments_.records.size());
  }

  void fetch_totals() override {
    receive(totals, arguments_.totals.data(), arguments_.totals.size());
  }

  void fetch_outputs() override {
    receive(memory, arguments_.memory.data(), arguments_.plan.bytes);
    for (const auto& [index, image] : images_)
      read_image(queue_, image.get(), shape_of(index), pixels_of(index));
  }

 private:
  enum Buffer : uint8_t { memory, words, lanes, records, totals };

  const trace::Image& shape_of(uint32_t index) const {
    return *arguments_.launch.memories[index].image;
  }
  uint8_t* pixels_of(uint32_t index) const {
    return &arguments_.memory[arguments_.plan.memory_offsets[index]];
  }

  void send(Buffer buffer, const Pages& from) {
    if (!copies_) return;
    check(clEnqueueWriteBuffer(queue_, buffers_[buffer].get(), CL_TRUE, 0, from.size(), from.data(),
                               0, nullptr, nullptr),
          "take data");
  }
  void receive(Buffer buffer, uint8_t* to, size_t size) {
    if (!copies_) return;
    check(clEnqueueReadBuffer(queue_, buffers_[buffer].get(), CL_TRUE, 0, size, to, 0, nullptr,
                              nullptr),
          "return data");
  }

  cl_command_queue queue_;
  bool copies_;  // the device does not work on our memory
  Arguments& arguments_;
  KernelHandle kernel_;
  std::vector<MemoryHandle> buffers_;
  std::map<uint32_t, MemoryHandle> images_;
  std::vector<SamplerHandle> samplers_;
};

class OpenclEngine final : public Engine {
 public:
  OpenclEngine(const std::string& device, unsigned threads, const OpenclProgram& program)
      : device_(device, threads) {
    try {
      program_ =
          build_program(device_, program.source,
                        fmt::format("{} -w {} {}", device_.language_option(),
                                    program.has_prototypes ? device_.no_header_options() : "",
                                    program.flushes_denormals ? "-cl-denorms-are-zero" : ""));
      if (!program.originals.empty()) original_ = build_original(device_, program.originals);
    } catch (const base::Error& error) {
      build_error_ = error.what();
    }
  }

  std::string name() const override { return device_.name(); }
  bool shares_memory() const override { return device_.shares_memory(); }
  unsigned threads() const override { return device_.queues().size(); }
  void compile(const trace::Kernel& /*kernel*/) override {
    base::require(build_error_.empty(), "{}", build_error_);
  }

  std::unique_ptr<Executor> bind(Arguments& arguments, unsigned thread) override {
    base::require(arguments.memory.size() <= device_.largest_buffer(),
                  "it needs {} in one buffer, and the replay device allows {}",
                  base::format_bytes(arguments.memory.size()),
                  base::format_bytes(device_.largest_buffer()));
    return std::make_unique<OpenclExecutor>(device_.queues()[thread], program_[thread].get(),
                                            !shares_memory(), arguments);
  }

  std::optional<double> time(const Inputs& inputs, const trace::Launch& launch,
                             const trace::Kernel& kernel) override {
    return original_ ? time_launch(device_, original_.get(), inputs, launch, kernel) : std::nullopt;
  }

 private:
  Device device_;
  Program program_;
  ProgramHandle original_;
  std::string build_error_;
};

}  // namespace

std::unique_ptr<Engine> make_opencl_engine(const std::string& device, unsigned threads,
                                           const OpenclProgram& program) {
  return std::make_unique<OpenclEngine>(device, threads, program);
}

}  // namespace perfcast::replay
