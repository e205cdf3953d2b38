#include "cpuside/cache/runtime/encoder.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "cpuside/cache/runtime/mappings.h"

namespace perfcast::cache::runtime {
namespace {

using format::Op;

uint8_t* put_number(uint8_t* out, uint64_t number) {
  for (; number >= 0x80; number >>= 7) *out++ = number | 0x80;
  *out++ = number;
  return out;
}

}  // namespace

void Encoder::begin(uint32_t thread) {
  thread_ = thread;
  out_ = items_;
}

void Encoder::put(uint64_t number) { out_ = put_number(out_, number); }

void Encoder::flush() {
  if (out_ != items_ && has_activity_) {
    write_items(compressor_, thread_,
                {reinterpret_cast<char*>(items_), static_cast<size_t>(out_ - items_)});
    out_ = items_;
  }
}

void Encoder::prepare(uint32_t accesses) {
  if (out_ >= items_ + flush_bytes) {
    has_activity_ = true;
    flush();
  }
  if (awaited_ != 0) {
    put_op(Op::await);
    put(awaited_);
    awaited_ = 0;
  }
  if (ref_count_ + accesses > format::max_refs) {
    put_op(Op::forget);
    std::memset(refs_, 0, sizeof refs_);
    ref_count_ = 0;
  }
}

[[gnu::noinline]] void Encoder::define(Reference& ref, uint64_t word, RegionId region) {
  announce(region);
  ref = {word, region, ++ref_count_, region_by_id(region).mapping.base, 0};
  has_activity_ = true;
  put_op(Op::ref);
  put(word);
  put(region);
}

[[gnu::always_inline]] inline Encoder::Reference& Encoder::ref_for(uint64_t word, RegionId region) {
  // Neighbouring sites get neighbouring slots, so that a small program touches few pages.
  uint64_t slot = (word >> 12) + ((word >> 32) + region * 0x9e3779b1ULL) * 0x2545f491 / 65536;
  for (;; slot += 0x9e3) {
    Reference& ref = refs_[slot % ref_slots];
    if (ref.word == word && ref.region == region && ref.number != 0) [[likely]]
      return ref;
    if (ref.number == 0) {
      define(ref, word, region);
      return ref;
    }
  }
}

inline uint8_t* Encoder::put_access(uint8_t* out, Reference& ref, uint64_t address) {
  // Six bytes hold any step within a mapping. The length is unpredictable, so nothing branches on
  // it.
  const uint64_t step = format::zigzag(address - ref.previous) & address_mask;
  const unsigned length = (63 - std::countl_zero(2 * step + 1) + 7) / 8;
  ref.previous = address;
  out = put_number(out, (ref.number - 1) << 3 | length);
  std::memcpy(out, &step, sizeof step);
  return out + length;
}

void Encoder::single_accesses(const Record* begin, const Record* end) {
  while (begin != end) {
    const auto count = std::min<uint32_t>(end - begin, format::max_period);
    prepare(count);
    // Two passes let the look-ups overlap, and keep the output pointer in a register.
    for (uint32_t i = 0; i < count; ++i) {
      found_refs_[i] = &ref_for(begin[i].word, region_at(begin[i].address & address_mask));
    }
    uint8_t* out = out_;
    for (uint32_t i = 0; i < count; ++i) {
      out = put_access(out, *found_refs_[i], begin[i].address & address_mask);
    }
    out_ = out;
    begin += count;
  }
}

// Halves the loop until each stream begins and ends in one region.
void Encoder::loop(const Record* first, const int64_t* strides, uint32_t period, uint64_t from,
                   uint64_t count) {
  const auto address = [&](uint32_t stream, uint64_t iteration) {
    return (first[stream].address + strides[stream] * iteration) & address_mask;
  };
  for (uint32_t i = 0; i < period; ++i) {
    loop_regions_[i] = region_at(address(i, from));
    if (count > 1 && (format::zigzag(strides[i]) >> 37 != 0 ||
                      region_at(address(i, from + count - 1)) != loop_regions_[i])) {
      loop(first, strides, period, from, count / 2);
      loop(first, strides, period, from + count / 2, count - count / 2);
      return;
    }
  }
  prepare(period);
  for (uint32_t i = 0; i < period; ++i) found_refs_[i] = &ref_for(first[i].word, loop_regions_[i]);
  if (count > 1) {
    put_op(Op::loop);
    put(period);
    put(format::zigzag(count - found_refs_[0]->iterations));
    found_refs_[0]->iterations = count;
  }
  for (uint32_t i = 0; i < period; ++i) {
    out_ = put_access(out_, *found_refs_[i], address(i, from));
    if (count > 1) put(format::zigzag(strides[i]));
  }
}

void Encoder::mark(Op op, uint64_t value) {
  prepare(0);
  put_op(op);
  if (op == Op::create || op == Op::join) put(value);
  if (op == Op::create || op == Op::fork) has_activity_ = true;
}

}  // namespace perfcast::cache::runtime
