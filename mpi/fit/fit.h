// Formulas for how the time at each call site grows with the ranks. docs/mpi-profile.md has the
// method.
#pragma once

#include "machines/cluster.h"
#include "mpi/fit/timings.h"

namespace perfcast::mpi {

enum class Family : uint8_t { extended, profpred };

// constant + factor * P^power * log2(P)^logs, the second term perhaps times the bytes B.
struct Formula {
  double constant = 0;
  double factor = 0;
  double power = 0;
  double logs = 0;
  bool bytes = false;

  double term(double ranks, double bytes_there) const;
  double at(double ranks, double bytes_there) const {
    return constant + factor * term(ranks, bytes_there);
  }
};

struct Estimate {
  uint32_t ranks = 0;
  double seconds = 0;
  std::optional<double> low;  // none with too few points to say
  std::optional<double> high;
  std::optional<double> measured;  // if that point was held out
};

struct Point {
  uint32_t ranks = 0;
  double seconds = 0;  // the mean of the runs, without the extremes if there are five
  double bytes = 0;
};

struct SiteFit {
  std::string site;
  std::vector<Point> points;
  Formula formula;
  Formula bytes;                // B, as a formula in P
  std::optional<double> error;  // in predicting each larger point from the smaller ones, as a share
  std::vector<Estimate> estimates;
  std::string warning;

  double at(double ranks) const { return formula.at(ranks, bytes.at(ranks, 0)); }
};

struct FitOptions {
  Family family = Family::extended;
  std::vector<uint32_t> targets;  // by default the points held out, or else twice the largest
  std::optional<uint64_t> up_to;  // larger runs are held out
};

struct Fit {
  Family family = Family::extended;
  std::vector<SiteFit> sites;  // the costliest at the last target first
  std::vector<Point> total_points;
  std::vector<Estimate> total;
  std::vector<std::string> warnings;
};

// Throws base::Error without runs at two numbers of ranks.
Fit fit(const std::vector<Timing>& timings, const FitOptions& options);

// The latency and bandwidth that best give each run's time for a point-to-point call, from its
// bytes. Throws base::Error without messages of two sizes.
machines::Link fit_link(const std::vector<Timing>& timings);

}  // namespace perfcast::mpi
