// What the readers of every kind of machine start with. A kind's reader asks the Settings for each
// of its keys and then calls `finish`, so a new key or table needs only a line there.
#pragma once

#include "machines/reader.h"
#include "machines/settings.h"

namespace perfcast::machines {

// A machine's own and inherited keys. Throws base::UsageError if it is of another kind.
Settings settings_of(const std::string& name, Kind kind);
// Applies the overrides, and returns them as they were typed.
std::vector<std::string> apply(const Overrides& overrides, Settings& settings);
// A preset's name, or the stem of a file's.
std::string short_name(const std::string& name);

// Applies the overrides, and reads the keys that all kinds have.
template <class Description>
Description begin_reading(Settings& settings, const std::string& name, const Overrides& overrides) {
  Description machine{.name = short_name(name), .changes = apply(overrides, settings)};
  machine.title = settings.text("title", machine.name);
  machine.sources = settings.text("sources", "an unstated source");
  machine.validation = settings.text("validation", "not validated against hardware");
  return machine;
}

}  // namespace perfcast::machines
