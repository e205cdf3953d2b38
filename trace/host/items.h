// Decodes one thread's items into runs of accesses and marks, which are synchronisation events.
#pragma once

#include "trace/host/file.h"

namespace perfcast::trace {

class HostItems {
 public:
  enum class Kind : uint8_t { run, mark, end };

  HostItems(HostTraceFile& file, const std::vector<HostTraceFile::Chunk>& chunks)
      : file_(file), chunks_(chunks) {}

  // Moves to the next item. Damage ends the thread, and becomes a problem of the process.
  void advance();

  Kind kind() const { return kind_; }
  // A barrier is a run too. The streams last until the next `advance`.
  const HostRun& run() const { return run_; }
  host_format::Op op() const { return op_; }
  uint64_t value() const { return value_; }
  size_t memory_bytes() const;

 private:
  struct Reference {
    uint32_t ref;
    uint64_t address;
    uint64_t iterations;
  };

  void decode();
  bool decode_op(host_format::Op op);
  void decode_irregular();
  void decode_loop();
  uint64_t read_varint();
  Reference& decode_access(uint64_t head);

  HostTraceFile& file_;
  const std::vector<HostTraceFile::Chunk>& chunks_;
  size_t next_chunk_ = 0;
  std::string items_;
  const uint8_t* at_ = nullptr;
  const uint8_t* end_ = nullptr;
  std::vector<Reference> refs_;
  std::vector<HostStream> streams_;

  Kind kind_ = Kind::end;
  HostRun run_;
  host_format::Op op_{};
  uint64_t value_ = 0;
};

}  // namespace perfcast::trace
