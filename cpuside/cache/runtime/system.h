// What the run-time library uses in place of libstdc++ and malloc. All of it may run inside the
// app's malloc or a signal handler, and no call is a cancellation point.
#pragma once

#include <sched.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <new>
#include <string_view>

namespace perfcast::cache::runtime {

inline constexpr uint64_t page_bytes = 4096;
constexpr uint64_t round_up(uint64_t value, uint64_t unit) {
  return (value + unit - 1) & ~(unit - 1);
}
inline uint64_t address_of(const volatile void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

extern std::atomic<bool> is_recording;
inline bool recording() { return is_recording.load(std::memory_order_relaxed); }
// Ends the recording and prints "cannot ACTION SUBJECT", unless it has ended already.
void stop_recording(const char* action, const char* subject, int error);
void say(std::initializer_list<const char*> parts);

// Zeroed memory. Null if there is none, which ends the recording.
void* map_pages(size_t bytes);
template <class T>
T* map_array(size_t count) {
  return static_cast<T*>(map_pages(count * sizeof(T)));
}
void unmap_pages(void* pages, size_t bytes);
// Zeroed memory for small things that are never freed. Needs the GlobalLock.
void* permanent_bytes(size_t bytes);
template <class T>
T* permanent_new() {
  void* place = permanent_bytes(sizeof(T));
  return place != nullptr ? new (place) T : nullptr;
}

class KeepErrno {
 public:
  ~KeepErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

class SpinLock {
 public:
  void lock() {
    while (held_.exchange(true, std::memory_order_acquire)) ::sched_yield();
  }
  // Gives up after some seconds, since the holder may have been stopped for good.
  bool lock_if_alive();
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_ = false;
};

// Guards what all threads share. It nests, and blocks signals. Take no other lock under it.
class GlobalLock {
 public:
  GlobalLock() { acquire(); }
  GlobalLock(const GlobalLock&) = delete;
  ~GlobalLock() { release(); }
  static void acquire();
  static void release();
};

uint64_t hash_bytes(const void* bytes, size_t size);
inline uint64_t hash_words(std::initializer_list<uint64_t> words) {
  return hash_bytes(words.begin(), words.size() * sizeof(uint64_t));
}

// A hash table in which a missing value is zero, and zero values are dropped when it is rebuilt.
template <class Value>
class Table {
 public:
  // The reference lasts until the next call. Needs the GlobalLock.
  Value& operator[](uint64_t key) {
    if (2 * used_ >= capacity_ && !rebuild()) return spare_ = Value();
    Entry* entry = nullptr;
    for (uint64_t i = hash_words({key});; ++i) {
      entry = &entries_[i & (capacity_ - 1)];
      if (!entry->used || entry->key == key) break;
    }
    used_ += entry->used ? 0 : 1;
    entry->used = true;
    entry->key = key;
    return entry->value;
  }

 private:
  struct Entry {
    uint64_t key;
    Value value;
    bool used;
  };

  bool rebuild() {
    size_t live = 0;
    for (size_t i = 0; i < capacity_; ++i) live += entries_[i].value != Value() ? 1 : 0;
    Table fresh;
    fresh.capacity_ = 256;
    while (fresh.capacity_ < 4 * live) fresh.capacity_ *= 2;
    fresh.entries_ = map_array<Entry>(fresh.capacity_);
    if (fresh.entries_ == nullptr) return false;
    for (size_t i = 0; i < capacity_; ++i) {
      if (entries_[i].value != Value()) fresh[entries_[i].key] = entries_[i].value;
    }
    unmap_pages(entries_, capacity_ * sizeof(Entry));
    *this = fresh;
    return true;
  }

  Entry* entries_ = nullptr;
  size_t capacity_ = 0;
  size_t used_ = 0;
  Value spare_{};
};

// Keep it open only briefly, because the app may close any descriptor and reuse its number.
class File {
 public:
  File(const char* path, int flags);
  File(const File&) = delete;
  ~File();

  bool is_open() const { return fd_ >= 0; }
  // -1 unless it is a regular file.
  int64_t size() const;
  int64_t position() const;
  // Fewer than `bytes` only at the end of the file.
  size_t read(void* to, size_t bytes) const;
  // Fails, with errno, also where the limit on a file's size would have raised SIGXFSZ.
  bool append(std::string_view bytes) const;

 private:
  int fd_;
};

}  // namespace perfcast::cache::runtime
