#include "kernelpass/compile.h"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "base/error.h"
#include "kernelpass/analysis.h"
#include "kernelpass/frontend.h"
#include "kernelpass/instrument.h"
#include "kernelpass/limit_loops.h"
#include "kernelpass/lower.h"
#include "kernelpass/optimise.h"
#include "kernelpass/place.h"
#include "kernelpass/printer.h"
#include "kernelpass/serialise.h"

namespace perfcast::kernelpass {
namespace {

// Without a handler, LLVM prints warnings and exits on an error.
void keep_errors(const llvm::DiagnosticInfo* diagnostic, void* messages) {
  if (diagnostic->getSeverity() != llvm::DS_Error) return;
  llvm::raw_string_ostream stream(*static_cast<std::string*>(messages));
  llvm::DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
}

// The order of the passes.
trace::Kernel transform(llvm::Function& function, Mode mode) {
  lower_kernel(function);  // makes loops and barriers, so it comes before they are looked for
  normalise_loops(function);
  Analysis analysis;
  find_regions(function, analysis);
  find_sites(function, analysis);
  find_dependences(function, analysis);  // while the code is still only the user's
  count_arithmetic(function);
  limit_loops(function, analysis);
  if (mode == Mode::record) {
    record_accesses(analysis);
  } else {
    count_accesses(analysis);
  }
  place_memory(function, analysis);      // after the records, which hold the kernel's own pointers
  serialise(function, analysis.kernel);  // last, so that the other passes' values are saved too
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  base::require(!llvm::verifyFunction(function, &stream),
                "perfcast made invalid IR of it, which is a bug: {}", problems.substr(0, 300));
  return analysis.kernel;
}

// A module with nothing else in it. An instrumented kernel uses no variable and no other function.
std::string bitcode_of(llvm::Function& kernel) {
  llvm::stripDebugInfo(kernel);
  llvm::ValueToValueMapTy copies;
  const std::unique_ptr<llvm::Module> module =
      llvm::CloneModule(*kernel.getParent(), copies,
                        [&](const llvm::GlobalValue* value) { return value == &kernel; });
  llvm::StripDebugInfo(*module);
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  llvm::WriteBitcodeToFile(*module, stream);
  return bytes;
}

}  // namespace

CompiledProgram compile(const std::vector<SourceUnit>& units, const trace::Device& device,
                        const std::vector<std::string>& kernels, Mode mode, Form form) {
  llvm::LLVMContext context;
  std::string errors;
  context.setDiagnosticHandlerCallBack(keep_errors, &errors);
  const std::unique_ptr<llvm::Module> module = parse(units.at(0), device, context);
  for (const SourceUnit& unit : llvm::drop_begin(units)) {
    if (llvm::Linker::linkModules(*module, parse(unit, device, context))) {
      base::fail("its sources do not link: {}", errors);
    }
  }
  CompiledProgram program;
  for (llvm::Function& function : *module) {
    if (!function.isDeclaration() && function.getCallingConv() == llvm::CallingConv::SPIR_KERNEL)
      program.defined.emplace_back(function.getName());
    if (!function.isDeclaration() && !llvm::is_contained(kernels, function.getName())) {
      function.setLinkage(llvm::GlobalValue::InternalLinkage);
    }
    lower_vector_accesses(function);
  }
  optimise(*module, llvm::none_of(units, wants_no_optimisation));

  Printer printer;
  for (const std::string& name : kernels) {
    trace::Kernel kernel;
    try {
      llvm::Function* function = module->getFunction(name);
      base::require(function != nullptr && !function->isDeclaration() &&
                        function->getCallingConv() == llvm::CallingConv::SPIR_KERNEL,
                    "the source has no kernel called {}", name);
      kernel = transform(*function, mode);
      kernel.entry = fmt::format("pc_kernel{}", program.kernels.size());
      if (form == Form::bitcode) {
        program.bitcode[kernel.entry] = bitcode_of(*function);
      } else {
        printer.add_kernel(*function, kernel.entry);
      }
    } catch (const base::Error& error) {
      kernel = {.unsupported = error.what()};
    }
    kernel.name = name;
    program.kernels.push_back(std::move(kernel));
  }
  if (form == Form::bitcode) return program;
  program.source = printer.source();
  program.has_prototypes = printer.has_prototypes();
  return program;
}

}  // namespace perfcast::kernelpass
