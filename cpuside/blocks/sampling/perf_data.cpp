// The format is described in Linux's tools/perf/Documentation/perf.data-file-format.txt.
#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "cpuside/blocks/sampling/perf_records.h"
#include "cpuside/blocks/sampling/sampling.h"

namespace perfcast::blocks {
namespace {

struct Section {
  uint64_t offset;
  uint64_t size;
};

struct Header {
  uint64_t magic;
  uint64_t size;
  uint64_t event_size;
  Section events;
  Section data;
  Section unused;
  std::array<uint64_t, 4> features;
};

enum Feature : uint8_t { build_ids = 2, event_names = 12, directory = 24, compressed = 27 };
enum UserRecord : uint8_t { finished_round = 68, hardware_trace = 71 };

ByteReader fields_of(std::string_view file, Section section) {
  ByteReader all(file);
  all.take(section.offset);
  return ByteReader(all.take(section.size));
}

// The table of features follows the data. All are located, so that a truncated file is noticed.
std::map<size_t, ByteReader> read_features(std::string_view file, const Header& header) {
  ByteReader table(file);
  table.take(header.data.offset);
  table.take(header.data.size);
  std::map<size_t, ByteReader> features;
  for (size_t bit = 0; bit < 64 * header.features.size(); ++bit) {
    if ((header.features[bit / 64] >> bit % 64 & 1) != 0)
      features.emplace(bit, fields_of(file, table.next<Section>()));
  }
  return features;
}

std::vector<PerfEvent> read_events(std::string_view file, const Header& header) {
  base::require(header.event_size > sizeof(Section) && header.events.size > 0,
                "it describes no event");
  std::vector<PerfEvent> events;
  uint64_t id_bytes = 0;
  for (ByteReader all = fields_of(file, header.events); !all.rest().empty();) {
    PerfEvent& event = events.emplace_back();
    event.name = fmt::format("event {}", events.size());
    // The size of the attributes depends on the version of Linux.
    const std::string_view stored = all.take(header.event_size - sizeof(Section));
    std::memcpy(&event.attributes, stored.data(), std::min(stored.size(), sizeof event.attributes));
    ByteReader ids = fields_of(file, all.next<Section>());
    id_bytes += ids.rest().size();
    base::require(id_bytes <= file.size(), "its list of events is damaged");
    while (!ids.rest().empty()) event.ids.push_back(ids.next());
  }
  return events;
}

void read_names(ByteReader fields, std::vector<PerfEvent>& events) {
  const auto count = fields.next<uint32_t>();
  const auto attributes_size = fields.next<uint32_t>();
  for (size_t event = 0; event < std::min<size_t>(count, events.size()); ++event) {
    fields.take(attributes_size);
    const uint64_t ids = fields.next<uint32_t>();
    events[event].name = base::printable(ByteReader(fields.take(fields.next<uint32_t>())).text());
    fields.take(8 * ids);
  }
}

std::string_view next_record(ByteReader& fields) {
  const uint16_t size = ByteReader(fields).next<perf_event_header>().size;
  base::require(size >= sizeof(perf_event_header), "a record is damaged");
  return fields.take(size);
}

void read_build_ids(ByteReader all, std::vector<SampledObject>& objects) {
  std::map<std::string, std::string> by_path;
  while (!all.rest().empty()) {
    ByteReader fields(next_record(all));
    const bool has_size = (fields.next<perf_event_header>().misc & 0x8000) != 0;
    fields.next<uint32_t>();
    const std::string_view id = fields.take(24);
    by_path[fields.text()] =
        llvm::toHex(id.substr(0, has_size ? static_cast<uint8_t>(id[20]) : 20), true);
  }
  for (SampledObject& object : objects) {
    if (object.build_id.empty()) object.build_id = by_path[object.path];
  }
}

}  // namespace

Samples parse_perf_data(std::string_view bytes) {
  base::require(bytes.starts_with("PERFILE2"),
                "it is from a big-endian machine or a very old perf, which are not supported");
  base::require(ByteReader(bytes.substr(8)).next() != 16,
                "perf wrote it to a pipe; record again with `-o FILE`");
  const auto header = ByteReader(bytes).next<Header>();
  base::require(header.data.size > 0, "perf did not finish writing it; record again");
  const std::map<size_t, ByteReader> features = read_features(bytes, header);
  base::require(!features.contains(compressed), "it is compressed; record again without -z");
  base::require(!features.contains(directory),
                "its samples are in other files; record again without --threads");
  std::vector<PerfEvent> events = read_events(bytes, header);
  if (features.contains(event_names)) read_names(features.at(event_names), events);

  PerfRecords records(std::move(events));
  for (ByteReader data = fields_of(bytes, header.data); !data.rest().empty();) {
    const std::string_view record = next_record(data);
    const uint32_t type = ByteReader(record).next<perf_event_header>().type;
    base::require(type != hardware_trace, "it holds a hardware trace; record cycles instead");
    if (type == finished_round) records.end_round();
    records.add(record);
  }
  Samples samples = records.finish();
  samples.method = "perf.data";
  if (features.contains(build_ids)) read_build_ids(features.at(build_ids), samples.objects);
  return samples;
}

}  // namespace perfcast::blocks
