#include "gpu/replay/jit/engine.h"

#include <CL/cl.h>
#include <llvm/ExecutionEngine/Orc/CompileUtils.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>

#include <deque>

#include "base/error.h"
#include "gpu/replay/jit/compile.h"
#include "trace/kernel/abi.h"

namespace perfcast::replay {
namespace {

namespace orc = llvm::orc;
using Entry = void(uint8_t* memory, uint8_t* words, uint8_t* lanes, uint8_t* records,
                   uint8_t* totals);

template <class T>
T checked(llvm::Expected<T> result) {
  if (!result)
    base::fail("LLVM's JIT cannot compile it: {}; try --engine pocl", toString(result.takeError()));
  return std::move(*result);
}

// The layout that PoCL's image builtins read.
struct ImageDescription {
  uint8_t* pixels;
  int width, height, depth, layers, row_bytes, slice_bytes, mip_levels, samples;
  int channel_order, channel_type, channels, channel_bytes;
};

ImageDescription describe(const trace::Image& image, uint8_t* pixels) {
  const auto [width, rows, slices] = image.extent;
  const auto is = [](uint32_t value, std::initializer_list<uint32_t> list) {
    return llvm::is_contained(list, value);
  };
  const bool one_row = is(image.type, {CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE1D_BUFFER,
                                       CL_MEM_OBJECT_IMAGE1D_ARRAY});
  const uint32_t channel_bytes =
      is(image.channel_type, {CL_SNORM_INT8, CL_UNORM_INT8, CL_SIGNED_INT8, CL_UNSIGNED_INT8}) ? 1
      : is(image.channel_type, {CL_SIGNED_INT32, CL_UNSIGNED_INT32, CL_FLOAT})                 ? 4
                                                                                               : 2;
  // PoCL's builtins misread the others.
  base::require(is(image.channel_order, {CL_A, CL_R, CL_RG, CL_RGBA, CL_BGRA, CL_ARGB}),
                "it uses an image whose channel order ({:#x}) replay does not support",
                image.channel_order);
  ImageDescription description{.pixels = pixels};
  description.width = width;
  description.height = one_row ? 0 : rows;
  description.depth = image.type == CL_MEM_OBJECT_IMAGE3D ? slices : 0;
  description.layers = image.type == CL_MEM_OBJECT_IMAGE1D_ARRAY   ? rows
                       : image.type == CL_MEM_OBJECT_IMAGE2D_ARRAY ? slices
                                                                   : 0;
  description.row_bytes = width * image.pixel_bytes;
  description.slice_bytes = description.row_bytes * (one_row ? 1 : rows);
  description.channel_order = image.channel_order;
  description.channel_type = image.channel_type;
  description.channels = image.pixel_bytes / channel_bytes;
  description.channel_bytes = channel_bytes;
  return description;
}

class JitExecutor final : public Executor {
 public:
  JitExecutor(Entry* entry, bool flushes_denormals, Arguments& arguments)
      : entry_(entry), flushes_denormals_(flushes_denormals), arguments_(arguments) {
    for (size_t i = 0; i < arguments.launch.arguments.size(); ++i) {
      const trace::Argument& argument = arguments.launch.arguments[i];
      if (argument.kind != trace::Argument::Kind::image) continue;
      images_.push_back(
          describe(*arguments.launch.memories[argument.memory].image,
                   &arguments.memory[arguments.plan.memory_offsets[argument.memory]]));
      arguments.words.as<void*>()[trace::abi::slot(arguments.kernel.regions.size(), i) +
                                  trace::abi::image_handle] = &images_.back();
    }
  }

  void run() override {
#ifdef __x86_64__
    constexpr unsigned flush_to_zero = 0x8040;  // for results and for operands
    const unsigned modes = __builtin_ia32_stmxcsr();
    if (flushes_denormals_) __builtin_ia32_ldmxcsr(modes | flush_to_zero);
#endif
    entry_(arguments_.memory.data(), arguments_.words.data(), arguments_.lanes.data(),
           arguments_.records.data(), arguments_.totals.data());
#ifdef __x86_64__
    if (flushes_denormals_) __builtin_ia32_ldmxcsr(modes);
#endif
  }

 private:
  Entry* entry_;
  bool flushes_denormals_;
  Arguments& arguments_;
  std::deque<ImageDescription> images_;
};

class JitEngine final : public Engine {
 public:
  JitEngine(const std::map<std::string, std::string>& bitcode, bool flushes_denormals,
            unsigned threads)
      : bitcode_(bitcode), flushes_denormals_(flushes_denormals), threads_(threads) {}

  std::string name() const override { return "LLVM's JIT"; }
  unsigned threads() const override { return threads_; }

  void compile(const trace::Kernel& kernel) override {
    if (entries_.contains(kernel.entry)) return;
    if (!jit_) start();
    auto context = std::make_unique<llvm::LLVMContext>();
    context->setDiscardValueNames(true);
    // By default LLVM prints a warning, and exits on an error.
    context->setDiagnosticHandlerCallBack([](const llvm::DiagnosticInfo*, void*) {});
    std::unique_ptr<llvm::Module> module =
        native_module(bitcode_.at(kernel.entry), kernel, *machine_, *context);
    llvm::cantFail(jit_->addIRModule({std::move(module), std::move(context)}));
    Entry* entry = checked(jit_->lookup(kernel.entry)).toPtr<Entry>();
    entries_[kernel.entry] = entry;
  }

  std::unique_ptr<Executor> bind(Arguments& arguments, unsigned /*thread*/) override {
    return std::make_unique<JitExecutor>(entries_.at(arguments.kernel.entry), flushes_denormals_,
                                         arguments);
  }

 private:
  void start() {
    // These passes cost more time than they gain on code that mostly records.
    const std::array options{"perfcast-jit",
                             "-disable-lsr",
                             "-disable-x86-domain-reassignment",
                             "-disable-constant-hoisting",
                             "-enable-misched=false",
                             "-disable-copyprop",
                             "-disable-mergeicmps",
                             "-disable-postra-machine-licm",
                             "-disable-early-taildup",
                             "-disable-tail-duplicate",
                             "-disable-branch-fold"};
    llvm::cl::ParseCommandLineOptions(options.size(), options.data());
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    orc::JITTargetMachineBuilder target = checked(orc::JITTargetMachineBuilder::detectHost());
    target.setCodeGenOptLevel(llvm::CodeGenOptLevel::Less);
    machine_ = checked(target.createTargetMachine());
    jit_ = checked(orc::LLJITBuilder()
                       .setJITTargetMachineBuilder(target)
                       .setDataLayout(machine_->createDataLayout())
                       .setCompileFunctionCreator([this](const auto& /*target*/) {
                         return std::make_unique<orc::SimpleCompiler>(*machine_);
                       })
                       .setPlatformSetUp(orc::setUpInactivePlatform)
                       .create());
  }

  const std::map<std::string, std::string>& bitcode_;
  bool flushes_denormals_;
  unsigned threads_;
  std::unique_ptr<llvm::TargetMachine> machine_;
  std::unique_ptr<orc::LLJIT> jit_;
  std::map<std::string, Entry*> entries_;
};

}  // namespace

std::unique_ptr<Engine> make_jit_engine(const std::map<std::string, std::string>& bitcode,
                                        bool flushes_denormals, unsigned threads) {
  return std::make_unique<JitEngine>(bitcode, flushes_denormals, threads);
}

}  // namespace perfcast::replay
