#include "machines/description.h"

namespace perfcast::machines {

Cluster load_cluster(const std::string& name, const Overrides& overrides) {
  Settings settings = settings_of(name, Kind::cluster);
  auto cluster = begin_reading<Cluster>(settings, name, overrides);
  cluster.network = {settings.positive("network.latency_us"),
                     settings.positive("network.gb_per_second")};
  cluster.node = {settings.positive("node.latency_us", cluster.network.latency_us),
                  settings.positive("node.gb_per_second", cluster.network.gb_per_second)};
  cluster.ranks_per_node = settings.count("node.ranks", 1, 1 << 20, 1);
  cluster.speed = settings.positive("node.speed", 1);
  cluster.eager_bytes = settings.bytes("network.eager_limit", 1, 4 * gibibyte, 65536);
  settings.finish("`perfcast machines infiniband --toml` shows a whole description");
  return cluster;
}

}  // namespace perfcast::machines
