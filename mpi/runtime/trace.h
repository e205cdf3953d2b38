// What every rank of an MPI program did, without times. A `--for mpi-predict` program hands it to
// perfcast in a temporary file, so it is no stored format: both must come from one version.
#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <type_traits>
#include <vector>

namespace perfcast::trace {

struct MpiTrace {
  static constexpr uint32_t current_version = 1;
  static constexpr uint32_t none = UINT32_MAX;

  // Between two events a rank runs a segment: so many IR instructions in each of some regions.
  struct Work {
    uint64_t region;
    uint64_t instructions;
  };
  struct Region {
    std::string function;
    std::string place;  // of a loop; empty for the rest of the function
    uint64_t measured_instructions = 0;
    uint64_t samples = 0;
  };
  struct Site {
    std::string place;
    std::string call;
  };

  // `id` is a message's, or a collective's. A blocking call both posts and waits.
  enum Action : uint8_t { post = 1, wait = 2, sending = 4, probe = 8, collective = 16 };
  struct Event {
    uint32_t segment;
    uint32_t id;
    uint16_t site;
    uint8_t action;  // 0 at the rank's end
  };
  struct Message {
    uint32_t from;
    uint32_t to;
    uint64_t bytes : 63;
    uint64_t waits : 1;  // its sender does, until it is received
  };

  enum class Pattern : uint8_t {
    barrier,
    broadcast,
    reduce,
    all_reduce,
    scan,
    gather,
    scatter,
    all_gather,
    all_to_all,
    listed  // the v forms: each message goes straight to its receiver
  };
  struct Collective {
    Pattern pattern;
    uint32_t communicator;
    uint32_t root;
    uint64_t bytes;  // of one rank's part
    uint64_t first_listed;
    uint64_t end_listed;
  };

  struct Rank {
    std::vector<Event> events;
    uint64_t instructions = 0;
    uint64_t peak_bytes = 0;
  };
  struct Note {
    enum class Kind : uint8_t { assumption, kept, not_modelled };
    Kind kind = Kind::assumption;
    std::string place;  // "file:line", or empty
    std::string text;
  };

  uint32_t version = current_version;
  std::vector<Rank> ranks;
  std::vector<std::vector<Work>> segments;
  std::vector<Region> regions;
  std::vector<Site> sites;
  std::vector<Message> messages;
  std::vector<Collective> collectives;
  std::vector<Message> listed;  // between ranks of the communicator
  std::vector<std::vector<uint32_t>> communicators;
  std::vector<uint32_t> measured_ranks;  // which ran unpruned, under a clock
  double measured_seconds = 0;
  std::vector<Note> notes;
};

// Writes or reads one, with the same code.
class MpiTraceFile {
 public:
  MpiTraceFile(std::FILE* file, bool writes) : file_(file), writes_(writes) {}

  bool transfer(MpiTrace& trace) {
    pass(trace.version);
    if (trace.version != MpiTrace::current_version) return false;
    pass(trace.ranks, trace.segments, trace.regions, trace.sites, trace.messages, trace.collectives,
         trace.listed, trace.communicators, trace.measured_ranks, trace.measured_seconds,
         trace.notes);
    return ok_;
  }

 private:
  template <class... Parts>
  void pass(Parts&... parts) {
    (one(parts), ...);
  }
  void bytes(void* data, size_t size) {
    ok_ = ok_ &&
          (writes_ ? std::fwrite(data, 1, size, file_) : std::fread(data, 1, size, file_)) == size;
  }
  void one(MpiTrace::Rank& it) { pass(it.events, it.instructions, it.peak_bytes); }
  void one(MpiTrace::Region& it) {
    pass(it.function, it.place, it.measured_instructions, it.samples);
  }
  void one(MpiTrace::Site& it) { pass(it.place, it.call); }
  void one(MpiTrace::Note& it) { pass(it.kind, it.place, it.text); }
  template <class T>
  void one(T& it) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      bytes(&it, sizeof it);
    } else {
      uint64_t size = it.size();
      one(size);
      if (ok_) it.resize(size);
      if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
        bytes(it.data(), it.size() * sizeof(typename T::value_type));
      } else {
        for (auto& element : it) one(element);
      }
    }
  }

  std::FILE* file_;
  bool writes_;
  bool ok_ = true;
};

}  // namespace perfcast::trace
