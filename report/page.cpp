#include "report/page.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/embedded.h"

namespace perfcast::report {

std::span<const base::EmbeddedFile> page_files();

namespace {

std::string_view file(std::string_view name) {
  return std::ranges::find(page_files(), name, &base::EmbeddedFile::name)->text;
}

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

std::string page(const std::string& title, Json data) {
  data["title"] = title;
  return fmt::format(fmt::runtime(file("page.html")), fmt::arg("style", file("main.css")),
                     fmt::arg("data", script_text(data)), fmt::arg("licence", file("d3.licence")),
                     fmt::arg("d3", file("d3.js")), fmt::arg("script", file("main.js")));
}

size_t bytes_in_page(const Json& value) { return script_text(value).size() + 1; }

}  // namespace perfcast::report
