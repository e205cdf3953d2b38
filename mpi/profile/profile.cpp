// Sums the ranks' files of each run in a recording.

#include <fmt/format.h>
#include <llvm/DebugInfo/Symbolize/Symbolize.h>
#include <sys/stat.h>

#include <algorithm>

#include "mpi/mpi.h"

namespace perfcast::mpi {
namespace {

using Symbolizer = llvm::symbolize::LLVMSymbolizer;

const Symbolizer::Options symbolizer_options{
    .PathStyle = llvm::DILineInfoSpecifier::FileLineInfoKind::RelativeFilePath};

// Looks a return address up in its program, if that is unchanged since the run.
std::string locate(const trace::MpiSite& site, Symbolizer& symbolizer, Profile& profile) {
  if (!site.place.empty()) return site.place;
  struct stat status{};
  if (::stat(site.object.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
      status.st_mtime == site.object_time) {
    const auto line =
        llvm::expectedToOptional(symbolizer.symbolizeCode(site.object, {site.address}));
    if (line && line->Line != 0) return fmt::format("{}:{}", line->FileName, line->Line);
  }
  profile.objects_without_lines.insert(site.object);
  return fmt::format("{}+{:#x}", base::Path(site.object).filename().string(), site.address);
}

Profile sum_ranks(const trace::MpiRun& ranks, Symbolizer& symbolizer) {
  Profile profile{ranks[0].program, ranks[0].ranks};
  std::map<std::pair<std::string, std::string>, ProfileSite> sites;
  for (const trace::MpiProfile& rank : ranks) {
    ProfileRank& own = profile.per_rank.emplace_back(rank.rank, rank.seconds, 0, rank.instructions);
    own.total = rank.sent_outside;
    // The optimiser may have copied a call, so one line can have several records.
    std::map<ProfileSite*, std::pair<double, std::set<uint32_t>>> shares;
    for (const trace::MpiSite& site : rank.sites) {
      ProfileSite& total = sites[{locate(site, symbolizer, profile), site.call}];
      total.calls += site.calls;
      total.bytes += site.bytes;
      shares[&total].first += site.seconds;
      own.mpi_seconds += site.seconds;
      for (const auto& [peer, traffic] : site.sent) {
        shares[&total].second.insert(peer);
        for (trace::MpiTraffic* sum : {&own.total, &own.sent[peer]}) {
          sum->messages += traffic.messages;
          sum->bytes += traffic.bytes;
        }
      }
    }
    for (const auto& [total, share] : shares) {
      total->seconds += share.first / ranks.size();
      total->max_seconds = std::max(total->max_seconds, share.first);
      total->peers = std::max(total->peers, share.second.size());
    }
  }
  for (auto& [key, site] : sites) {
    std::tie(site.place, site.call) = key;
    profile.sites.push_back(site);
  }
  std::ranges::sort(profile.sites, std::greater(), &ProfileSite::seconds);
  return profile;
}

}  // namespace

std::vector<Profile> read_profiles(const base::Path& recording) {
  const std::vector<trace::MpiRunFiles> all = trace::list_mpi_runs(recording);
  std::vector<Profile> runs;
  Symbolizer symbolizer(symbolizer_options);
  for (const trace::MpiRunFiles& files : all) {
    if (!files.profiles.empty() || &files == &all.back())
      runs.push_back(sum_ranks(trace::read_mpi_run(recording, files), symbolizer));
  }
  return runs;
}

Profile read_last_profile(const base::Path& recording) {
  const std::vector<trace::MpiRunFiles> all = trace::list_mpi_runs(recording);
  Symbolizer symbolizer(symbolizer_options);
  Profile profile = sum_ranks(trace::read_mpi_run(recording, all.back()), symbolizer);
  profile.earlier_runs = all.size() - 1;
  return profile;
}

}  // namespace perfcast::mpi
