// A recording's contents (sources, headers, buffers), each stored once, compressed, by its hash.
// Readers throw base::Error if a content is missing, damaged or of another size than expected.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "trace/recording/recording.h"

namespace perfcast::trace {

BlobId store_blob(const base::Path& recording, std::string_view bytes);

// Passes exactly `size` bytes to `consume` in pieces, so that a large buffer needs no second copy.
// Every piece but the last is a whole number of kibibytes.
void stream_blob(const base::Path& recording, const BlobId& id, uint64_t size,
                 const std::function<void(std::string_view piece)>& consume);

// The size that a content's file declares, if a file of its length can hold that much. This reads
// only the file's first bytes.
uint64_t blob_size(const base::Path& recording, const BlobId& id);

// Reads a source or a header.
std::string read_text_blob(const base::Path& recording, const BlobId& id);

}  // namespace perfcast::trace
