#include "trace/recording/blobs.h"

#include <fcntl.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <memory>
#include <vector>

#include "base/error.h"
#include "base/hash.h"
#include "trace/recording/folder.h"

namespace perfcast::trace {
namespace {

constexpr size_t piece_bytes = 256 << 10;
constexpr uint64_t largest_text = 64 << 20;
constexpr int largest_window_log = 24;
// The densest zstd block is a run: four bytes that stand for 128 KiB.
constexpr uint64_t largest_ratio = ZSTD_BLOCKSIZE_MAX / 4;

base::Path blob_name(const BlobId& id) {
  base::require(id.size() == 32 && id.find_first_not_of("0123456789abcdef") == BlobId::npos,
                "the name of a stored content is not a hash");
  return base::Path(blobs_folder) / (id + ".zst");
}

void require_intact(bool condition, const StoredFile& file, std::string_view cause) {
  if (!condition) base::fail("{} is damaged ({}); record again", file.path().string(), cause);
}

// The app waits while its buffers are stored, and a report while they are read. Measured numbers
// hardly shrink, so they skip the entropy coder, which takes most of that time.
int level_for(std::string_view bytes) {
  constexpr size_t trial_bytes = 32 << 10;
  if (bytes.size() < 16 * trial_bytes) return 1;
  std::vector<char> trial(trial_bytes * 3 / 4);
  return ZSTD_isError(
             ZSTD_compress(trial.data(), trial.size(), &bytes[bytes.size() / 2], trial_bytes, 1))
             ? -1
             : 1;
}

void compress_to(const base::Path& path, std::string_view bytes) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level_for(bytes));
  ZSTD_CCtx_setPledgedSrcSize(context.get(), bytes.size());
  const base::Descriptor file = base::open_file(path, O_WRONLY | O_CREAT | O_EXCL);
  std::vector<char> piece(std::min(piece_bytes, ZSTD_compressBound(bytes.size())));
  ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
  for (size_t left = 1; left != 0;) {
    ZSTD_outBuffer out{piece.data(), piece.size(), 0};
    left = ZSTD_compressStream2(context.get(), &out, &in, ZSTD_e_end);
    if (ZSTD_isError(left))
      base::fail("cannot write {}: {}", path.string(), ZSTD_getErrorName(left));
    base::write_all(file, {piece.data(), out.pos}, path);
  }
}

}  // namespace

BlobId store_blob(const base::Path& recording, std::string_view bytes) {
  BlobId id = base::hash_of(bytes);
  const base::Path path = recording / blob_name(id);
  if (::access(path.c_str(), F_OK) == 0) return id;
  // Ranks on several hosts store equal contents at once, and their thread ids may be equal too.
  const base::Path partial =
      fmt::format("{}.{}-{}.partial", path.string(), ::gettid(),
                  std::chrono::system_clock::now().time_since_epoch().count());
  try {
    compress_to(partial, bytes);
    if (::rename(partial.c_str(), path.c_str()) != 0) base::fail_on_file("write", path);
  } catch (...) {
    ::unlink(partial.c_str());
    throw;
  }
  return id;
}

uint64_t blob_size(const base::Path& recording, const BlobId& id) {
  StoredFile file(recording, blob_name(id));
  std::array<char, 32> buffer;
  const std::string_view head = file.read(buffer);
  const uint64_t size = ZSTD_getFrameContentSize(head.data(), head.size());
  require_intact(size < ZSTD_CONTENTSIZE_ERROR, file, "it has no zstd header");
  require_intact(size / largest_ratio <= file.size(), file, "it is cut short");
  return size;
}

void stream_blob(const base::Path& recording, const BlobId& id, uint64_t size,
                 const std::function<void(std::string_view piece)>& consume) {
  StoredFile file(recording, blob_name(id));
  require_intact(blob_size(recording, id) == size, file, "its size is not the recorded one");
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_DCtx_setParameter(context.get(), ZSTD_d_windowLogMax, largest_window_log);
  XXH3_state_t hash{};
  XXH3_128bits_reset(&hash);

  std::vector<char> input(std::min<uint64_t>(piece_bytes, file.size()));
  std::vector<char> piece(std::min<uint64_t>(piece_bytes, size));
  ZSTD_inBuffer in{input.data(), 0, 0};
  for (uint64_t left = size; left > 0;) {
    ZSTD_outBuffer out{piece.data(), std::min<uint64_t>(piece.size(), left), 0};
    while (out.pos < out.size) {
      if (in.pos == in.size) in = {input.data(), file.read(input).size(), 0};
      const size_t before = out.pos;
      const size_t result = ZSTD_decompressStream(context.get(), &out, &in);
      require_intact(!ZSTD_isError(result), file, ZSTD_getErrorName(result));
      require_intact(in.size > 0 || out.pos > before, file, "it is cut short");
    }
    XXH3_128bits_update(&hash, piece.data(), out.pos);
    consume({piece.data(), out.pos});
    left -= out.pos;
  }
  const XXH128_hash_t digest = XXH3_128bits_digest(&hash);
  require_intact(fmt::format("{:016x}{:016x}", digest.high64, digest.low64) == id, file,
                 "its content does not match its hash");
}

std::string read_text_blob(const base::Path& recording, const BlobId& id) {
  const uint64_t size = blob_size(recording, id);
  base::require(size <= largest_text, "{} is too large for a source text; record again",
                (recording / blob_name(id)).string());
  std::string text;
  stream_blob(recording, id, size, [&](std::string_view piece) { text += piece; });
  return text;
}

}  // namespace perfcast::trace
