#include "gpu/replay/pocl/timing.h"

#include <algorithm>

#include "gpu/replay/pocl/images.h"

namespace perfcast::replay {
namespace {

using Kind = trace::Argument::Kind;

// The arguments of one run, which must live until it ends.
class OriginalArguments {
 public:
  OriginalArguments(cl_context context, const trace::Launch& launch, const Plan& plan,
                    const Pages& inputs)
      : context_(context) {
    for (size_t i = 0; i < launch.memories.size(); ++i) {
      const trace::Memory& memory = launch.memories[i];
      uint8_t* bytes = inputs.data() + plan.memory_offsets[i];
      memories_.push_back(memory.image
                              ? create_image(context, *memory.image, bytes)
                              : MemoryHandle(create("make a buffer", clCreateBuffer, context,
                                                    CL_MEM_COPY_HOST_PTR, memory.size, bytes)));
    }
  }

  void set(cl_kernel kernel, cl_uint index, const trace::Argument& argument) {
    if (argument.kind == Kind::value) {
      check(clSetKernelArg(kernel, index, argument.bytes.size(), argument.bytes.data()),
            "take an argument");
    } else if (argument.kind == Kind::local || argument.kind == Kind::null) {
      check(clSetKernelArg(kernel, index,
                           argument.kind == Kind::local ? argument.size : sizeof(cl_mem), nullptr),
            "take an argument");
    } else if (argument.kind == Kind::sampler) {
      set_argument(kernel, index, samplers_.emplace_back(create_sampler(context_, argument)).get());
    } else if (argument.offset + argument.pointer_offset == 0) {
      set_argument(kernel, index, memories_[argument.memory].get());
    } else {
      const cl_buffer_region part{argument.offset + argument.pointer_offset,
                                  argument.size - argument.pointer_offset};
      memories_.emplace_back(create("point into a buffer", clCreateSubBuffer,
                                    memories_[argument.memory].get(), 0,
                                    CL_BUFFER_CREATE_TYPE_REGION, &part));
      set_argument(kernel, index, memories_.back().get());
    }
  }

 private:
  cl_context context_;
  std::vector<MemoryHandle> memories_;
  std::vector<SamplerHandle> samplers_;
};

}  // namespace

ProgramHandle build_original(const Device& device,
                             std::span<const std::pair<std::string, std::string>> sources) {
  const Device::Queue& queue = device.queues()[0];
  std::vector<ProgramHandle> objects;
  std::vector<cl_program> handles;
  for (const auto& [source, options] : sources) {
    const char* text = source.c_str();
    objects.emplace_back(create("take the source", clCreateProgramWithSource, queue.context.get(),
                                1, &text, nullptr));
    cl_program object = handles.emplace_back(objects.back().get());
    check_build(sources.size() == 1
                    ? clBuildProgram(object, 1, &queue.id, options.c_str(), nullptr, nullptr)
                    : clCompileProgram(object, 1, &queue.id, options.c_str(), 0, nullptr, nullptr,
                                       nullptr, nullptr),
                object, queue.id);
  }
  if (sources.size() == 1) return std::move(objects[0]);
  return ProgramHandle(create("link the program", clLinkProgram, queue.context.get(), 1, &queue.id,
                              "", handles.size(), handles.data(), nullptr, nullptr));
}

std::optional<double> time_launch(const Device& device, cl_program program, const Inputs& source,
                                  const trace::Launch& launch, const trace::Kernel& kernel) {
  cl_context context = device.queues()[0].context.get();
  const QueueHandle queue(create("make a queue", clCreateCommandQueue, context,
                                 device.queues()[0].id, CL_QUEUE_PROFILING_ENABLE));
  const KernelHandle handle(
      create("find the kernel", clCreateKernel, program, launch.kernel.c_str()));
  const Plan plan = plan_launch(launch, kernel);
  Pages inputs(plan.bytes);
  uint64_t pointers = load_constants(plan, inputs);
  for (size_t i = 0; i < launch.memories.size(); ++i)
    pointers += load_memory(source, launch, plan, i, inputs);
  if (pointers > 0) return std::nullopt;
  const trace::Range& range = launch.range;
  std::vector<double> seconds;
  for (int run = 0; run < 6; ++run) {
    OriginalArguments arguments(context, launch, plan, inputs);
    for (size_t i = 0; i < launch.arguments.size(); ++i)
      arguments.set(handle.get(), i, launch.arguments[i]);
    cl_event event = nullptr;
    check(clEnqueueNDRangeKernel(
              queue.get(), handle.get(), range.dimensions, range.offset.data(), range.global.data(),
              range.local[0] == 0 ? nullptr : range.local.data(), 0, nullptr, &event),
          "start the kernel");
    const EventHandle owner(event);
    check(clFinish(queue.get()), "run the kernel");
    const auto time_of = [&](cl_profiling_info name) {
      cl_ulong time = 0;
      check(clGetEventProfilingInfo(event, name, sizeof time, &time, nullptr), "time the kernel");
      return time;
    };
    const cl_ulong took = time_of(CL_PROFILING_COMMAND_END) - time_of(CL_PROFILING_COMMAND_START);
    if (run > 0) seconds.push_back(static_cast<double>(took) * 1e-9);
  }
  std::ranges::sort(seconds);
  return seconds[seconds.size() / 2];
}

}  // namespace perfcast::replay
