#include "gpu/predict/call.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "gpu/pipeline/sources.h"
#include "gpu/predict/arguments.h"

namespace perfcast::gpu {
namespace {

// What today's GPUs have in common.
trace::Device generic_gpu() {
  return kernelpass::with_own_extensions(
      {.type = "gpu",
       .version = "OpenCL 3.0",
       .extensions = {"cl_khr_byte_addressable_store", "cl_khr_fp64",
                      "cl_khr_global_int32_base_atomics", "cl_khr_global_int32_extended_atomics",
                      "cl_khr_local_int32_base_atomics", "cl_khr_local_int32_extended_atomics",
                      "cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics",
                      "__opencl_c_int64", "__opencl_c_fp64", "__opencl_c_images",
                      "__opencl_c_generic_address_space", "__opencl_c_atomic_order_seq_cst",
                      "__opencl_c_atomic_order_acq_rel", "__opencl_c_atomic_scope_device",
                      "__opencl_c_work_group_collective_functions"},
       .images = true});
}

trace::Language language_of(const base::Path& file, const std::string& text) {
  const std::string extension = base::lower_case(file.extension().string());
  if (extension == ".hip" || text.find("hip/hip_runtime.h") != std::string::npos)
    return trace::Language::hip;
  return extension == ".cu" || extension == ".cuh" ? trace::Language::cuda
                                                   : trace::Language::opencl_c;
}

std::vector<kernelpass::SourceUnit> read_source(const Request& request, const trace::Device& device,
                                                Result& result) {
  const base::Path file = request.input;
  kernelpass::SourceUnit unit{
      .name = file.filename(),
      .text = request.source_text ? *request.source_text : read_kernel_file(file),
      .options = request.call->build_options,
      .directory = std::filesystem::current_path(),
      .include_folders = request.call->include_folders};
  unit.include_folders.insert(unit.include_folders.begin(),
                              std::filesystem::absolute(file).parent_path());
  unit.language = language_of(file, unit.text);
  if (unit.language != trace::Language::opencl_c) {
    unit.name = file;
    unit.has_file = true;
    if (request.call->kernel.find('<') != std::string::npos) unit.instance = request.call->kernel;
  }
  std::vector units{unit};
  define_macros(units, request.edits.defines);
  if ((unit.text + unit.options).find("include") == std::string::npos) return units;
  read_headers(units[0], device);
  for (const auto& [path, text] : units[0].headers) result.headers[path] = base::hash_of(text);
  define_macros(units, request.edits.defines);
  return units;
}

}  // namespace

std::string read_kernel_file(const std::string& file) {
  base::require<base::UsageError>(
      !std::filesystem::is_directory(file),
      "{} is a folder, and predict takes a kernel's source; `perfcast report` reads recordings",
      file);
  return base::read_source(file);
}

void prepare_call(const Request& request, Assignment& assignment, Task& task, Result& result) {
  const trace::Device device = generic_gpu();
  const std::vector<kernelpass::SourceUnit> units = read_source(request, device, result);
  std::string name = request.call->kernel;
  kernelpass::CompiledProgram compiled = compile_into(assignment, units, device, {name});
  if (name.empty() && compiled.defined.size() == 1)
    compiled = compile_into(assignment, units, device, {name = compiled.defined[0]});
  base::require(!compiled.defined.empty(), "{} defines no kernel; {}", request.input,
                units[0].has_file ? "give a template's arguments with -k, as in -k 'scale<float>'"
                                  : "it must be OpenCL C, saved as UTF-8");
  base::require<base::UsageError>(
      std::ranges::count(compiled.defined, name) > 0,
      "{}choose one of the kernels of {} with -k: {}",
      name.empty() ? "" : fmt::format("there is no kernel called {}; ", name), request.input,
      fmt::join(compiled.defined, ", "));
  task.launch = {.number = 1, .device = device, .kernel = compiled.kernels[0]};
  base::require(task.launch.kernel.unsupported.empty(), "cannot run {}: {}", name,
                task.launch.kernel.unsupported);
  attach_sources(task.launch, units, request.input);
  task.recorded.kernel = name;
  result.steering_zeros = bind_arguments(*request.call, units[0], device, task);
  task.launch.layout.range = task.recorded.range;
}

}  // namespace perfcast::gpu
