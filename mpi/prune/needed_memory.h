// The memory whose content a slice needs: for each object, some strided ranges of its bytes.
#pragma once

#include "mpi/prune/points_to.h"

namespace perfcast::mpi {

class NeededMemory {
 public:
  // Returns true if any of it was not yet known to be needed.
  bool add(const Memory& memory);
  bool overlaps(const Memory& memory) const;

 private:
  struct Range {
    int64_t offset;
    uint64_t stride;
    uint64_t bytes;
    bool operator==(const Range&) const = default;
  };

  Objects whole_;
  Objects in_part_;
  llvm::DenseMap<unsigned, std::vector<Range>> ranges_;
};

}  // namespace perfcast::mpi
