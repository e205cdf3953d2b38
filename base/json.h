// nlohmann/json as perfcast uses it. It is slow to compile: keep it out of other headers.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace perfcast::base {

using Json = nlohmann::json;

// Parses untrusted JSON. Throws Json::exception if it is not valid, and base::Error if it is nested
// more than 32 levels deep.
Json parse_json(std::string_view text);

// Bytes that are not UTF-8 become U+FFFD. An indent of -1 gives one line.
template <class AnyJson>
std::string to_text(const AnyJson& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace perfcast::base

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) {
    out = value ? json(*value) : json();
  }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional<T>(in.get<T>());
  }
};
