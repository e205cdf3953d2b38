// Contents are known by the hashes of blocking writes and reads. A launch is taken to write every
// argument that its code can write, and a mapping, a rectangle or a command buffer to change all
// that it might. Memory that the host can write directly is left alone, and so is all that follows
// a user event in an app with several or out-of-order queues.

#include "gpu/advice/transfer_log.h"

#include <algorithm>

namespace perfcast::gpu {
namespace {

using trace::Event;

class Follower {
 public:
  explicit Follower(const ReadOnlyArguments& read_only) : read_only_(read_only) {}

  TransferLog run(const trace::History& history) {
    for (const Event* event : history.events) follow(*event);
    find_copies();
    TransferLog log{.moved = moved_};
    for (const auto& [what, transfers] : wasted_) {
      const auto& [span, waste] = what;
      const uint64_t all = (waste == Waste::same_download ? downloads_ : uploads_)[span];
      const bool only = waste == Waste::new_copy || transfers + 1 == all;
      log.wasted.push_back({span, waste, transfers, only && history.complete});
    }
    return log;
  }

 private:
  struct Buffer {
    uint64_t size = 0;
    uint64_t context = 0;
    bool shared = false;
    uint64_t changes = 0;
    trace::BlobId first_upload;  // if that filled it
  };
  struct Content {
    trace::BlobId hash;         // empty if unknown
    uint64_t unused_since = 0;  // `uses_` at its upload, if it was uploaded
    bool downloaded = false;
  };

  // Null for memory that the host can change unseen.
  Buffer* buffer_at(uint64_t address) {
    const auto next = buffers_.upper_bound(address);
    if (next == buffers_.begin()) return nullptr;
    Buffer& buffer = std::prev(next)->second;
    return buffer.shared ? nullptr : &buffer;
  }

  void change(const Span& span) {
    if (Buffer* buffer = buffer_at(span.address)) ++buffer->changes;
    auto known = contents_.lower_bound({span.address - std::min(span.address, longest_), 0});
    while (known != contents_.end() && known->first.address < span.address + span.size)
      known = known->first.overlaps(span) ? contents_.erase(known) : std::next(known);
  }

  Content& content_of(const Span& span) {
    longest_ = std::max(longest_, span.size);
    return contents_[span];
  }

  void upload(const Span& span, const trace::BlobId& hash, Buffer& buffer) {
    ++uploads_[span];
    const Content before = content_of(span);
    const bool same = !hash.empty() && hash == before.hash;
    if (same) {
      ++wasted_[{span, before.downloaded ? Waste::round_trip : Waste::same_upload}];
    } else if (before.unused_since == uses_) {
      ++wasted_[{span, Waste::overwritten}];
    }
    if (buffer.changes == 0 && span.size == buffer.size) buffer.first_upload = hash;
    change(span);
    // Only one of two equal uploads can be dropped.
    content_of(span) = {hash, same ? 0 : uses_};
  }

  void download(const Span& span, const trace::BlobId& hash) {
    ++downloads_[span];
    Content& content = content_of(span);
    const bool changed = !hash.empty() && !content.hash.empty() && hash != content.hash;
    if (content.downloaded && !changed) ++wasted_[{span, Waste::same_download}];
    content.downloaded = true;
    if (!hash.empty()) content.hash = hash;
  }

  void launch(const Event& event) {
    if (event.arguments.empty()) {
      contents_.clear();
      changed_below_ = buffers_.empty() ? 0 : buffers_.rbegin()->first + 1;
    }
    const auto read_only = read_only_.find(trace::Workload::unpack(event.workload).family);
    for (size_t i = 0; i < event.arguments.size() / 2; ++i) {
      const Span span{event.arguments[2 * i], event.arguments[2 * i + 1]};
      if (span.size > 0 && (read_only == read_only_.end() || !read_only->second.contains(i)))
        change(span);
    }
  }

  void follow(const Event& event) {
    const Span span{event.address, std::max(event.size, event.span)};
    // A rectangle's span has gaps, so two equal spans need not be the same bytes.
    Buffer* buffer = event.span == 0 ? buffer_at(span.address) : nullptr;
    if (event.kind == Event::Kind::create) {
      buffers_[span.address] = {span.size, event.context, event.shared};
    } else if (event.kind == Event::Kind::write) {
      moved_ += event.size;
      buffer != nullptr ? upload(span, event.content, *buffer) : change(span);
    } else if (event.kind == Event::Kind::read) {
      moved_ += event.size;
      ++uses_;
      if (buffer != nullptr) download(span, event.content);
    } else if (event.kind != Event::Kind::build) {
      ++uses_;
      event.kind == Event::Kind::launch ? launch(event) : change(span);
    }
  }

  // Buffers that were filled once with the same bytes, and that nothing wrote afterwards.
  void find_copies() {
    std::map<std::pair<uint64_t, trace::BlobId>, std::vector<Span>> copies;
    for (const auto& [address, buffer] : buffers_) {
      if (buffer.changes == 1 && !buffer.first_upload.empty() && address >= changed_below_)
        copies[{buffer.context, buffer.first_upload}].push_back({address, buffer.size});
    }
    for (const auto& [content, spans] : copies) {
      // A second copy is as likely to be a second, unrelated use.
      if (spans.size() > 2) wasted_[{spans[0], Waste::new_copy}] = spans.size() - 1;
    }
  }

  const ReadOnlyArguments& read_only_;
  std::map<uint64_t, Buffer> buffers_;  // by address, which is also their order of creation
  uint64_t changed_below_ = 0;
  std::map<Span, Content> contents_;
  uint64_t longest_ = 0;  // of those spans
  uint64_t uses_ = 1;     // commands so far that may read any buffer
  std::map<Span, uint64_t> uploads_;
  std::map<Span, uint64_t> downloads_;
  std::map<std::pair<Span, Waste>, uint64_t> wasted_;
  uint64_t moved_ = 0;
};

}  // namespace

TransferLog follow_transfers(const trace::History& history, const ReadOnlyArguments& read_only) {
  return Follower(read_only).run(history);
}

}  // namespace perfcast::gpu
