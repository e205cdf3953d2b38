// This process's file in the recording. Any thread may call these; a failure ends the recording.
#pragma once

#include <string_view>

#include "trace/host/format.h"

struct ZSTD_CCtx_s;

namespace perfcast::cache::runtime {

namespace format = trace::host_format;

// zstd without malloc. A result is valid until the next call, and is empty on failure.
class Compressor {
 public:
  std::string_view frame(std::string_view bytes);
  std::string_view chunk(format::Chunk kind, uint32_t number, std::string_view bytes);
  void release();

 private:
  char* memory_ = nullptr;
  size_t room_ = 0;  // for output, after the context
  ZSTD_CCtx_s* context_ = nullptr;
};

// Creates the recording that $PERFCAST_OUTPUT names, if need be, and starts to record.
void begin_output();
// In a forked child, which gets a file of its own once it has something to write.
void restart_output();
// Creates the file if need be, so that a crash leaves evidence. False if the recording has ended.
bool open_output();
bool has_output();

// Stores a rewritten file's table of sites, and those of its sources that have not changed since.
void add_unit(uint32_t unit, bool narrows, std::string_view table);
// Facts describe regions and threads. They reach the file before any later items.
void add_fact(const format::Fact& fact);
void flush_facts();
// Writes the last facts.
void end_output(const format::End& end);
void write_items(Compressor& compressor, uint32_t thread, std::string_view items);

}  // namespace perfcast::cache::runtime
