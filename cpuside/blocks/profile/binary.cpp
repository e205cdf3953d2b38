#include "cpuside/blocks/profile/binary.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/DebugInfo/DWARF/DWARFDebugFrame.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/Object/BuildID.h>
#include <llvm/Object/ELFObjectFile.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "base/error.h"

namespace perfcast::blocks {
namespace {

using namespace llvm;
using Elf = object::ELF64LEObjectFile;
using OwnedFile = object::OwningBinary<object::ObjectFile>;

template <class T>
T checked(Expected<T> value) {
  if (!value) base::fail("it cannot be read as ELF: {}", toString(value.takeError()));
  return std::move(*value);
}

void ignore(Error error) { consumeError(std::move(error)); }

std::unique_ptr<DWARFContext> dwarf_of(const object::ObjectFile& file) {
  return DWARFContext::create(file, DWARFContext::ProcessDebugRelocations::Process, nullptr, "",
                              ignore, ignore);
}

// Of several names for one address, the public one without underscores is the one users know.
void add_symbols(object::ELFObjectFileBase::elf_symbol_iterator_range symbols,
                 std::map<uint64_t, Function>& functions) {
  for (const object::ELFSymbolRef& symbol : symbols) {
    const uint8_t type = symbol.getELFType();
    if ((type != ELF::STT_FUNC && type != ELF::STT_GNU_IFUNC) || symbol.getSize() == 0 ||
        (checked(symbol.getFlags()) & object::SymbolRef::SF_Undefined) != 0)
      continue;
    // An unlinked file's sections all begin at 0; only the first with code is taken.
    if (symbol.getObject()->isRelocatableObject() &&
        checked(checked(symbol.getSection())->getName()) != ".text")
      continue;
    const uint64_t address = checked(symbol.getAddress());
    const std::string name = checked(symbol.getName()).split('@').first.str();
    Function& function = functions[address];
    const auto rank = [](const std::string& text) {
      return std::pair(text.find_first_not_of('_'), text.size());
    };
    if (function.symbol.empty() || rank(name) < rank(function.symbol)) function.symbol = name;
    function.address = address;
    function.end = std::max(function.end, address + symbol.getSize());
  }
}

std::string stem_of(const std::string& symbol) { return symbol.substr(0, symbol.find(".cold")); }

}  // namespace

struct Binary::Files {
  OwnedFile main;
  OwnedFile debug;
  const Elf* elf = nullptr;
  std::unique_ptr<DWARFContext> lines;
};

const char* name_of(Isa isa) { return isa == Isa::x86_64 ? "x86-64" : "aarch64"; }

std::string Function::name() const {
  return symbol.empty() ? fmt::format("{:#x}", address) : demangle(symbol);
}

Binary::Binary(const std::string& path) : files_(std::make_unique<Files>()) {
  std::error_code absent;
  base::require(std::filesystem::is_regular_file(path, absent),
                "the file is gone, or is no regular file");
  files_->main = checked(object::ObjectFile::createObjectFile(path));
  const Elf* elf = files_->elf = dyn_cast<Elf>(files_->main.getBinary());
  base::require(
      elf != nullptr && (elf->getArch() == Triple::x86_64 || elf->getArch() == Triple::aarch64),
      "it is not 64-bit ELF for x86-64 or AArch64");
  isa_ = elf->getArch() == Triple::x86_64 ? Isa::x86_64 : Isa::aarch64;
  const object::BuildIDRef id = object::getBuildID(elf);
  build_id_ = toHex(id, true);
  if (const auto debug = id.size() > 1 ? object::BuildIDFetcher({}).fetch(id) : std::nullopt) {
    if (auto file = expectedToOptional(object::ObjectFile::createObjectFile(*debug)))
      files_->debug = std::move(*file);
  }
  read_layout();
  read_functions();
}

Binary::~Binary() = default;

void Binary::read_layout() {
  const auto& file = files_->elf->getELFFile();
  const auto add = [&](uint64_t address, uint64_t offset, uint64_t size) {
    base::require(offset <= file.getBufSize() && size <= file.getBufSize() - offset,
                  "it is cut short");
    segments_.push_back({address, offset, size});
  };
  for (const auto& header : checked(file.program_headers())) {
    if (header.p_type == ELF::PT_LOAD) add(header.p_vaddr, header.p_offset, header.p_filesz);
  }
  for (const auto& section : checked(file.sections())) {
    if (files_->elf->isRelocatableObject()) {
      if (checked(file.getSectionName(section)) == ".text")
        add(0, section.sh_offset, section.sh_size);
    } else if (section.sh_type == ELF::SHT_RELA) {
      for (const auto& relocation : checked(file.relas(section))) {
        if (relocation.getType(false) == file.getRelativeRelocationType())
          relocated_[relocation.r_offset] = relocation.r_addend;
      }
    }
  }
}

void Binary::read_functions() {
  const Elf& elf = *files_->elf;
  std::map<uint64_t, Function> found;
  add_symbols(elf.symbols(), found);
  add_symbols(elf.getDynamicSymbolIterators(), found);
  if (const auto* debug = dyn_cast_or_null<Elf>(files_->debug.getBinary()))
    add_symbols(debug->symbols(), found);
  const auto add_uncovered = [&](uint64_t address, uint64_t size, const std::string& symbol) {
    const auto next = found.upper_bound(address);
    if (size > 0 && (next == found.begin() || !std::prev(next)->second.contains(address)))
      found[address] = {address, address + size, symbol};
  };
  for (const object::SectionRef& section : elf.sections()) {
    const StringRef name = checked(section.getName());
    if (section.isText() && name.starts_with(".plt"))
      add_uncovered(section.getAddress(), section.getSize(), name.str());
  }
  const std::unique_ptr<DWARFContext> dwarf = dwarf_of(elf);
  const auto frames = expectedToOptional(dwarf->getEHFrame());
  if (frames && !elf.isRelocatableObject()) {
    for (const dwarf::FrameEntry& entry : (*frames)->entries()) {
      const auto* range = dyn_cast<dwarf::FDE>(&entry);
      // A signal trampoline's begins a byte early, inside the instruction before it.
      if (range == nullptr || range->getLinkedCIE()->getAugmentationString().contains('S'))
        continue;
      add_uncovered(range->getInitialLocation(), range->getAddressRange(), "");
    }
  }
  for (auto& [address, function] : found) {
    if (!functions_.empty() && functions_.back().end > address) {
      // A second entry point: the first function ends here, and this one runs on to the end of
      // both.
      function.end = std::max(function.end, std::exchange(functions_.back().end, address));
    }
    function.end = std::min(function.end, address + bytes_at(address).size());
    if (!function.symbol.empty()) by_stem_.emplace(stem_of(function.symbol), functions_.size());
    functions_.push_back(std::move(function));
  }
}

const Function* Binary::function_at(uint64_t address) const {
  const auto next = std::ranges::upper_bound(functions_, address, {}, &Function::address);
  return next != functions_.begin() && std::prev(next)->contains(address) ? &*std::prev(next)
                                                                          : nullptr;
}

std::vector<const Function*> Binary::hot_and_cold_parts(const Function& function) const {
  std::vector<const Function*> parts;
  for (auto [part, end] = by_stem_.equal_range(stem_of(function.symbol)); part != end; ++part)
    parts.push_back(&functions_[part->second]);
  return parts;
}

std::optional<uint64_t> Binary::address_of(uint64_t file_offset) const {
  for (const Segment& segment : segments_) {
    if (file_offset - segment.offset < segment.size)
      return segment.address + file_offset - segment.offset;
  }
  return std::nullopt;
}

std::span<const uint8_t> Binary::bytes_at(uint64_t address) const {
  for (const Segment& segment : segments_) {
    if (address - segment.address < segment.size)
      return std::span(files_->elf->getELFFile().base() + segment.offset, segment.size)
          .subspan(address - segment.address);
  }
  return {};
}

std::optional<uint64_t> Binary::pointer_at(uint64_t address) const {
  if (const auto found = relocated_.find(address); found != relocated_.end()) return found->second;
  uint64_t value = 0;
  if (bytes_at(address).size() < sizeof value) return std::nullopt;
  std::memcpy(&value, bytes_at(address).data(), sizeof value);
  return value;
}

std::pair<std::string, uint32_t> Binary::line_at(uint64_t address) const {
  const OwnedFile& file = files_->debug.getBinary() != nullptr ? files_->debug : files_->main;
  if (!files_->lines) files_->lines = dwarf_of(*file.getBinary());
  const DILineInfo info = files_->lines->getLineInfoForAddress(
      {address, object::SectionedAddress::UndefSection},
      {DILineInfoSpecifier::FileLineInfoKind::AbsoluteFilePath, DINameKind::None});
  if (info.Line == 0) return {};
  return {std::filesystem::path(info.FileName).lexically_normal(), info.Line};
}

}  // namespace perfcast::blocks
