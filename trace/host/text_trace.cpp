// Reads the traces of Valgrind's lackey and of Dinero, a line for each access:
//
//    L 1ffefff8a0,8     lackey: L, S or M, the address, and the size in decimal
//   0 7ffe01            din: a label and the address; the rest of the line is a comment
//   r 7ffe01 10         Dinero IV's extended din: a letter, the address and a hexadecimal size
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "trace/host/host.h"

namespace perfcast::trace {
namespace {

constexpr size_t block_bytes = 1 << 20;  // and the longest line
constexpr size_t run_accesses = 1024;
constexpr uint64_t largest_access = 4095;

// Addresses from 2^39 on are compacted: each 16 MiB window moves to the next free one above 2^39.
constexpr unsigned window_bits = 24;
constexpr uint64_t first_moved = uint64_t{1} << 39;
constexpr size_t most_windows = (first_moved >> window_bits) - 1;

bool is_blank(char c) { return c == ' ' || c == '\t'; }
bool ends_line(char c) { return c == '\n' || c == '\r'; }

void skip_blanks(std::string_view& text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
}

// Consumes a number, which must end at a blank, a comma or the end of the line.
std::optional<uint64_t> take_number(std::string_view& text, int base) {
  skip_blanks(text);
  if (text.starts_with("0x") || text.starts_with("0X")) {
    text.remove_prefix(2);
    base = 16;
  }
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc() || (end != text.end() && !is_blank(*end) && *end != ',')) {
    return std::nullopt;
  }
  text.remove_prefix(end - text.begin());
  skip_blanks(text);
  return value;
}

class TextTrace final : public HostTrace, HostCursor {
 public:
  explicit TextTrace(const base::Path& path)
      : path_(path), file_(base::open_file(path, O_RDONLY)), block_(block_bytes) {
    struct stat status{};
    if (::fstat(file_.get(), &status) == 0) size_ = status.st_size;
    process_.command = path.filename();
    process_.objects.push_back({.name = "memory"});
    process_.sites = {{.op = HostOp::load, .text = "loads"},
                      {.op = HostOp::store, .text = "stores"},
                      {.op = HostOp::update, .text = "updates"}};
    // Reading now refuses a file of another kind at once.
    read_run();
    base::require(!streams_.empty(),
                  "{} is empty, or holds no loads or stores; a lackey trace needs --trace-mem=yes",
                  path.string());
  }

  const HostProcess& process() const override { return process_; }
  double progress() const override { return size_ == 0 ? 0 : std::min(1.0, 1.0 * read_ / size_); }
  uint32_t thread() const override { return 0; }

  std::vector<HostCursor*> next_phase() override {
    if (std::exchange(begun_, true)) return {};
    return {this};
  }

  std::optional<HostRun> next() override {
    if (std::exchange(handed_out_, true)) read_run();
    if (streams_.empty()) return std::nullopt;
    return HostRun{1, streams_};
  }

 private:
  void read_run() {
    streams_.clear();
    while (streams_.size() < run_accesses && !ended_) {
      if (const std::optional<std::string_view> line = next_line()) {
        read_line(*line);
      } else {
        ended_ = true;
        add_notes_and_problems();
      }
    }
  }

  std::optional<std::string_view> next_line() {
    size_t end = 0;
    // One byte more is needed to tell CR from CRLF.
    while ((end = std::ranges::find_if(unread_, ends_line) - unread_.begin()) + 1 >=
           unread_.size()) {
      if (unread_.size() == block_.size()) {
        ++line_number_;
        refuse(unread_, "the line is too long");
      }
      if (!unread_.empty()) std::memmove(block_.data(), unread_.data(), unread_.size());
      const size_t kept = unread_.size();
      const size_t got = base::read_some(file_, std::span(block_).subspan(kept), path_);
      unread_ = {block_.data(), kept + got};
      read_ += got;
      if (got == 0 && kept == 0) return std::nullopt;
      if (got == 0) break;
    }
    std::string_view line = unread_.substr(0, end);
    const size_t ending = unread_.substr(end).starts_with("\r\n") ? 2 : 1;
    unread_.remove_prefix(std::min(end + ending, unread_.size()));
    if (++line_number_ == 1) line = base::without_byte_order_mark(line);
    return line;
  }

  [[noreturn]] void refuse(std::string_view line, std::string_view cause) const {
    base::require(line.find('\0') == std::string_view::npos,
                  "{}:{} holds a zero byte, so the file is binary, compressed or UTF-16; a lackey "
                  "or din trace is plain text, such as UTF-8",
                  path_.string(), line_number_);
    std::string shown(line.substr(0, 60));
    std::ranges::replace_if(shown, [](unsigned char c) { return c >= 0x80; }, '?');
    base::fail(
        "{}:{}: {} in '{}'; expected lackey's ' L ADDRESS,SIZE', or din's '0 ADDRESS' or "
        "'r ADDRESS SIZE'",
        path_.string(), line_number_, cause, base::printable(shown));
  }

  void read_line(std::string_view line) {
    std::string_view text = line;
    skip_blanks(text);
    if (text.empty() || text.front() == '#') return;
    if (text.starts_with("==") || text.starts_with("--")) {
      ++messages_;
      has_banner_ = has_banner_ || text.find("Lackey") != std::string_view::npos;
      last_message_ = line_number_;
      return;
    }
    last_access_ = line_number_;
    if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
    if (text.size() < 2 || !is_blank(text[1])) refuse(line, "there is no kind of access");
    const char kind = text[0] >= 'A' && text[0] <= 'Z' ? text[0] - 'A' + 'a' : text[0];
    text.remove_prefix(2);
    const std::optional<uint64_t> address = take_number(text, 16);
    if (!address) refuse(line, "there is no hexadecimal address");

    if (kind >= '0' && kind <= '5') {
      has_plain_din_ = true;
      return add_din("rwimcv"[kind - '0'], *address & ~uint64_t{3}, 4, line);
    }
    const bool is_lackey = text.starts_with(',');
    if (std::string_view(is_lackey ? "lsmi" : "rwimcv").find(kind) == std::string_view::npos) {
      refuse(line, kind == 'l' || kind == 's' ? "there is no ',SIZE'" : "the kind is unknown");
    }
    if (is_lackey) text.remove_prefix(1);
    const std::optional<uint64_t> size = take_number(text, is_lackey ? 10 : 16);
    if (!size) refuse(line, "there is no size");
    if (!is_lackey) return add_din(kind, *address, *size, line);
    if (!text.empty()) refuse(line, "something follows the size");
    if (kind == 'i') {
      ++fetches_;
    } else {
      const HostOp op = kind == 'l' ? HostOp::load : kind == 's' ? HostOp::store : HostOp::update;
      add(op, *address, *size, line);
    }
  }

  // Dinero takes a "miscellaneous" access for a read.
  void add_din(char kind, uint64_t address, uint64_t size, std::string_view line) {
    if (kind == 'i') {
      ++fetches_;
    } else if (kind == 'c' || kind == 'v') {
      ++commands_;
    } else {
      add(kind == 'w' ? HostOp::store : HostOp::load, address, size, line);
    }
  }

  void add(HostOp op, uint64_t address, uint64_t size, std::string_view line) {
    if (size == 0 || size > largest_access) refuse(line, "the size is not from 1 to 4095");
    const auto site = static_cast<uint32_t>(op);
    uint32_t& ref = refs_[site][size];
    if (ref == 0) {
      process_.refs.push_back({site, 0, static_cast<uint32_t>(size)});
      ref = process_.refs.size();
    }
    streams_.push_back({address < first_moved ? address : moved(address), 0, ref - 1});
  }

  uint64_t moved(uint64_t address) {
    const uint64_t window =
        windows_.try_emplace(address >> window_bits, windows_.size()).first->second;
    base::require(window < most_windows,
                  "{}:{}: the addresses are spread over more than 512 GiB, which is more than can "
                  "be simulated; cut the trace before this line",
                  path_.string(), line_number_);
    return first_moved + (window << window_bits) + address % (uint64_t{1} << window_bits);
  }

  void add_notes_and_problems() {
    const auto skipped = [&](uint64_t count, std::string_view what) {
      if (count == 0) return;
      process_.notes.push_back(fmt::format("{} skipped: {}", what, base::with_commas(count)));
    };
    skipped(fetches_, "instruction fetches");
    skipped(messages_, "lines of Valgrind's messages");
    skipped(commands_, "copy-back and invalidate commands");
    if (has_banner_ && last_message_ < last_access_) {
      process_.problems.push_back(
          fmt::format("{} is cut short: it has Valgrind's opening lines, and not its closing ones",
                      path_.string()));
    }
    if (has_plain_din_) {
      process_.notes.emplace_back(
          "a din line with a numeric label has no size, so it is an aligned access of 4 bytes, as "
          "in Dinero IV; the rest of the line is ignored");
    }
  }

  base::Path path_;
  base::Descriptor file_;
  uint64_t size_ = 0;
  uint64_t read_ = 0;
  std::vector<char> block_;
  std::string_view unread_;
  uint64_t line_number_ = 0;

  HostProcess process_;
  std::array<std::array<uint32_t, largest_access + 1>, 3> refs_{};  // by op and size: index + 1
  std::unordered_map<uint64_t, uint64_t> windows_;
  std::vector<HostStream> streams_;
  bool begun_ = false;
  bool handed_out_ = false;
  bool ended_ = false;

  uint64_t fetches_ = 0;
  uint64_t messages_ = 0;
  uint64_t commands_ = 0;
  uint64_t last_message_ = 0;  // line numbers
  uint64_t last_access_ = 0;
  bool has_banner_ = false;
  bool has_plain_din_ = false;
};

}  // namespace

std::unique_ptr<HostTrace> open_text_trace(const base::Path& file) {
  return std::make_unique<TextTrace>(file);
}

}  // namespace perfcast::trace
