// A request for a GPU finds the real devices, and one for a CPU still finds one. A device reports
// vector widths of 1, dedicated local memory and no unified memory. NVIDIA's presets also offer
// cl_nv_device_attribute_query, and their -cl-nv-* build options are dropped.

#include "interpose/device_emulation.h"

#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "interpose/failures.h"
#include "interpose/hooks.h"
#include "interpose/settings.h"

namespace perfcast::interpose {

// The members are the keys of the JSON in PERFCAST_AS.
struct EmulatedGpu {
  std::string machine;
  std::string name;
  std::string vendor;
  cl_uint vendor_id = 0;
  cl_uint compute_units = 0;
  size_t max_work_group_size = 0;
  cl_ulong local_memory = 0;
  cl_uint warp_width = 0;
  std::array<cl_uint, 2> compute_capability{};

  bool is_nvidia() const { return compute_capability[0] != 0; }
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EmulatedGpu, machine, name, vendor, vendor_id, compute_units,
                                   max_work_group_size, local_memory, warp_width,
                                   compute_capability)

namespace {

// Libraries read the compute capability through this extension to choose their tunings.
constexpr cl_name_version nvidia_extension{CL_MAKE_VERSION(1, 0, 0),
                                           "cl_nv_device_attribute_query"};

const EmulatedGpu* read_emulated_gpu() {
  if (settings().emulated_gpu.empty()) return nullptr;
  try {
    auto gpu = base::Json::parse(settings().emulated_gpu).get<EmulatedGpu>();
    base::require(gpu.compute_units > 0 && gpu.max_work_group_size > 0 && gpu.warp_width > 0,
                  "a count is zero");
    return new EmulatedGpu(std::move(gpu));
  } catch (const std::exception& error) {
    base::fail("PERFCAST_AS is malformed ({}); set it with `perfcast record --as`", error.what());
  }
}

// Returns null when no GPU is emulated.
const EmulatedGpu* emulated_gpu() {
  static const EmulatedGpu* const gpu = [] {
    const EmulatedGpu* result = nullptr;
    try_or_stop([&] { result = read_emulated_gpu(); });
    return result;
  }();
  return gpu;
}

template <class T>
T real_info(cl_device_id device, cl_device_info name) {
  return query<T>(driver.clGetDeviceInfo, device, name);
}

// An app that asks for a CPU still gets it, rather than failing where it would have run.
cl_device_type real_type(cl_device_type asked) {
  constexpr cl_device_type others = CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_ACCELERATOR;
  return emulated_gpu() != nullptr && (asked & CL_DEVICE_TYPE_GPU) != 0 ? asked | others : asked;
}

std::optional<cl_int> answer_as_nvidia(const EmulatedGpu& gpu, cl_device_id device,
                                       cl_device_info name, const Reply& reply) {
  switch (name) {
    case CL_DEVICE_EXTENSIONS: {
      std::string list = query_text(driver.clGetDeviceInfo, device, name);
      if (list.find(nvidia_extension.name) != std::string::npos) return std::nullopt;
      if (!list.ends_with(' ')) list += ' ';
      return reply.with_text((list + nvidia_extension.name).c_str());
    }
    case CL_DEVICE_EXTENSIONS_WITH_VERSION: {
      auto list = query_list<cl_name_version>(driver.clGetDeviceInfo, device, name);
      const auto is_it = [](auto& it) { return std::strcmp(it.name, nvidia_extension.name) == 0; };
      if (list.empty() || std::ranges::any_of(list, is_it)) return std::nullopt;
      list.push_back(nvidia_extension);
      return reply.with_list(list);
    }
    case CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV:
      return reply.with<cl_uint>(gpu.compute_capability[0]);
    case CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV:
      return reply.with<cl_uint>(gpu.compute_capability[1]);
    case CL_DEVICE_WARP_SIZE_NV: return reply.with<cl_uint>(gpu.warp_width);
    case CL_DEVICE_REGISTERS_PER_BLOCK_NV:
      return reply.with<cl_uint>(gpu.compute_capability[0] >= 3 ? 65536 : 32768);
    case CL_DEVICE_GPU_OVERLAP_NV: return reply.with<cl_bool>(CL_TRUE);
    case CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV:
    case CL_DEVICE_INTEGRATED_MEMORY_NV: return reply.with<cl_bool>(CL_FALSE);
    default: return std::nullopt;
  }
}

// Returns nothing where the real device should answer.
std::optional<cl_int> answer(const EmulatedGpu& gpu, cl_device_id device, cl_device_info name,
                             const Reply& reply) {
  switch (name) {
    case CL_DEVICE_TYPE: return reply.with<cl_device_type>(CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_NAME: return reply.with_text(gpu.name.c_str());
    case CL_DEVICE_VENDOR: return reply.with_text(gpu.vendor.c_str());
    case CL_DEVICE_VENDOR_ID: return reply.with<cl_uint>(gpu.vendor_id);
    case CL_DEVICE_MAX_COMPUTE_UNITS: return reply.with<cl_uint>(gpu.compute_units);
    case CL_DEVICE_HOST_UNIFIED_MEMORY: return reply.with<cl_bool>(CL_FALSE);
    case CL_DEVICE_LOCAL_MEM_TYPE: return reply.with<cl_device_local_mem_type>(CL_LOCAL);
    case CL_DEVICE_LOCAL_MEM_SIZE:
      return reply.with<cl_ulong>(std::min(gpu.local_memory, real_info<cl_ulong>(device, name)));
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
      return reply.with<size_t>(std::min(gpu.max_work_group_size, real_info<size_t>(device, name)));
    case CL_DEVICE_MAX_WORK_ITEM_SIZES: {
      auto sizes = query_list<size_t>(driver.clGetDeviceInfo, device, name);
      for (size_t& size : sizes) size = std::min(size, gpu.max_work_group_size);
      return reply.with_list(sizes);
    }
    case CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE: return reply.with<size_t>(gpu.warp_width);
    // A GPU's lanes are scalar. Zero means that the type is missing, and stays.
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_INT:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE:
      return reply.with<cl_uint>(std::min(1U, real_info<cl_uint>(device, name)));
    default: return gpu.is_nvidia() ? answer_as_nvidia(gpu, device, name, reply) : std::nullopt;
  }
}

}  // namespace

trace::Device describe_device(cl_device_id device) {
  const auto text = [&](cl_device_info name) {
    return query_text(driver.clGetDeviceInfo, device, name);
  };
  const auto type = real_info<cl_device_type>(device, CL_DEVICE_TYPE);
  const char* other = (type & CL_DEVICE_TYPE_CPU) != 0 ? "cpu" : "other";
  trace::Device result{
      .name = text(CL_DEVICE_NAME),
      .vendor = text(CL_DEVICE_VENDOR),
      .type = (type & CL_DEVICE_TYPE_GPU) != 0 ? "gpu" : other,
      .platform =
          query_text(driver.clGetPlatformInfo,
                     real_info<cl_platform_id>(device, CL_DEVICE_PLATFORM), CL_PLATFORM_NAME),
      .version = text(CL_DEVICE_VERSION),
      .extensions = base::split(text(CL_DEVICE_EXTENSIONS), ' '),
      .images = real_info<cl_bool>(device, CL_DEVICE_IMAGE_SUPPORT) != CL_FALSE,
      .emulated_machine = emulated_gpu() != nullptr ? emulated_gpu()->machine : ""};
  std::erase(result.extensions, "");
  if (result.version >= "OpenCL 3") {
    for (const cl_name_version& feature :
         query_list<cl_name_version>(driver.clGetDeviceInfo, device, CL_DEVICE_OPENCL_C_FEATURES)) {
      result.extensions.emplace_back(feature.name, ::strnlen(feature.name, sizeof(feature.name)));
    }
  }
  return result;
}

std::optional<std::string> options_for_real_device(const char* options) {
  if (options == nullptr || emulated_gpu() == nullptr || !emulated_gpu()->is_nvidia()) {
    return std::nullopt;
  }
  std::string kept = std::string(" ") + options;
  for (size_t at = 0; (at = kept.find(" -cl-nv-", at)) != std::string::npos;) {
    kept.erase(at, kept.find(' ', at + 1) - at);
  }
  return kept.erase(0, 1);
}

cl_int hooks::clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint capacity,
                             cl_device_id* devices, cl_uint* count) {
  return driver.clGetDeviceIDs(platform, real_type(type), capacity, devices, count);
}

cl_context hooks::clCreateContextFromType(
    const cl_context_properties* properties, cl_device_type type,
    void(CL_CALLBACK* notify)(const char*, const void*, size_t, void*), void* data, cl_int* error) {
  return driver.clCreateContextFromType(properties, real_type(type), notify, data, error);
}

cl_int hooks::clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void* value,
                              size_t* needed) {
  std::optional<cl_int> result;
  const EmulatedGpu* gpu = emulated_gpu();
  // An invalid handle goes to the driver, which refuses it.
  if (gpu != nullptr && real_info<cl_device_type>(device, CL_DEVICE_TYPE) != 0) {
    try_or_stop([&] { result = answer(*gpu, device, name, {size, value, needed}); });
  }
  return result ? *result : driver.clGetDeviceInfo(device, name, size, value, needed);
}

cl_int hooks::clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                       cl_kernel_work_group_info name, size_t size, void* value,
                                       size_t* needed) {
  const cl_int error = driver.clGetKernelWorkGroupInfo(kernel, device, name, size, value, needed);
  const EmulatedGpu* gpu = emulated_gpu();
  if (gpu == nullptr || error != CL_SUCCESS || value == nullptr) return error;
  auto* number = static_cast<size_t*>(value);
  if (name == CL_KERNEL_WORK_GROUP_SIZE) *number = std::min(*number, gpu->max_work_group_size);
  if (name == CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE) *number = gpu->warp_width;
  return error;
}

}  // namespace perfcast::interpose
