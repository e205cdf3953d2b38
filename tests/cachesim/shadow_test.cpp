#include "cachesim/shadow.h"

#include <gtest/gtest.h>

#include "base/hash.h"

namespace perfcast::cachesim {
namespace {

// Long pauses push the marks out of its ring, which the hierarchy's own tests are too short for.
TEST(Shadow, HoldsTheLatestLinesHoweverLongAgoThatWas) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    base::Random random(seed);
    const uint32_t room = 1 + random.below(100);
    Stamp now = 1000 * tick;
    Shadow shadow(room, now);
    std::vector<Stamp> stamps(1 + random.below(4 * room));
    std::vector<uint32_t> held;  // the most recent last
    for (int step = 0; step < 3000; ++step) {
      const uint32_t line = random.below(1 + random.below(stamps.size()));
      const bool was_held = std::erase(held, line) > 0;
      if (random.below(1 + 10 * seed) == 0) {
        ASSERT_EQ(shadow.has(stamps[line]), was_held) << "seed " << seed << ", step " << step;
      }
      if (seed % 2 == 0 && random.below(30) == 0) {
        shadow.remove(stamps[line]);
        stamps[line] = 0;
        continue;
      }
      now += tick * (1 + random.below(random.below(4) == 0 ? Shadow::horizon : 3));
      shadow.make_room(now);
      shadow.mark(now);
      shadow.replace(stamps[line]);
      stamps[line] = now + random.below(tick);
      held.push_back(line);
      if (held.size() > room) held.erase(held.begin());
    }
  }
}

}  // namespace
}  // namespace perfcast::cachesim
