#include "mpi/simulate/simgrid.h"

#include <fcntl.h>

#include "base/messages.h"
#include "base/output_file.h"
#include "mpi/simulate/rounds.h"
#include "mpi/simulate/simulate.h"

namespace perfcast::mpi {
namespace {

constexpr int byte_type = 6;
constexpr double flops_per_second = 1e9;
// A message's number is its tag, so that each receive matches the same message as in our run.
constexpr uint32_t tags = 1 << 29;

std::string platform_of(const machines::Cluster& cluster, size_t nodes) {
  std::string settings;
  const std::string eager = std::to_string(cluster.eager_bytes);
  // SMPI's own corrections, which are for other networks, are switched off.
  for (const auto& [key, value] : std::initializer_list<std::pair<const char*, std::string>>{
           {"smpi/bw-factor", "0:1"},
           {"smpi/lat-factor", "0:1"},
           {"network/crosstraffic", "0"},
           {"network/TCP-gamma", "0"},
           {"smpi/async-small-thresh", eager},
           {"smpi/send-is-detached-thresh", eager}})
    settings += fmt::format("    <prop id=\"{}\" value=\"{}\"/>\n", key, value);
  return fmt::format(R"(<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <config>
{}  </config>
  <cluster id="cluster" prefix="node" suffix="" radical="0-{}" speed="{}f" core="{}"
           bw="{}GBps" lat="{}us" sharing_policy="SPLITDUPLEX" loopback_bw="{}GBps" loopback_lat="{}us"/>
</platform>
)",
                     settings, nodes - 1, flops_per_second, cluster.ranks_per_node,
                     cluster.network.gb_per_second, cluster.network.latency_us / 2,
                     cluster.node.gb_per_second, cluster.node.latency_us);
}

class Writer {
 public:
  Writer(const Trace& trace, const machines::Cluster& cluster, const base::Path& folder)
      : trace_(trace), folder_(folder), seconds_(segment_seconds(trace, cluster)) {}

  // Collectives are numbered in an order that every rank keeps, so each is expanded once.
  void write() {
    for (uint32_t rank = 0; rank < texts_.size(); ++rank) {
      base::write_file(path_of(rank), "");
      add(rank, "init");
    }
    for (const Trace::Collective& collective : trace_.collectives) {
      const std::vector<uint32_t>& members = trace_.communicators[collective.communicator];
      for (const uint32_t member : members) advance(member);
      for_each_round(trace_, collective, [&](std::span<const Trace::Message> round) {
        for (const uint8_t action : {Trace::post, Trace::wait}) {
          for (const auto& [from, to, bytes, rendezvous] : round) {
            for (const uint8_t side : {uint8_t{0}, uint8_t{Trace::sending}})
              add({members[from], members[to], bytes, 0}, tags, action | side);
          }
        }
      });
    }
    for (uint32_t rank = 0; rank < texts_.size(); ++rank) {
      advance(rank);
      add(rank, "finalize");
      flush(rank);
    }
  }

  base::Path path_of(uint32_t rank) const { return folder_ / fmt::format("rank-{}.txt", rank); }

 private:
  void flush(uint32_t rank) {
    base::write_all(base::open_file(path_of(rank), O_WRONLY | O_APPEND),
                    std::exchange(texts_[rank], ""), path_of(rank));
  }

  void add(uint32_t rank, const std::string& action) {
    texts_[rank] += fmt::format("{} {}\n", rank, action);
    if (texts_[rank].size() > 1 << 16) flush(rank);
  }

  void add(const Trace::Message& message, uint32_t tag, uint8_t action) {
    const bool sends = (action & Trace::sending) != 0;
    const uint32_t rank = sends ? message.from : message.to;
    if ((action & Trace::post) == 0)
      return add(rank, fmt::format("wait {} {} {}", message.from, message.to, tag));
    add(rank, fmt::format("{}{} {} {} {} {}", (action & Trace::wait) != 0 ? "" : "i",
                          sends ? "send" : "recv", sends ? message.to : message.from, tag,
                          uint64_t{message.bytes}, byte_type));
  }

  // Writes the rank's events up to its next collective. Probes are left out: the replay has none.
  void advance(uint32_t rank) {
    const std::vector<Trace::Event>& events = trace_.ranks[rank].events;
    while (next_[rank] < events.size()) {
      const Trace::Event& event = events[next_[rank]++];
      if (const double seconds = seconds_[event.segment]; seconds > 0)
        add(rank, fmt::format("compute {:.3f}", seconds * flops_per_second));
      if (event.action == Trace::collective) return;
      if (event.id != Trace::none && event.action != Trace::probe)
        add(trace_.messages[event.id], event.id % tags, event.action);
    }
  }

  const Trace& trace_;
  const base::Path& folder_;
  std::vector<double> seconds_;
  std::vector<std::string> texts_ = std::vector<std::string>(trace_.ranks.size());
  std::vector<size_t> next_ = std::vector<size_t>(trace_.ranks.size());
};

}  // namespace

void export_simgrid(const Trace& trace, const machines::Cluster& cluster,
                    const base::Path& folder) {
  base::OutputFolder output(folder);
  Writer writer(trace, cluster, output.draft());
  writer.write();
  const size_t ranks = trace.ranks.size();
  std::string list;
  std::string hosts;
  for (uint32_t rank = 0; rank < ranks; ++rank) {
    list += writer.path_of(rank).filename().string() + "\n";
    hosts += fmt::format("node{}\n", rank / cluster.ranks_per_node);
  }
  base::write_file(output.draft() / "list.txt", list);
  base::write_file(output.draft() / "hosts", hosts);
  base::write_file(output.draft() / "cluster.xml",
                   platform_of(cluster, (ranks - 1) / cluster.ranks_per_node + 1));
  output.commit();
  base::say(fmt::format(
      "in {}, run: smpirun -platform cluster.xml -hostfile hosts -np {} -replay list.txt",
      folder.string(), ranks));
}

}  // namespace perfcast::mpi
