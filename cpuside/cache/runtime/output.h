// This process's file in the recording. Any thread may call these; a failure ends the recording.
#pragma once

#include <string_view>

#include "trace/host/format.h"

struct ZSTD_CCtx_s;

namespace perfcast::instrument {

namespace format = trace::host_format;

// zstd, in memory of its own. A result lasts until the next call, and is empty on failure.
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
// Makes sure that the file is there, so that a crash will show. False if the recording has ended.
bool open_output();
bool has_output();

// Keeps the table, and the sources that it names.
void add_unit(uint32_t unit, bool narrows, std::string_view table);
// Facts reach the file before any items that are written after them.
void add_fact(const format::Fact& fact);
void flush_facts();
// Writes the last facts.
void end_output(const format::End& end);
void write_items(Compressor& compressor, uint32_t thread, std::string_view items);

// Stores the bytes as a content of the recording, unless they are there. Needs the GlobalLock.
void store_content(const char* hash, std::string_view bytes);

}  // namespace perfcast::instrument
