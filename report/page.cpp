#include "report/page.h"

#include <fmt/format.h>

namespace perfcast::report {

std::span<const base::EmbeddedFile> shell_files();
std::span<const base::EmbeddedFile> style_files();

namespace {

// Only a '<' can end a script element or open a comment in it, and JSON has one only in a string.
std::string script_text(const Json& value) {
  std::string text;
  for (const char c : base::to_text(value)) {
    if (c == '<') {
      text += "\\u003c";
    } else {
      text += c;
    }
  }
  return text;
}

}  // namespace

std::string page(const std::string& title, Json data, std::span<const base::EmbeddedFile> script) {
  data["title"] = title;
  return fmt::format(fmt::runtime(base::embedded_text(shell_files(), "page.html")),
                     fmt::arg("style", style_files()[0].text), fmt::arg("data", script_text(data)),
                     fmt::arg("licence", base::embedded_text(shell_files(), "copyright")),
                     fmt::arg("d3", base::embedded_text(shell_files(), "d3.min.js")),
                     fmt::arg("script", script[0].text));
}

size_t bytes_in_page(const Json& value) { return script_text(value).size() + 1; }

std::optional<size_t> SourcePool::add(const std::string& text) {
  const auto [entry, is_new] = indices_.try_emplace(text);
  if (!is_new) return entry->second;
  if (const size_t bytes = bytes_in_page(text); bytes_ + bytes <= limit_) {
    bytes_ += bytes;
    entry->second = texts_.size();
    texts_.push_back(text);
  }
  return entry->second;
}

}  // namespace perfcast::report
