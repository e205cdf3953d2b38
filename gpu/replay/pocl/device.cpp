#include "gpu/replay/pocl/device.h"

#include <array>
#include <cstdlib>

#include "base/opencl_info.h"
#include "base/text.h"

namespace perfcast::replay {
namespace {

struct Found {
  cl_device_id id;
  std::string platform;
  std::string name;
};

std::vector<Found> all_devices() {
  std::array<cl_platform_id, 16> platforms{};
  cl_uint platform_count = 0;
  clGetPlatformIDs(platforms.size(), platforms.data(), &platform_count);
  std::vector<Found> found;
  for (size_t p = 0; p < platform_count && p < platforms.size(); ++p) {
    std::array<cl_device_id, 256> devices{};
    cl_uint count = 0;
    clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, devices.size(), devices.data(), &count);
    for (size_t d = 0; d < count && d < devices.size(); ++d) {
      found.push_back({devices[d],
                       base::query_text(clGetPlatformInfo, platforms[p], CL_PLATFORM_NAME),
                       base::query_text(clGetDeviceInfo, devices[d], CL_DEVICE_NAME)});
    }
  }
  return found;
}

std::vector<Found> basic_devices(unsigned count) {
  std::string list = "basic";
  for (unsigned i = 1; i < count; ++i) list += " basic";
  ::setenv("POCL_DEVICES", list.c_str(), 1);
  // Otherwise PoCL compiles each kernel twice: for its binary, and for our group size of one.
  ::setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 1);
  std::vector<Found> found = all_devices();
  std::erase_if(
      found, [](const Found& device) { return device.platform != "Portable Computing Language"; });
  base::require(!found.empty(),
                "replay needs PoCL, and the OpenCL loader does not find it; install "
                "pocl-opencl-icd, or name another device with --device");
  found.resize(std::min<size_t>(found.size(), count));
  return found;
}

Found named_device(const std::string& wanted) {
  const std::vector<Found> found = all_devices();
  const std::optional<uint64_t> number = base::parse_count(wanted);
  std::string choices;
  for (size_t i = 0; i < found.size(); ++i) {
    const std::string label = fmt::format("{}: {}", found[i].platform, found[i].name);
    if (number ? *number == i
               : base::lower_case(label).find(base::lower_case(wanted)) != std::string::npos) {
      return found[i];
    }
    choices += fmt::format("\n  {}  {}", i, label);
  }
  base::fail("--device {}: there is no such OpenCL device. The devices are:{}", wanted,
             choices.empty() ? " none" : choices);
}

}  // namespace

Device::Device(const std::string& wanted, unsigned threads) : shares_memory_(wanted.empty()) {
  for (const Found& device :
       wanted.empty() ? basic_devices(threads) : std::vector{named_device(wanted)}) {
    name_ = device.name;
    ContextHandle context(
        create("be opened", clCreateContext, nullptr, 1, &device.id, nullptr, nullptr));
    QueueHandle queue(create("make a queue", clCreateCommandQueue, context.get(), device.id, 0));
    queues_.push_back({device.id, std::move(context), std::move(queue)});
  }
}

uint64_t Device::largest_buffer() const {
  return base::query<cl_ulong>(clGetDeviceInfo, queues_[0].id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
}

std::string Device::language_option() const {
  const std::string version = base::query_text(clGetDeviceInfo, queues_[0].id, CL_DEVICE_VERSION);
  return version >= "OpenCL 3"   ? "-cl-std=CL3.0"
         : version >= "OpenCL 2" ? "-cl-std=CL2.0"
                                 : "-cl-std=CL1.2";
}

// PoCL includes Clang's header of builtins, and _OPENCL_H_ is its include guard.
std::string Device::no_header_options() const {
  const bool known =
      shares_memory_ &&
      base::query_text(clGetDeviceInfo, queues_[0].id, CL_DRIVER_VERSION).starts_with("3.1");
  return known ? "-D_OPENCL_H_ -DPC_OWN_PROTOTYPES" : "";
}

void check_build(cl_int status, cl_program program, cl_device_id device) {
  if (status == CL_SUCCESS) return;
  const std::string log = program != nullptr ? base::query_text(clGetProgramBuildInfo, program,
                                                                device, CL_PROGRAM_BUILD_LOG)
                                             : "";
  base::fail("the replay device cannot build it (OpenCL error {}): {}", status, log.substr(0, 400));
}

Program build_program(const Device& device, const std::string& source, const std::string& options) {
  Program program;
  std::vector<unsigned char> binary;
  for (const Device::Queue& queue : device.queues()) {
    const char* text = source.c_str();
    const unsigned char* bytes = binary.data();
    size_t size = binary.size();
    // The devices are alike, and loading a binary is much quicker than finding it in the cache.
    program.emplace_back(binary.empty()
                             ? create("take the source", clCreateProgramWithSource,
                                      queue.context.get(), 1, &text, nullptr)
                             : create("take the binary", clCreateProgramWithBinary,
                                      queue.context.get(), 1, &queue.id, &size, &bytes, nullptr));
    cl_program built = program.back().get();
    check_build(clBuildProgram(built, 1, &queue.id, options.c_str(), nullptr, nullptr), built,
                queue.id);
    if (!binary.empty()) continue;
    // This also makes PoCL generate the code now, and not while a launch is being timed.
    check(clGetProgramInfo(built, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr),
          "generate code");
    binary.resize(size);
    unsigned char* target = binary.data();
    check(clGetProgramInfo(built, CL_PROGRAM_BINARIES, sizeof target, static_cast<void*>(&target),
                           nullptr),
          "generate code");
  }
  return program;
}

}  // namespace perfcast::replay
