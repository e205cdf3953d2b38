// Matches a rank's receives with the messages that come to it, in MPI's order. A match takes
// logarithmic time, however many others wait.
#pragma once

#include <optional>

#include "mpi/runtime/objects.h"

namespace perfcast::instrument {

// A receive's may have wildcards.
struct Envelope {
  uint32_t communicator;
  int source;
  int tag;
  auto operator<=>(const Envelope&) const = default;
};

struct Letter {
  Envelope envelope;
  double sent;  // by its sender's estimated clock
  uint32_t message;
  unsigned content;
  MPI_Request sender;  // if it waits
  std::string payload;
};

class Mailbox {
 public:
  // Of those that match, the one that was sent first. Null if there is none.
  const Letter* find_letter(Envelope wanted);
  void add(Letter letter);
  void remove(const Letter& letter);

  // Of those that match, the one that was posted first. Null if there is none.
  MPI_Request take_receive(Envelope sent);
  void add(Envelope wanted, MPI_Request receive);

 private:
  using Key = std::tuple<Envelope, double, uint32_t>;
  using Index = std::map<Key, const Letter*>;
  static Key key_of(const Letter& letter, unsigned wildcards);

  std::map<Key, Letter> letters_;
  // By their wildcards, a bit for each. One is made when a receive first needs it.
  std::array<std::optional<Index>, 4> indices_;
  std::map<std::pair<Envelope, uint64_t>, MPI_Request> receives_;
  std::array<size_t, 4> receives_with_{};
  uint64_t posted_ = 0;
};

Mailbox& mailbox_of(Rank& rank);

}  // namespace perfcast::instrument
