// The app that the recorder's tests record: `recorded_app SCENARIO [ARGUMENT]`.
// It prints what it sees, which must be the same with and without libtrace.so.
#include <CL/cl_ext.h>
#include <dlfcn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <thread>

#include "tests/interpose/app_device.h"

namespace app {
namespace {

const char* self = nullptr;
const char* argument = "";

void repeat() {
  const Device device;
  cl_mem data = device.buffer();
  for (long i = std::stol(argument); i > 0; --i) device.run_add(data, data, 1);
  device.print(data);
}

void repeat_and_wait() {
  const Device device;
  cl_mem data = device.buffer();
  for (long i = std::stol(argument); i > 0; --i) {
    device.run_add(data, data, 1);
    ok(clFinish(device.queue));
  }
  device.print(data);
}

void through_dlopen() {
  const Device device;
  const auto enqueue = reinterpret_cast<decltype(&clEnqueueNDRangeKernel)>(
      dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), "clEnqueueNDRangeKernel"));
  cl_mem data = device.buffer();
  set(device.add, data, data, 1);
  ok(enqueue(device.queue, device.add, 1, nullptr, &items, &items, 0, nullptr, nullptr));
  device.print(data);
}

void transfers() {
  const Device device;
  cl_command_queue queue = device.queue;
  std::array<cl_mem, 5> b{};
  for (cl_mem& buffer : b) buffer = make(clCreateBuffer, device.context, 0, bytes + 4, nullptr);
  std::array<int, items> host{};
  ok(clEnqueueWriteBuffer(queue, b[0], CL_TRUE, 0, bytes, host.data(), 0, nullptr, nullptr));
  ok(clEnqueueFillBuffer(queue, b[1], host.data(), 4, 0, bytes, 0, nullptr, nullptr));
  ok(clEnqueueCopyBuffer(queue, b[1], b[2], 0, 4, 16, 0, nullptr, nullptr));
  const std::array<size_t, 3> origin{4, 1, 0};
  const std::array<size_t, 3> corner{};
  const std::array<size_t, 3> region{8, 2, 1};
  ok(clEnqueueReadBufferRect(queue, b[3], CL_TRUE, origin.data(), corner.data(), region.data(), 32,
                             0, 0, 0, host.data(), 0, nullptr, nullptr));
  auto* mapped = static_cast<int*>(
      make(clEnqueueMapBuffer, queue, b[4], CL_TRUE, CL_MAP_WRITE, 0, bytes, 0, nullptr, nullptr));
  std::fill_n(mapped, items, 7);
  ok(clEnqueueUnmapMemObject(queue, b[4], mapped, 0, nullptr, nullptr));
  device.run_add(b[0], b[4], 1);
  device.print(b[0]);
}

void queries() {
  Device device;
  cl_mem data = device.buffer();
  set(device.add, data, data, 1);
  const std::array<cl_queue_properties, 3> profiled{CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE};
  for (cl_command_queue queue :
       {make(clCreateCommandQueueWithProperties, device.context, device.id, profiled.data()),
        make(clCreateCommandQueueWithProperties, device.context, device.id, nullptr),
        device.queue}) {
    device.queue = queue;
    cl_event event = nullptr;
    device.launch(device.add, nullptr, &event);
    ok(clWaitForEvents(1, &event));
    size_t listed = 0;
    ok(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, 0, nullptr, &listed));
    cl_ulong end = 0;
    std::printf("flags %lu, list %zu, type %#x, profiling %d\n",
                info<cl_ulong>(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES), listed,
                info<cl_uint>(clGetEventInfo, event, CL_EVENT_COMMAND_TYPE),
                clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, 8, &end, nullptr));
    ok(clReleaseEvent(event));
  }
}

// Prints the kernel's nanoseconds, as a callback sees them after the event was released.
void callback() {
  const Device device(CL_QUEUE_PROFILING_ENABLE);
  cl_mem data = device.buffer();
  set(device.add, data, data, 1);
  cl_event go = make(clCreateUserEvent, device.context);
  cl_event event = nullptr;
  device.launch(device.add, go, &event);
  static std::atomic<long> nanoseconds = -1;
  const auto measure = [](cl_event done, cl_int, void*) {
    nanoseconds = info<cl_ulong>(clGetEventProfilingInfo, done, CL_PROFILING_COMMAND_END) -
                  info<cl_ulong>(clGetEventProfilingInfo, done, CL_PROFILING_COMMAND_START);
  };
  ok(clSetEventCallback(event, CL_COMPLETE, measure, nullptr));
  ok(clReleaseEvent(event));
  ok(clSetUserEventStatus(go, CL_COMPLETE));
  while (nanoseconds < 0) std::this_thread::yield();
  std::printf("%ld", nanoseconds.load());
}

// The input changes after the enqueue, before the user event lets the kernel start.
void user_event() {
  for (const cl_command_queue_properties flags : {0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE}) {
    const Device device(flags);
    cl_mem data = device.buffer();
    cl_event go = make(clCreateUserEvent, device.context);
    cl_event first = nullptr;
    set(device.add, data, data, 1);
    device.launch(device.add, go, &first);
    device.launch(device.add, first);
    const std::vector<int> fives(items, 5);
    ok(clEnqueueWriteBuffer(make(clCreateCommandQueue, device.context, device.id, 0), data, CL_TRUE,
                            0, bytes, fives.data(), 0, nullptr, nullptr));
    ok(clSetUserEventStatus(go, CL_COMPLETE));
    device.print(data);
  }
}

void failed_event() {
  const Device device;
  cl_mem data = device.buffer();
  cl_event go = make(clCreateUserEvent, device.context);
  cl_event event = nullptr;
  set(device.add, data, data, 1);
  device.launch(device.add, go, &event);
  ok(clSetUserEventStatus(go, -1));
  std::printf("wait %d\n", clWaitForEvents(1, &event));
  device.print(data);
}

void refused() {
  const Device device;
  cl_mem data = device.buffer();
  set(device.add, data, data, 1);
  cl_event never = make(clCreateUserEvent, device.context);
  const size_t indivisible = items - 1;
  std::printf("%d\n", clEnqueueNDRangeKernel(device.queue, device.add, 1, nullptr, &items,
                                             &indivisible, 1, &never, nullptr));
  device.launch(device.add);
  device.print(data);
}

// Four threads share a queue and a buffer; two of them also have a context of their own.
void threads() {
  const Device shared;
  cl_mem data = shared.buffer();
  const std::array<Device, 2> own{Device(), Device(0, CL_DEVICE_TYPE_CPU, 1)};
  std::vector<std::thread> workers;
  workers.reserve(4);
  for (size_t t = 0; t < 4; ++t) {
    cl_kernel kernel = make(clCreateKernel, shared.program, "add");
    workers.emplace_back([&, t, kernel] {
      set(kernel, data, data, 1);
      for (int i = 0; i < 20; ++i) shared.launch(kernel);
      if (t < own.size()) own[t].run_add(own[t].buffer(), nullptr, 1);
    });
  }
  for (std::thread& worker : workers) worker.join();
  for (const Device& device : own) ok(clFinish(device.queue));
  shared.print(data);
}

// Two ranks, then the parent, a child that goes on with the parent's queue, and a new program.
void processes() {
  argument = "1";
  for (int rank = 0; rank < 2; ++rank) {
    if (fork() == 0) return repeat();
  }
  while (wait(nullptr) > 0) {
  }
  const Device device;
  cl_mem data = device.buffer();
  device.run_add(data, data, 1);
  device.print(data);
  std::fflush(stdout);
  if (fork() == 0) {
    device.run_add(data, data, 1);
    return device.print(data);
  }
  wait(nullptr);
  ok(chdir("/"));
  execl(self, self, "repeat", "1", nullptr);
}

void buffers() {
  const Device device;
  cl_mem parent = device.buffer(0, 8 * items);
  const auto part = [&](size_t origin) {
    const cl_buffer_region region{origin, bytes};
    return make(clCreateSubBuffer, parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region);
  };
  cl_mem out = part(4 * bytes);
  cl_mem in = part(bytes);
  ok(clReleaseMemObject(parent));
  device.run_add(out, in, 1);
  device.run_add(out, nullptr, 2);
  device.run_add(device.buffer(CL_MEM_HOST_NO_ACCESS), device.buffer(CL_MEM_HOST_WRITE_ONLY), 3);
  std::vector<int> host(items, 9);
  device.run_add(out, make(clCreateBuffer, device.context, CL_MEM_USE_HOST_PTR, bytes, host.data()),
                 4);
  device.print(out);
}

void arguments() {
  const Device device;
  cl_mem data = device.buffer(0, 2 * items);
  cl_kernel mixed = make(clCreateKernel, device.program, "mixed");
  const std::array<cl_long, 2> triple{0x200000001, 3};
  set(mixed, data, triple);
  ok(clSetKernelArg(mixed, 2, 48, nullptr));
  ok(clEnqueueTask(device.queue, mixed, 0, nullptr, nullptr));

  set(device.add, data, data, 5);
  cl_kernel clone = make(clCloneKernel, device.add);
  set(device.add, data, data, 6);
  const size_t offset = 16;
  ok(clEnqueueNDRangeKernel(device.queue, clone, 1, &offset, &items, nullptr, 0, nullptr, nullptr));
  device.print(data);
}

void images() {
  const Device device;
  cl_mem data = device.buffer();
  cl_kernel pick = make(clCreateKernel, device.program, "pick");
  const cl_image_format format{CL_RGBA, CL_SIGNED_INT8};
  const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, 3, 2, 0, 0, /*image_row_pitch=*/16};
  std::array<char, 32> pixels{};
  std::iota(pixels.begin(), pixels.end(), 0);
  cl_sampler sampler =
      make(clCreateSampler, device.context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST);
  for (const cl_mem_flags access : {0, CL_MEM_HOST_NO_ACCESS}) {
    set(pick, data,
        make(clCreateImage, device.context, CL_MEM_USE_HOST_PTR | access, &format, &shape,
             pixels.data()),
        sampler);
    ok(clEnqueueTask(device.queue, pick, 0, nullptr, nullptr));
  }
  device.print(data);
}

void svm() {
  const Device device;
  auto* block = static_cast<int*>(clSVMAlloc(device.context, CL_MEM_READ_WRITE, 2 * bytes, 0));
  const int three = 3;
  ok(clEnqueueSVMMemFill(device.queue, block, &three, 4, 2 * bytes, 0, nullptr, nullptr));
  ok(clSetKernelArgSVMPointer(device.add, 0, block + items));
  ok(clSetKernelArgSVMPointer(device.add, 1, block));
  ok(clSetKernelArg(device.add, 2, 4, &three));
  device.launch(device.add);
  ok(clSetKernelExecInfo(device.add, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof(void*),
                         static_cast<void*>(&block)));
  device.launch(device.add);
  ok(clFinish(device.queue));
  std::printf("%d\n", block[items]);
  clSVMFree(device.context, block);
}

// In the folder ARGUMENT, which the test has filled with headers.
void link() {
  ok(chdir(argument));
  Device device;
  cl_program header = device.from_text("int stride(void);\n");
  const char* name = "given/step.h";
  const std::array parts{
      device.from_text("#include \"given/step.h\"\n"
                       "kernel void add(global int* out, global const int* in, int k) {\n"
                       "  out[get_global_id(0)] = in[get_global_id(0)] + k * next(); }"),
      device.from_text("#include <first.h>\n/*\n#include \"unused.h\"\n*/\n"
                       "#define QUOTE(x) #x\n#define NAME(x) QUOTE(x)\n"
                       "#include NAME(FOLDER/computed.h)\nint stride(void) { return ONE * TWO; }")};
  ok(clCompileProgram(parts[0], 0, nullptr, "-Dstride=next", 1, &header, &name, nullptr, nullptr));
  ok(clCompileProgram(parts[1], 0, nullptr, "-Dstride=next -I inc -DFOLDER=deep", 0, nullptr,
                      nullptr, nullptr, nullptr));
  device.program =
      make(clLinkProgram, device.context, 0, nullptr, "", 2, parts.data(), nullptr, nullptr);
  device.add = make(clCreateKernel, device.program, "add");
  cl_mem data = device.buffer();
  device.run_add(data, data, 1);
  device.print(data);
}

// Keeps its binary in the file ARGUMENT, as an app with a kernel cache does.
void cached() {
  Device device;
  std::string binary = (std::ostringstream() << std::ifstream(argument).rdbuf()).str();
  if (binary.empty()) {
    device.use(device.from_text("kernel void add(global int* o, global int* i, int k) { *o = K; }"),
               "-DK=4");
    binary.resize(info<size_t>(clGetProgramInfo, device.program, CL_PROGRAM_BINARY_SIZES));
    char* start = binary.data();
    ok(clGetProgramInfo(device.program, CL_PROGRAM_BINARIES, sizeof(void*),
                        static_cast<void*>(&start), nullptr));
    std::ofstream(argument) << binary;
  } else {
    const size_t size = binary.size();
    const auto* start = reinterpret_cast<const unsigned char*>(binary.data());
    device.use(
        make(clCreateProgramWithBinary, device.context, 1, &device.id, &size, &start, nullptr), "");
  }
  cl_mem data = device.buffer();
  device.run_add(data, data, 1);
  device.print(data);
}

// Ends as ARGUMENT says, after five launches.
void ending() {
  const std::string how = argument;
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  const Device device;
  cl_mem data = device.buffer();
  for (int i = 0; i < 5; ++i) device.run_add(data, data, 1);
  if (how == "exit") std::exit(7);
  ok(clFinish(device.queue));
  if (how == "kill") std::raise(SIGKILL);
  if (how == "crash") device.run_add(data, data, -1);
  if (how == "stuck") return device.launch(device.add, make(clCreateUserEvent, device.context));
  ok(clFinish(device.queue));
}

// No file may pass 64 KiB after the first launch, which stands in for a full disk.
void file_limit() {
  const Device device;
  cl_mem data = device.buffer();
  device.run_add(data, data, 1);
  ok(clFinish(device.queue));
  const rlimit limit{64 << 10, 64 << 10};
  setrlimit(RLIMIT_FSIZE, &limit);
  std::vector<int> noise(1 << 16);
  std::generate(noise.begin(), noise.end(), [state = uint64_t{1}]() mutable {
    return (state = state * 6364136223846793005 + 1) >> 40;
  });
  cl_mem large =
      make(clCreateBuffer, device.context, CL_MEM_COPY_HOST_PTR, noise.size() * 4, noise.data());
  for (int i = 0; i < 3; ++i) device.run_add(data, large, 1);
  device.print(data);
}

// One launch, then three through a command buffer. Each result is read once.
void command_buffer() {
  const Device device;
  constexpr size_t count = 64 * items;
  cl_mem data = device.buffer(0, count);
  device.run_add(data, data, 1);
  cl_platform_id platform = info<cl_platform_id>(clGetDeviceInfo, device.id, CL_DEVICE_PLATFORM);
#define FIND(name) \
  reinterpret_cast<name##_fn>(clGetExtensionFunctionAddressForPlatform(platform, #name))
  cl_command_buffer_khr commands = make(FIND(clCreateCommandBufferKHR), 1, &device.queue, nullptr);
  ok(FIND(clCommandNDRangeKernelKHR)(commands, nullptr, nullptr, device.add, 1, nullptr, &items,
                                     &items, 0, nullptr, nullptr, nullptr));
  ok(FIND(clFinalizeCommandBufferKHR)(commands));
  std::vector<int> host(count);
  for (int i = 0; i < 3; ++i) {
    ok(FIND(clEnqueueCommandBufferKHR)(0, nullptr, commands, 0, nullptr, nullptr));
    ok(clFinish(device.queue));
    ok(clEnqueueReadBuffer(device.queue, data, CL_FALSE, 0, count * sizeof(int), host.data(), 0,
                           nullptr, nullptr));
    ok(clFinish(device.queue));
  }
#undef FIND
}

void as_gpu() {
  Device device(0, CL_DEVICE_TYPE_GPU);
  using Text = std::array<char, 4096>;
  const auto context = make(clCreateContextFromType, nullptr, CL_DEVICE_TYPE_GPU, nullptr, nullptr);
  std::printf(
      "%s, type %lu, %u in context, %u units, group %zu, local %lu, sm %u, warp %zu\n",
      info<Text>(clGetDeviceInfo, device.id, CL_DEVICE_NAME).data(),
      info<cl_ulong>(clGetDeviceInfo, device.id, CL_DEVICE_TYPE),
      info<cl_uint>(clGetContextInfo, context, CL_CONTEXT_NUM_DEVICES),
      info<cl_uint>(clGetDeviceInfo, device.id, CL_DEVICE_MAX_COMPUTE_UNITS),
      info<size_t>(clGetKernelWorkGroupInfo, device.add, device.id, CL_KERNEL_WORK_GROUP_SIZE),
      info<cl_ulong>(clGetDeviceInfo, device.id, CL_DEVICE_LOCAL_MEM_SIZE),
      info<cl_uint>(clGetDeviceInfo, device.id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV),
      info<size_t>(clGetKernelWorkGroupInfo, device.add, device.id,
                   CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE));
  device.use(device.from_text(source), "-cl-nv-verbose");
  device.run_add(device.buffer(), nullptr, 1);
  ok(clFinish(device.queue));
}

}  // namespace
}  // namespace app

// PoCL takes its own locks on queues and events in both orders.
extern "C" __attribute__((visibility("default"))) const char* __tsan_default_suppressions() {
  return "deadlock:libpocl";
}

// A forked child starts a writer thread of its own. The symbolizer would get the LD_PRELOAD that
// we started with, and fail to load it; use llvm-symbolizer on the offsets in a report.
extern "C" __attribute__((visibility("default"))) const char* __tsan_default_options() {
  return "die_after_fork=0:atexit_sleep_ms=0:symbolize=0";
}

int main(int argc, char** argv) {
  using namespace app;
  // The driver runs a linker, which could not load a library that was built with a sanitizer.
  unsetenv("LD_PRELOAD");
  self = argv[0];
  if (argc > 2) argument = argv[2];
  const std::map<std::string, void (*)()> scenarios{{"nothing", [] {}},
                                                    {"repeat", repeat},
                                                    {"repeat-and-wait", repeat_and_wait},
                                                    {"dlopen", through_dlopen},
                                                    {"transfers", transfers},
                                                    {"queries", queries},
                                                    {"callback", callback},
                                                    {"user-event", user_event},
                                                    {"failed-event", failed_event},
                                                    {"refused", refused},
                                                    {"threads", threads},
                                                    {"processes", processes},
                                                    {"buffers", buffers},
                                                    {"arguments", arguments},
                                                    {"images", images},
                                                    {"svm", svm},
                                                    {"link", app::link},
                                                    {"cached", cached},
                                                    {"ending", ending},
                                                    {"file-limit", file_limit},
                                                    {"command-buffer", command_buffer},
                                                    {"as-gpu", as_gpu}};
  if (argc < 2 || !scenarios.contains(argv[1])) return 2;
  scenarios.find(argv[1])->second();
}
