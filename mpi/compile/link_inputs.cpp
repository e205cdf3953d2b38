#include "mpi/compile/link_inputs.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Object/Archive.h>
#include <llvm/Object/ELFObjectFile.h>
#include <llvm/Support/Regex.h>

#include "base/error.h"
#include "base/text.h"
#include "mpi/prune/externals.h"
#include "mpi/runtime/program.h"

namespace perfcast::mpi {

using namespace llvm;

namespace {

namespace fs = std::filesystem;

// Empty if there is none.
StringRef ir_in(const object::Binary& binary) {
  const auto* file = dyn_cast<object::ObjectFile>(&binary);
  if (file == nullptr) return "";
  for (const object::SectionRef& section : file->sections()) {
    if (expectedToOptional(section.getName()) == StringRef(ir_section))
      return expectedToOptional(section.getContents()).value_or("");
  }
  return "";
}

bool has_variables(const object::Binary& binary) {
  const auto* file = dyn_cast<object::ELFObjectFileBase>(&binary);
  return file != nullptr && any_of(file->sections(), [](const object::SectionRef& section) {
           const StringRef name = expectedToOptional(section.getName()).value_or("");
           return section.getSize() > 0 && matches_any(name, ".data* .bss* .tdata* .tbss*") &&
                  !matches_any(name, ".data.rel.ro* .data.DW.ref.* .data.rel.local.DW.ref.*");
         });
}

template <class Symbols>
void add_symbols(const Symbols& symbols, const std::string& file, bool stateful,
                 LinkInputs& inputs) {
  for (const object::BasicSymbolRef& symbol : symbols) {
    const uint32_t flags = expectedToOptional(symbol.getFlags()).value_or(0);
    std::string name;
    raw_string_ostream stream(name);
    consumeError(symbol.printName(stream));
    if ((flags & (object::SymbolRef::SF_Undefined | object::SymbolRef::SF_Common)) != 0) {
      inputs.foreign_uses.emplace(name, file);
    } else if (stateful && (flags & object::SymbolRef::SF_Global) != 0) {
      inputs.foreign_state.emplace(name, file);
    }
  }
}

// True if it carries IR.
bool add_object(const object::Binary& binary, const std::string& name, LinkInputs& inputs) {
  if (!ir_in(binary).empty()) return true;
  if (const auto* file = dyn_cast<object::SymbolicFile>(&binary))
    add_symbols(file->symbols(), name, has_variables(binary), inputs);
  return false;
}

bool add_archive(const object::Archive& archive, const base::Path& path, LLVMContext& context,
                 LinkInputs& inputs) {
  bool only_ir = true;
  Error error = Error::success();
  for (const object::Archive::Child& child : archive.children(error)) {
    const auto member = expectedToOptional(child.getAsBinary(&context));
    const std::string name = fmt::format("{}({})", path.string(),
                                         expectedToOptional(child.getName()).value_or("").str());
    only_ir &= member && add_object(**member, name, inputs);
  }
  return !errorToBool(std::move(error)) && only_ir;
}

// Each file has a line "FILE:" of its own. Some linkers escape as make does.
std::vector<base::Path> files_in(const base::Path& dependencies) {
  std::vector<base::Path> files;
  std::set<base::Path> seen;
  for (std::string line : base::split(base::read_file(dependencies), '\n')) {
    if (!line.ends_with(':')) continue;
    line.pop_back();
    std::error_code gone;
    const bool escaped = !fs::exists(line, gone);
    for (size_t at = 0; escaped && (at = line.find_first_of("\\$", at)) != std::string::npos; ++at)
      line.erase(at, 1);
    if (const base::Path path = fs::canonical(line, gone); !gone && seen.insert(path).second)
      files.emplace_back(line);
  }
  return files;
}

std::unique_ptr<Module> link_parts(const base::Path& file, LLVMContext& context,
                                   const std::string& messages) {
  auto whole = std::make_unique<Module>("prediction", context);
  const auto binary = expectedToOptional(object::createBinary(file.string()));
  Linker linker(*whole);
  for (StringRef ir = binary ? ir_in(*binary->getBinary()) : ""; ir.size() > 8;) {
    const uint64_t size = support::endian::read64le(ir.data());
    auto part = parseBitcodeFile({ir.substr(8, size), "an object's IR"}, context);
    if (!part)
      base::fail("an object's IR is damaged; build it again: {}", toString(part.takeError()));
    if (linker.linkInModule(std::move(*part)))
      base::fail("the objects' IR cannot be linked: {}", messages);
    ir = ir.substr(alignTo(8 + size, 8));
  }
  return whole;
}

// Makes a library's hidden symbols internal, so that they cannot clash with another file's.
void hide(Module& module) {
  for (GlobalValue& value : module.global_values()) {
    if (!value.hasHiddenVisibility() || value.isDeclaration() || value.getName() == "main")
      continue;
    value.setLinkage(GlobalValue::InternalLinkage);
    if (auto* object = dyn_cast<GlobalObject>(&value)) object->setComdat(nullptr);
  }
}

}  // namespace

bool is_mpi_library(const std::string& name) {
  return Regex(R"(^lib(mpi|mpi_cxx|mpi_mpifh|mpi_usempi.*|open-rte|open-pal|perfcast-mpi)\.)")
      .match(name);
}

LinkInputs read_link_inputs(const base::Path& program, const base::Path& dependencies) {
  LinkInputs inputs{program};
  LLVMContext context;
  for (const base::Path& path : files_in(dependencies)) {
    // Our run-time gives each rank its own state in the languages' libraries.
    if (is_mpi_library(path.filename()) ||
        matches_any(path.filename().string(), "libFortran* libclang_rt.*"))
      continue;
    const auto file = expectedToOptional(object::createBinary(path.string(), &context));
    if (!file) continue;  // a linker's script
    const object::Binary& binary = *file->getBinary();
    const auto* elf = dyn_cast<object::ELFObjectFileBase>(&binary);
    const auto* archive = dyn_cast<object::Archive>(&binary);
    if (elf != nullptr && elf->getEType() == ELF::ET_DYN) {
      const bool foreign = ir_in(binary).empty();
      (foreign ? inputs.foreign_libraries : inputs.libraries_with_ir).push_back(path);
      if (foreign) add_symbols(elf->getDynamicSymbolIterators(), path, false, inputs);
      if (foreign) continue;
      for (const object::SymbolRef& symbol : elf->getDynamicSymbolIterators()) {
        if ((expectedToOptional(symbol.getFlags()).value_or(0) & symbol.SF_Undefined) == 0)
          inputs.library_symbols.emplace(expectedToOptional(symbol.getName()).value_or(""));
      }
    } else if (archive != nullptr ? add_archive(*archive, path, context, inputs)
                                  : add_object(binary, path, inputs)) {
      inputs.only_ir.insert(fs::canonical(path));
    }
  }
  return inputs;
}

std::unique_ptr<Module> link_ir(const LinkInputs& inputs, LLVMContext& context) {
  std::string messages;
  context.setDiagnosticHandlerCallBack(
      [](const DiagnosticInfo* diagnostic, void* text) {
        raw_string_ostream stream(*static_cast<std::string*>(text));
        DiagnosticPrinterRawOStream printer(stream);
        diagnostic->print(printer);
      },
      &messages);
  std::unique_ptr<Module> whole = link_parts(inputs.program, context, messages);
  // In reverse order, since a library's constructors run before those of its users.
  std::unique_ptr<Module> libraries = std::make_unique<Module>("prediction", context);
  for (const base::Path& path : reverse(inputs.libraries_with_ir)) {
    std::unique_ptr<Module> library = link_parts(path, context, messages);
    hide(*library);
    if (Linker::linkModules(*libraries, std::move(library), Linker::OverrideFromSrc))
      base::fail("the IR of {} cannot be linked: {}", path.string(), messages);
  }
  if (!inputs.libraries_with_ir.empty()) {
    if (Linker::linkModules(*libraries, std::move(whole), Linker::OverrideFromSrc))
      base::fail("the libraries' IR cannot be linked with the program's: {}", messages);
    whole = std::move(libraries);
  }
  context.setDiagnosticHandlerCallBack(nullptr);
  for (GlobalAlias& alias : make_early_inc_range(whole->aliases())) {
    alias.replaceAllUsesWith(alias.getAliasee());
    alias.eraseFromParent();
  }
  return whole;
}

}  // namespace perfcast::mpi
