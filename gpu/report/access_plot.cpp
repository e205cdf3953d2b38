#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "gpu/report/breakdown.h"
#include "gpu/report/report.h"

namespace perfcast::gpu {
namespace {

using namespace report;
using base::with_commas;
using fmt::format;
using trace::Space;

constexpr size_t most_buffers = 8;
constexpr uint64_t most_of_a_group = 4096;  // accesses; more would merge into areas

class AccessPlot {
 public:
  AccessPlot(const LaunchResult& launch, const MachineResult& gpu)
      : launch_(launch),
        gpu_(gpu),
        kernel_(launch.launch.kernel),
        layout_(launch.launch.layout),
        sample_(launch.simulation->sample),
        timed_(gpu.options.order == sched::Order::gpu) {
    choose_buffers();
    choose_group();
    for (const sched::PlottedRequest& plotted : sample_.requests) {
      if (plotted.in_overview) overview_.push_back(&plotted);
      if (group_ != nullptr && plotted.request.group == group_->group) add_to_detail(plotted);
    }
  }

  chart::Chart chart() const {
    const trace::Range& range = layout_.range;
    chart::Chart chart{
        .title = format("Memory accesses of {} ({})", kernel_.name, launch_tag(launch_)),
        .subtitle = format("Global size {}, local size {}; simulated on {}{} in order “{}”",
                           size_text(range.global, range.dimensions),
                           size_text(range.local, range.dimensions), gpu_.machine.name,
                           gpu_.machine.changes.empty() ? "" : " (changed)",
                           sched::order_names[static_cast<size_t>(gpu_.options.order)]),
        .columns = {column(nullptr)},
        .footnote = footnote(),
        .panel_height = std::clamp(250.0 / std::max<size_t>(1, buffers_.size()), 62.0, 170.0)};
    if (group_ != nullptr) chart.columns.push_back(column(group_));
    return chart;
  }

 private:
  struct Buffer {
    uint32_t region = 0;
    uint64_t accesses = 0;
    uint64_t element_bytes = 1;
  };

  // The busiest, in the kernel's order.
  void choose_buffers() {
    for (const auto& [index, counts] : Breakdown(launch_).regions) {
      const trace::Region& region = kernel_.regions[index];
      if (index != 0 && region.space != Space::constant && region.space != Space::private_memory &&
          !region.is_scratch())
        buffers_.push_back({index, counts.all.accesses, element_bytes(launch_.launch, index)});
    }
    std::ranges::sort(buffers_, [](const Buffer& a, const Buffer& b) {
      return std::tie(b.accesses, a.region) < std::tie(a.accesses, b.region);
    });
    left_out_ = buffers_.size() - std::min(buffers_.size(), most_buffers);
    buffers_.resize(buffers_.size() - left_out_);
    std::ranges::sort(buffers_, {}, &Buffer::region);
  }

  // The first of those that reach the most instructions: in a sparse kernel many do next to
  // nothing.
  void choose_group() {
    size_t most = 0;
    for (const sched::PlottedGroup& group : sample_.groups) {
      std::set<uint32_t> refs;
      for (const sched::PlottedRequest& plotted : sample_.requests) {
        if (plotted.request.group == group.group) refs.insert(plotted.request.ref);
      }
      if (refs.size() <= most) continue;
      most = refs.size();
      group_ = &group;
    }
  }

  // The group's later requests are in the sample too, but only as part of the thinned overview.
  void add_to_detail(const sched::PlottedRequest& plotted) {
    if (detail_accesses_ >= std::min(group_->kept, most_of_a_group)) return;
    detail_.push_back(&plotted);
    const sched::Request& request = plotted.request;
    for (uint32_t i = 0; i < request.offsets.size(); ++i) {
      if (request.offsets[i] == sched::Request::absent) continue;
      ++detail_accesses_;
      last_lane_ = std::max(last_lane_, request.first_lane + i);
    }
  }

  bool whole_group() const { return group_->complete && detail_accesses_ == group_->kept; }

  double work_item(uint64_t group, uint32_t lane) const {
    const trace::Index3 group_id = layout_.group_id(group);
    const trace::Index3 size = layout_.group_size(group);
    const trace::Index3 local{lane % size[0], lane / size[0] % size[1], lane / size[0] / size[1]};
    uint64_t linear = 0;
    for (int d = 2; d >= 0; --d)
      linear = linear * layout_.range.global[d] + group_id[d] * layout_.range.local[d] + local[d];
    return linear;
  }

  // Of one group, or with null of the launch.
  chart::Panel panel(const Buffer& buffer, const sched::PlottedGroup* group) const {
    const trace::Region& region = kernel_.regions[buffer.region];
    chart::Panel panel{.y = {.label = "element", .whole = true},
                       .series = {{"read", chart::Marker::dot},
                                  {"write", chart::Marker::cross},
                                  {"atomic", chart::Marker::triangle}},
                       .if_empty = group == nullptr ? format("none of its {} accesses was kept",
                                                             with_commas(buffer.accesses))
                                   : whole_group()  ? "not used by this work-group"
                                                    : "not among these accesses"};
    const uint64_t elements = layout_.regions[buffer.region].size / buffer.element_bytes;
    if (group == nullptr && elements > 0) panel.y.includes = {0, elements - 1.0};
    for (const sched::PlottedRequest* plotted : group != nullptr ? detail_ : overview_) {
      const sched::Request& request = plotted->request;
      const trace::Reference& ref = kernel_.refs[request.ref];
      if (ref.region != buffer.region) continue;
      auto& points = panel.series.at(static_cast<size_t>(kernel_.sites[ref.site].op)).points;
      double position = plotted->position;
      for (uint32_t i = 0; i < request.offsets.size(); ++i) {
        if (request.offsets[i] == sched::Request::absent) continue;
        const uint32_t lane = request.first_lane + i;
        const uint64_t element = request.offsets[i] / buffer.element_bytes;
        points.push_back({position, static_cast<double>(element),
                          group != nullptr ? lane : work_item(request.group, lane)});
        if (!timed_) ++position;
      }
    }
    // Where markers merge into areas, only the title tells reads from writes.
    panel.title = region.name;
    const char* separator = ": ";
    for (const chart::Series& series : panel.series) {
      if (!series.points.empty())
        panel.title += format("{}{}s", std::exchange(separator, ", "), series.name);
    }
    if (group == nullptr)
      panel.title += format(" ({}, {}-byte elements)", name_of(region.space), buffer.element_bytes);
    return panel;
  }

  chart::Column column(const sched::PlottedGroup* group) const {
    chart::Column column{
        .x = {.label = timed_ ? "order (cycle of issue)" : "order (accesses so far)",
              .whole = true}};
    if (group == nullptr) {
      const trace::Index3& size = layout_.range.global;
      column.heading = "The whole launch";
      column.x.includes = {0};
      column.colour_bar = {"work-item (linear global id)", size[0] * size[1] * size[2] - 1.0};
    } else {
      const trace::Index3 id = layout_.group_id(group->group);
      column.heading = format("Work-group ({})",
                              fmt::join(id.begin(), id.begin() + layout_.range.dimensions, ", "));
      column.colour_bar = {"work-item (linear local id)", static_cast<double>(last_lane_)};
    }
    for (const Buffer& buffer : buffers_) column.panels.push_back(panel(buffer, group));
    return column;
  }

  std::string footnote() const {
    std::string text = group_ != nullptr ? "Left: " : "Shown: ";
    text += sample_.kept == sample_.accesses
                ? format("all {} accesses.", with_commas(sample_.accesses))
                : format("{} of {} accesses, thinned evenly by a hash.", with_commas(sample_.kept),
                         with_commas(sample_.accesses));
    if (group_ != nullptr) {
      text += format(" Right: {} {} accesses of one work-group.",
                     whole_group() ? "all" : "the first", with_commas(detail_accesses_));
    }
    if (timed_) text += " The lanes of a warp share a cycle.";
    text += " Later points cover earlier ones, and writes cover reads.";
    const sched::Simulation& simulation = *launch_.simulation;
    if (launch_.is_estimated()) {
      text += format(" Only {} of {} work-groups were simulated.",
                     with_commas(simulation.simulated_groups), with_commas(simulation.groups));
      if (simulation.estimate->loop_limit > 0) text += " Their long loops were cut.";
    }
    if (launch_.launch.local_size_assumed) text += " The local size is assumed.";
    if (!simulation.faults.empty()) text += " Accesses out of bounds are not drawn.";
    if (left_out_ > 0) text += format(" Buffers left out, as the least used: {}.", left_out_);
    return text;
  }

  const LaunchResult& launch_;
  const MachineResult& gpu_;
  const trace::Kernel& kernel_;
  const trace::LaunchLayout& layout_;
  const sched::AccessSample& sample_;
  bool timed_;
  std::vector<Buffer> buffers_;
  size_t left_out_ = 0;
  const sched::PlottedGroup* group_ = nullptr;
  std::vector<const sched::PlottedRequest*> overview_;
  std::vector<const sched::PlottedRequest*> detail_;  // the group's first requests
  uint64_t detail_accesses_ = 0;
  uint32_t last_lane_ = 0;  // among them
};

}  // namespace

std::string access_plot(const MachineResult& gpu, ImageFormat format) {
  for (const LaunchResult& launch : gpu.launches) {
    if (launch.simulation && !launch.simulation->sample.requests.empty())
      return chart::render(AccessPlot(launch, gpu).chart(), format);
  }
  base::require(!gpu.launches.empty(),
                "--plot: there is no launch to draw; record an app that runs a kernel");
  base::fail(
      "--plot: there is nothing to draw, as each launch was skipped or touches no buffer, image "
      "or local memory; choose another with -k or -s");
}

}  // namespace perfcast::gpu
