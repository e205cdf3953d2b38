// The forms of a measured MPI profile.

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "mpi/report/report.h"
#include "report/page.h"
#include "report/table.h"

namespace perfcast::mpi {

using namespace report;

namespace {

using base::format_bytes;
using base::format_seconds;

constexpr size_t shown_sites = 20;

// The communication matrix, in bytes. Ranks are grouped, so that it has at most `most` rows.
struct Matrix {
  Matrix(const Profile& profile, uint32_t most) : group((profile.ranks + most - 1) / most) {
    const size_t side = (profile.ranks + group - 1) / group;
    cells.assign(side, std::vector<uint64_t>(side));
    for (const ProfileRank& rank : profile.per_rank) {
      for (const auto& [peer, traffic] : rank.sent)
        highest = std::max(highest, cells[rank.rank / group][peer / group] += traffic.bytes);
    }
  }

  uint32_t group;
  uint64_t highest = 0;
  std::vector<std::vector<uint64_t>> cells;
};

double mean_of(const Profile& profile, double ProfileRank::* part) {
  double sum = 0;
  for (const ProfileRank& rank : profile.per_rank) sum += rank.*part;
  return sum / profile.per_rank.size();
}

std::string matrix_text(const Profile& profile) {
  const Matrix matrix(profile, 32);
  if (matrix.highest == 0) return "";
  std::string text = fmt::format(
      "\nBytes sent from each row's rank to each column's, where 9 is {}{}\n",
      format_bytes(matrix.highest),
      matrix.group > 1 ? fmt::format("; each row and column covers {} ranks", matrix.group) : "");
  for (size_t from = 0; from < matrix.cells.size(); ++from) {
    text += fmt::format("{:7} ", from * matrix.group);
    for (const uint64_t bytes : matrix.cells[from])
      text += bytes == 0 ? " ." : fmt::format(" {:.0f}", std::ceil(9.0 * bytes / matrix.highest));
    text += "\n";
  }
  return text;
}

Json document(const Profile& profile, bool with_ranks) {
  Json json{{"program", profile.program},
            {"ranks", profile.ranks},
            {"seconds", mean_of(profile, &ProfileRank::seconds)},
            {"mpi_seconds", mean_of(profile, &ProfileRank::mpi_seconds)},
            {"notes", profile_notes(profile)},
            {"sites", Json::array()}};
  for (const ProfileSite& site : profile.sites) {
    json["sites"].push_back({{"call", site.call},
                             {"place", site.place},
                             {"calls", site.calls},
                             {"bytes", site.bytes},
                             {"peers", site.peers},
                             {"seconds", site.seconds},
                             {"most_seconds", site.max_seconds}});
  }
  for (const ProfileRank& rank :
       std::views::take(profile.per_rank, with_ranks ? profile.ranks : 0)) {
    Json sent = Json::array();
    for (const auto& [peer, traffic] : rank.sent)
      sent.push_back({{"to", peer}, {"messages", traffic.messages}, {"bytes", traffic.bytes}});
    json["per_rank"].push_back(
        {{"rank", rank.rank},
         {"seconds", rank.seconds},
         {"mpi_seconds", rank.mpi_seconds},
         {"instructions", rank.instructions ? Json(*rank.instructions) : Json()},
         {"messages_sent", rank.total.messages},
         {"bytes_sent", rank.total.bytes},
         {"sent", sent}});
  }
  return json;
}

std::string heading_of(const Profile& profile) {
  return profile.program + " on " + counted(profile.ranks, "rank");
}

}  // namespace

std::vector<std::string> profile_notes(const Profile& profile) {
  std::vector<std::string> notes;
  for (const std::string& object : profile.objects_without_lines)
    notes.push_back(object +
                    " has changed, is gone or has no line numbers, so its calls go by address.");
  if (profile.per_rank.size() < profile.ranks)
    notes.push_back(fmt::format(
        "Only 1 of {} ranks was recorded, as with MASTER_RANK. All figures are rank {}'s alone.",
        profile.ranks, profile.per_rank[0].rank));
  std::ranges::sort(notes);
  if (profile.earlier_runs > 0)
    notes.push_back(fmt::format(
        "This is the last of the recording's {} runs. `perfcast mpi fit` reads them all.",
        profile.earlier_runs + 1));
  return notes;
}

std::string profile_text(const Profile& profile, Style style) {
  const double seconds = mean_of(profile, &ProfileRank::seconds);
  std::string text =
      style.strong(heading_of(profile)) + "\n" +
      paragraph(fmt::format("{} from MPI_Init to MPI_Finalize, {:.1f}% of it in the calls below.",
                            format_seconds(seconds),
                            100 * mean_of(profile, &ProfileRank::mpi_seconds) / seconds),
                2);
  if (profile.per_rank[0].instructions) {
    const auto [least, most] =
        std::ranges::minmax(profile.per_rank, {}, &ProfileRank::instructions);
    text += paragraph(
        fmt::format("A rank ran from {} to {} IR instructions.",
                    count_text(least.instructions.value_or(0)), count_text(*most.instructions)),
        2);
  }
  for (const std::string& note : profile_notes(profile)) text += paragraph(note, 2);
  Table table({"call", "place", "calls", "bytes", "peers", "mean time", "most", "share"}, 2);
  for (const ProfileSite& site : std::views::take(profile.sites, shown_sites)) {
    table.add({site.call, file_name(site.place), count_text(site.calls), format_bytes(site.bytes),
               site.peers > 0 ? count_text(site.peers) : "-", format_seconds(site.seconds),
               format_seconds(site.max_seconds),
               fmt::format("{:.1f}%", 100 * site.seconds / seconds)});
  }
  if (profile.sites.size() > shown_sites)
    table.add_caption(
        fmt::format("and {} more, which --json lists", profile.sites.size() - shown_sites));
  return text + "\n" + table.text(2) +
         paragraph("Calls and bytes are sums over the ranks; times are one rank's.", 2) +
         matrix_text(profile);
}

std::string profile_json(const Profile& profile) {
  return base::to_text(Json{{"schema", schema}, {"mpi", document(profile, true)}}, 1) + "\n";
}

std::string profile_html(const Profile& profile) {
  Json json = document(profile, false);
  const Matrix matrix(profile, 64);
  json["matrix"] = matrix.cells;
  json["group"] = matrix.group;
  return page("MPI profile: " + profile.program, {{"mpi", json}}, page_script());
}

std::string profile_plot(const Profile& profile, ImageFormat format) {
  const Matrix matrix(profile, 128);
  chart::Series cells{.marker = chart::Marker::square};
  for (size_t from = 0; from < matrix.cells.size(); ++from) {
    for (size_t to = 0; to < matrix.cells.size(); ++to) {
      if (const uint64_t bytes = matrix.cells[from][to]; bytes > 0)
        cells.points.push_back({static_cast<double>(to * matrix.group),
                                static_cast<double>(from * matrix.group), bytes});
    }
  }
  const auto axis = [&](const char* label) {
    return chart::Axis{.label = label, .whole = true, .includes = {0, profile.ranks - 1.0}};
  };
  return chart::render(
      {.title = "Who sends to whom",
       .subtitle = heading_of(profile),
       .columns = {{.x = axis("receiver"),
                    .panels = {{.y = axis("sender"),
                                .series = {cells},
                                .if_empty = "no point-to-point message was sent"}},
                    .colour_bar = chart::ColourBar{"bytes", static_cast<double>(matrix.highest)}}},
       .footnote = "Point-to-point calls only.",
       .panel_height = 360},
      format);
}

}  // namespace perfcast::mpi
