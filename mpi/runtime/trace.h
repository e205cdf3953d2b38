// What every rank of an MPI program did, without times. A `--for mpi-predict` program hands this to
// perfcast in a temporary file. It is not a stored format: both must come from the same version.
#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <type_traits>
#include <vector>

namespace perfcast::mpi {

// Something that the user should know about a prediction. mpi/report/notes.h words each kind.
struct Note {
  enum class Kind : uint8_t {
    reads_clock,
    library_call,  // of a function without IR
    uses_dlopen,
    uses_setenv,
    hinted_loop,
    arrival_order,  // of messages, for a wildcard receive or MPI_Waitany
    polling,
    user_reduction,
    copied_directory,
    commands_skipped,
    commands_offline,  // the last of the assumptions
    threads,
    openmp,
    float_test  // a branch that depends on floating-point values
  };
  enum class Group : uint8_t { assumption, not_modelled, not_pruned };

  Kind kind{};
  std::string place;    // "file:line", or empty
  std::string subject;  // the function's name, or the hinted count

  Group group() const {
    if (kind <= Kind::commands_offline) return Group::assumption;
    return kind == Kind::float_test ? Group::not_pruned : Group::not_modelled;
  }
};

struct Trace {
  static constexpr uint32_t current_version = 2;
  static constexpr uint32_t none = UINT32_MAX;

  // A segment is the computation between two events: a count of IR instructions for each region.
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

  // These are bits. A blocking call both posts and waits.
  enum Action : uint8_t { post = 1, wait = 2, sending = 4, probe = 8, collective = 16 };
  struct Event {
    uint32_t segment;  // that runs before it
    uint32_t id;       // of its message or collective
    uint16_t site;
    uint8_t action;  // 0 at the rank's end
  };
  struct Message {
    uint32_t from;
    uint32_t to;
    uint64_t bytes : 63;
    uint64_t rendezvous : 1;  // the sender waits until it is received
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
    irregular  // the v forms: each message goes straight to its receiver
  };
  struct Collective {
    Pattern pattern;
    uint32_t communicator;
    uint32_t root;
    uint64_t bytes;          // of one rank's part
    uint64_t first_message;  // its range of `irregular_messages`
    uint64_t end_message;
  };

  struct Rank {
    std::vector<Event> events;
    uint64_t instructions = 0;
    uint64_t peak_bytes = 0;
  };

  uint32_t version = current_version;
  std::vector<Rank> ranks;
  std::vector<std::vector<Work>> segments;
  std::vector<Region> regions;
  std::vector<Site> sites;
  std::vector<Message> messages;
  std::vector<Collective> collectives;
  std::vector<Message> irregular_messages;  // between ranks of the communicator
  std::vector<std::vector<uint32_t>> communicators;
  std::vector<uint32_t> measured_ranks;  // which ran unpruned, and were timed
  double measured_seconds = 0;
  std::vector<Note> notes;
};

// Writes or reads a Trace, with the same code for both directions.
class TraceFile {
 public:
  TraceFile(std::FILE* file, bool writes) : file_(file), writes_(writes) {}

  bool transfer(Trace& trace) {
    pass(trace.version);
    if (trace.version != Trace::current_version) return false;
    pass(trace.ranks, trace.segments, trace.regions, trace.sites, trace.messages, trace.collectives,
         trace.irregular_messages, trace.communicators, trace.measured_ranks,
         trace.measured_seconds, trace.notes);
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
  void one(Trace::Rank& it) { pass(it.events, it.instructions, it.peak_bytes); }
  void one(Trace::Region& it) { pass(it.function, it.place, it.measured_instructions, it.samples); }
  void one(Trace::Site& it) { pass(it.place, it.call); }
  void one(Note& it) { pass(it.kind, it.place, it.subject); }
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

}  // namespace perfcast::mpi
