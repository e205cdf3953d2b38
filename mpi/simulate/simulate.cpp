#include "mpi/simulate/simulate.h"

#include <algorithm>
#include <stdexcept>

#include "mpi/simulate/rounds.h"

namespace perfcast::mpi {
namespace {

constexpr double unknown = -1;
// A region with few samples leans towards the mean rate, as if this many more had been taken and
// had fallen where the instructions are.
constexpr double prior_samples = 16;

// Seconds for one instruction of each region. Over the measured ranks they add up to their time.
std::vector<double> costs_of(const Trace& trace, const machines::Cluster& cluster) {
  double instructions = 0;
  double samples = 0;
  for (const Trace::Region& region : trace.regions) {
    instructions += region.measured_instructions;
    samples += region.measured_instructions > 0 ? region.samples : 0;
  }
  const double seconds = trace.measured_seconds / cluster.speed;
  std::vector<double> costs;
  for (const Trace::Region& region : trace.regions) {
    const double own = region.measured_instructions;
    costs.push_back(own == 0 ? seconds / std::max(instructions, 1.0)
                             : seconds * (region.samples + prior_samples * own / instructions) /
                                   (samples + prior_samples) / own);
  }
  return costs;
}

class Simulator {
 public:
  Simulator(const Trace& trace, const machines::Cluster& cluster)
      : trace_(trace), cluster_(cluster), seconds_(segment_seconds(trace, cluster)) {}

  Prediction run() {
    for (uint32_t rank = ranks_.size(); rank-- > 0;) ready_.push_back(rank);
    while (!ready_.empty()) {
      const uint32_t rank = ready_.back();
      ready_.pop_back();
      advance(rank);
    }
    return result();
  }

 private:
  struct Rank {
    size_t next = 0;
    bool begun = false;  // the next event has been posted, and only its wait is left
    uint32_t awaited = Trace::none;
    double now = 0;
    double link_free = 0;
    Times times;
  };
  struct MessageTimes {
    double sent = unknown;  // when its first byte can leave
    double received = unknown;
  };

  const machines::Link& link(uint32_t from, uint32_t to) const {
    return from / cluster_.ranks_per_node == to / cluster_.ranks_per_node ? cluster_.node
                                                                          : cluster_.network;
  }

  double depart(uint32_t from, uint32_t to, uint64_t bytes, double now) {
    const double start = std::max(now, ranks_[from].link_free);
    ranks_[from].link_free = start + link(from, to).seconds_for(bytes);
    return start;
  }

  double duration(uint32_t from, uint32_t to, uint64_t bytes) const {
    return link(from, to).latency() + link(from, to).seconds_for(bytes);
  }

  // The last `transit` seconds before `end` are transfer, and any before them waiting.
  void spend(Rank& rank, uint16_t site, double end, double transit) {
    if (end <= rank.now) return;
    // Less than a picosecond of waiting is rounding.
    const double transfer = end - rank.now < transit + 1e-12 ? end - rank.now : transit;
    for (Times* times : {&rank.times, &sites_[site]}) {
      times->transfer += transfer;
      times->waiting += (end - rank.now) - transfer;
    }
    rank.now = end;
  }

  void post(uint32_t id, const Trace::Event& event) {
    const Trace::Message& message = trace_.messages[event.id];
    const bool sends = (event.action & Trace::sending) != 0;
    MessageTimes& times = message_times_[event.id];
    if (sends) times.sent = depart(id, message.to, message.bytes, ranks_[id].now);
    if (!sends) times.received = ranks_[id].now;
    const uint32_t other = sends ? message.to : message.from;
    if (ranks_[other].awaited != event.id) return;
    ranks_[other].awaited = Trace::none;
    ready_.push_back(other);
  }

  // False if the other side has not got there yet.
  bool wait(Rank& rank, const Trace::Event& event) {
    const Trace::Message& message = trace_.messages[event.id];
    const MessageTimes& times = message_times_[event.id];
    const bool probes = event.action == Trace::probe;
    const bool needs_receive = message.rendezvous != 0 && !probes;
    if ((event.action & Trace::sending) != 0 && !needs_receive) return true;
    if (times.sent == unknown || (needs_receive && times.received == unknown)) {
      rank.awaited = event.id;
      return false;
    }
    const double transit =
        duration(message.from, message.to, probes && message.rendezvous != 0 ? 0 : message.bytes);
    spend(rank, event.site, std::max(times.sent, needs_receive ? times.received : 0) + transit,
          transit);
    return true;
  }

  void perform(const Trace::Collective& collective) {
    const std::vector<uint32_t>& members = trace_.communicators[collective.communicator];
    std::vector<std::pair<double, double>> arrivals;
    for_each_round(trace_, collective, [&](std::span<const Trace::Message> round) {
      arrivals.clear();
      for (const Trace::Message& message : round) {
        const uint32_t from = members[message.from];
        const uint32_t to = members[message.to];
        const double start = depart(from, to, message.bytes, ranks_[from].now);
        const double transit = duration(from, to, message.bytes);
        arrivals.emplace_back(
            std::max(start, message.bytes >= cluster_.eager_bytes ? ranks_[to].now : 0) + transit,
            transit);
      }
      for (size_t i = 0; i < round.size(); ++i) {
        for (const uint32_t member :
             {round[i].to, round[i].bytes >= cluster_.eager_bytes ? round[i].from : round[i].to}) {
          Rank& rank = ranks_[members[member]];
          spend(rank, trace_.ranks[members[member]].events[rank.next].site, arrivals[i].first,
                arrivals[i].second);
        }
      }
    });
    for (const uint32_t member : members) {
      ++ranks_[member].next;
      ranks_[member].begun = false;
      ready_.push_back(member);
    }
  }

  void advance(uint32_t id) {
    Rank& rank = ranks_[id];
    const std::vector<Trace::Event>& events = trace_.ranks[id].events;
    for (; rank.next < events.size(); ++rank.next, rank.begun = false) {
      const Trace::Event& event = events[rank.next];
      if (!rank.begun) {
        rank.begun = true;
        rank.now += seconds_[event.segment];
        rank.times.compute += seconds_[event.segment];
        ++segment_runs_[event.segment];
        if ((event.action & Trace::post) != 0 && event.id != Trace::none) post(id, event);
      }
      if (event.action == Trace::collective) {
        const Trace::Collective& collective = trace_.collectives[event.id];
        if (++arrived_[event.id] == trace_.communicators[collective.communicator].size())
          perform(collective);
        return;
      }
      if ((event.action & (Trace::wait | Trace::probe)) != 0 && !wait(rank, event)) return;
    }
  }

  void add_loops(Prediction& result) const {
    const std::vector<double> costs = costs_of(trace_, cluster_);
    std::vector<double> seconds(costs.size());
    for (size_t segment = 0; segment < segment_runs_.size(); ++segment) {
      for (const auto& [region, instructions] : trace_.segments[segment])
        seconds[region] += costs[region] * instructions * segment_runs_[segment] / result.ranks;
    }
    for (size_t i = 0; i < costs.size(); ++i) {
      const Trace::Region& region = trace_.regions[i];
      if (seconds[i] > 0)
        result.loops.push_back({region.function, region.place, seconds[i], 1 / costs[i],
                                region.measured_instructions > 0});
    }
    std::ranges::sort(result.loops, std::greater(), &LoopResult::seconds);
  }

  Prediction result() const {
    const uint32_t count = ranks_.size();
    Prediction result{.ranks = count,
                      .nodes = (count + cluster_.ranks_per_node - 1) / cluster_.ranks_per_node,
                      .notes = trace_.notes,
                      .measured_ranks = trace_.measured_ranks,
                      .measured_seconds = trace_.measured_seconds};
    for (uint32_t id = 0; id < count; ++id) {
      const Rank& rank = ranks_[id];
      if (rank.next != trace_.ranks[id].events.size())
        throw std::logic_error("the simulation stopped before its trace's end");
      result.per_rank.push_back({.instructions = trace_.ranks[id].instructions,
                                 .peak_bytes = trace_.ranks[id].peak_bytes,
                                 .times = rank.times});
      result.seconds = std::max(result.seconds, rank.now);
      result.max_compute = std::max(result.max_compute, rank.times.compute);
      result.peak_bytes = std::max(result.peak_bytes, trace_.ranks[id].peak_bytes);
      for (const auto part : {&Times::compute, &Times::transfer, &Times::waiting})
        result.mean.*part += rank.times.*part / count;
    }
    for (const Trace::Message& message : trace_.messages) {
      ++result.per_rank[message.from].messages_sent;
      result.per_rank[message.from].bytes_sent += message.bytes;
    }
    for (size_t i = 0; i < sites_.size(); ++i) {
      if (sites_[i].in_mpi() == 0) continue;
      result.sites.push_back({trace_.sites[i].place,
                              trace_.sites[i].call,
                              {0, sites_[i].transfer / count, sites_[i].waiting / count}});
    }
    std::ranges::sort(result.sites, std::greater(),
                      [](const SiteResult& site) { return site.times.in_mpi(); });
    add_loops(result);
    return result;
  }

  const Trace& trace_;
  const machines::Cluster& cluster_;
  std::vector<double> seconds_;
  std::vector<Rank> ranks_ = std::vector<Rank>(trace_.ranks.size());
  std::vector<MessageTimes> message_times_ = std::vector<MessageTimes>(trace_.messages.size());
  std::vector<uint32_t> arrived_ = std::vector<uint32_t>(trace_.collectives.size());
  std::vector<Times> sites_ = std::vector<Times>(trace_.sites.size());
  std::vector<uint64_t> segment_runs_ = std::vector<uint64_t>(trace_.segments.size());
  std::vector<uint32_t> ready_;
};

}  // namespace

std::vector<double> segment_seconds(const Trace& trace, const machines::Cluster& cluster) {
  const std::vector<double> costs = costs_of(trace, cluster);
  std::vector<double> seconds;
  for (const std::vector<Trace::Work>& segment : trace.segments) {
    double& total = seconds.emplace_back();
    for (const auto& [region, instructions] : segment) total += costs[region] * instructions;
  }
  return seconds;
}

Prediction simulate(const Trace& trace, const machines::Cluster& cluster) {
  return Simulator(trace, cluster).run();
}

}  // namespace perfcast::mpi
