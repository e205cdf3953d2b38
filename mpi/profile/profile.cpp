#include "mpi/profile/profile.h"

#include <fmt/format.h>
#include <llvm/DebugInfo/Symbolize/Symbolize.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>
#include <span>

namespace perfcast::mpi {
namespace {

class Summer {
 public:
  Profile sum(std::span<const trace::MpiProfile> ranks) {
    Profile profile{ranks[0].program, ranks[0].ranks};
    std::map<std::pair<std::string, std::string>, ProfileSite> sites;
    notes_.clear();
    for (const trace::MpiProfile& rank : ranks) {
      ProfileRank& own =
          profile.per_rank.emplace_back(rank.rank, rank.seconds, 0, rank.instructions);
      own.total = rank.sent_outside;
      // The optimiser may have copied a call, so one line can have several records.
      std::map<ProfileSite*, std::pair<double, std::set<uint32_t>>> shares;
      for (const trace::MpiSite& site : rank.sites) {
        ProfileSite& total = sites[{place_of(site), site.call}];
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
        total->most_seconds = std::max(total->most_seconds, share.first);
        total->peers = std::max(total->peers, share.second.size());
      }
    }
    for (auto& [key, site] : sites) {
      std::tie(site.place, site.call) = key;
      profile.sites.push_back(site);
    }
    std::ranges::sort(profile.sites, std::greater(), &ProfileSite::seconds);
    if (ranks.size() < profile.ranks) {
      notes_.insert(fmt::format(
          "Only 1 of {} ranks was recorded, as with MASTER_RANK. All figures are rank {}'s alone.",
          profile.ranks, ranks[0].rank));
    }
    profile.notes.assign(notes_.begin(), notes_.end());
    return profile;
  }

 private:
  std::string place_of(const trace::MpiSite& site) {
    if (!site.place.empty()) return site.place;
    struct stat status{};
    if (::stat(site.object.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
        status.st_mtime == site.object_time) {
      const auto line =
          llvm::expectedToOptional(symbolizer_.symbolizeCode(site.object, {site.address}));
      if (line && line->Line != 0) return fmt::format("{}:{}", line->FileName, line->Line);
    }
    notes_.insert(
        fmt::format("{} has changed, is gone or has no line numbers, so its calls go by address.",
                    site.object));
    return fmt::format("{}+{:#x}", base::Path(site.object).filename().string(), site.address);
  }

  llvm::symbolize::LLVMSymbolizer symbolizer_{
      {.PathStyle = llvm::DILineInfoSpecifier::FileLineInfoKind::RelativeFilePath}};
  std::set<std::string> notes_;
};

}  // namespace

std::vector<Profile> read_profiles(const base::Path& recording) {
  const std::vector<trace::MpiRunFiles> all = trace::list_mpi_runs(recording);
  std::vector<Profile> runs;
  Summer summer;
  for (const trace::MpiRunFiles& files : all) {
    if (!files.profiles.empty() || &files == &all.back())
      runs.push_back(summer.sum(trace::read_mpi_run(recording, files)));
  }
  return runs;
}

Profile read_last_profile(const base::Path& recording) {
  const std::vector<trace::MpiRunFiles> all = trace::list_mpi_runs(recording);
  Profile profile = Summer().sum(trace::read_mpi_run(recording, all.back()));
  if (all.size() > 1) {
    profile.notes.push_back(fmt::format(
        "This is the last of the recording's {} runs. `perfcast mpi fit` reads them all.",
        all.size()));
  }
  return profile;
}

}  // namespace perfcast::mpi
