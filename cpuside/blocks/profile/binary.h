// An ELF file: its functions, its bytes by address, and its source lines.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace perfcast::blocks {

enum class Isa : uint8_t { x86_64, aarch64 };
const char* name_of(Isa isa);

struct Function {
  uint64_t address = 0;
  uint64_t end = 0;
  std::string symbol;  // empty if it is known only by its unwind table

  bool contains(uint64_t place) const { return place >= address && place < end; }
  std::string name() const;
};

class Binary {
 public:
  // Throws base::Error, whose message does not repeat the path.
  explicit Binary(const std::string& path);
  ~Binary();

  Isa isa() const { return isa_; }
  const std::string& build_id() const { return build_id_; }
  // They come from its symbols, a separate debug file, the unwind table and the PLT. None overlap.
  const std::vector<Function>& functions() const { return functions_; }
  const Function* function_at(uint64_t address) const;
  // The function and its .cold parts, whichever of them is given.
  std::vector<const Function*> hot_and_cold_parts(const Function& function) const;

  std::optional<uint64_t> address_of(uint64_t file_offset) const;
  // The bytes up to the end of their segment; none if the file has no bytes there.
  std::span<const uint8_t> bytes_at(uint64_t address) const;
  // The pointer as it would be after relocation, if the file were loaded at 0.
  std::optional<uint64_t> pointer_at(uint64_t address) const;
  // The source file and line. The file is empty if it is not known.
  std::pair<std::string, uint32_t> line_at(uint64_t address) const;

 private:
  struct Segment {
    uint64_t address;
    uint64_t offset;
    uint64_t size;
  };
  struct Files;

  void read_layout();
  void read_functions();

  std::unique_ptr<Files> files_;
  Isa isa_ = Isa::x86_64;
  std::string build_id_;
  std::vector<Segment> segments_;
  std::map<uint64_t, uint64_t> relocated_;
  std::vector<Function> functions_;
  std::multimap<std::string, size_t> by_stem_;
};

}  // namespace perfcast::blocks
