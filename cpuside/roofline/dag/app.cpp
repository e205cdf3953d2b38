#include "cpuside/roofline/dag/app.h"

#include <sys/socket.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <future>

#include "base/files.h"
#include "base/progress.h"
#include "cpuside/roofline/dag/code_json.h"
#include "cpuside/roofline/dag/expander.h"
#include "cpuside/roofline/dag/function_finder.h"

namespace perfcast::roofline {
namespace {

// This is well above the descriptors that a shell script would choose for itself.
constexpr int app_descriptor = 213;

class App final : public DagSource {
 public:
  App(base::Command command, const std::string& function)
      : program_(command.argv.at(0)), finder_(function) {
    std::array<int, 2> ends{};
    base::require(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0,
                  "cannot make a socket: {}", std::strerror(errno));
    ours_ = base::Descriptor(ends[0]);
    theirs_ = base::Descriptor(ends[1]);
    struct stat status{};
    ::fstat(theirs_.get(), &status);
    answer(std::string(1, 1));
    command.environment[protocol::variable] = fmt::format("{}:{}", app_descriptor, status.st_ino);
    command.environment[protocol::others_variable] = scratch_.path() / "others";
    command.descriptors[app_descriptor] = theirs_.get();
    if (std::getenv("KMP_TASKING") == nullptr) command.environment["KMP_TASKING"] = "0";
    ended_ = std::async(std::launch::async, [this, command] {
      // After the app, reads give what it sent and then end, even if a child holds the socket.
      const std::shared_ptr<void> done(nullptr,
                                       [this](void*) { ::shutdown(ours_.get(), SHUT_RD); });
      return base::run_in_foreground(command);
    });
  }
  // If we give up, the app goes on untraced.
  ~App() override { ::shutdown(ours_.get(), SHUT_RDWR); }

  std::span<const Node> next() override {
    nodes_.clear();
    while (nodes_.empty() && (taken_ < words_.size() || expander_.is_copying() || read_words()))
      taken_ += expander_.expand(std::span(words_).subspan(taken_), nodes_);
    // The length of the run cannot be known, so this shows how far it has come.
    node_count_ += nodes_.size();
    if (node_count_ >= 1'000'000)
      progress_.show(fmt::format("scheduled {} million nodes", node_count_ / 1'000'000));
    return nodes_;
  }

  uint32_t thread() const override { return thread_; }
  const DagProgram& program() const override { return expander_.program(); }

  TracedRun finish() {
    run_.app = ended_.get();
    try {
      base::require(modules_ > 0,
                    "{} ran no code that was built for the roofline ({}); build it with `perfcast "
                    "cc --for roofline clang-19 ...`",
                    program_, run_.app.describe());
      finder_.resolve(expander_.calls() > 0, run_);
    } catch (const base::Error& error) {
      throw NothingToAnalyse(error.what(), run_.app);
    }
    expander_.finish(run_);
    run_.other_programs_ran = exists(scratch_.path() / "others");
    return std::move(run_);
  }

 private:
  void answer(const std::string& bytes) const {
    ::send(ours_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }

  bool receive(void* target, size_t bytes) const {
    for (size_t done = 0; done < bytes;) {
      const ssize_t got =
          ::recv(ours_.get(), static_cast<char*>(target) + done, bytes - done, MSG_WAITALL);
      if (got == 0 || (got < 0 && errno != EINTR)) return false;
      done += std::max<ssize_t>(got, 0);
    }
    return true;
  }

  void add_module(const std::string& bytes) {
    const base::Json json = base::Json::from_cbor(bytes, true, false);
    base::require(json.is_object() && json.value("version", 0U) == dag_module_version,
                  "{} was built by another version of perfcast; build it again", program_);
    DagModule module = json;
    ++modules_;
    answer(finder_.select(module));
    expander_.add_module(std::move(module));
  }

  bool read_words() {
    for (protocol::Message message{}; receive(&message, sizeof message);) {
      if (message.kind == protocol::Message::Kind::words) {
        words_.resize(message.bytes / sizeof(uint64_t));
        taken_ = 0;
        expander_.switch_to(thread_ = message.thread);
        if (receive(words_.data(), words_.size() * sizeof(uint64_t))) return true;
        words_.clear();
        return false;
      }
      std::string bytes(message.bytes, '\0');
      if (!receive(bytes.data(), bytes.size())) return false;
      if (message.kind == protocol::Message::Kind::module) {
        add_module(bytes);
      } else {
        bytes.copy(reinterpret_cast<char*>(&run_.untraced.emplace()), sizeof(protocol::Untraced));
      }
    }
    return false;
  }

  std::string program_;
  base::TemporaryDirectory scratch_;
  base::Descriptor ours_;
  base::Descriptor theirs_;
  FunctionFinder finder_;
  DagExpander expander_;
  size_t modules_ = 0;
  TracedRun run_;
  std::vector<uint64_t> words_;
  size_t taken_ = 0;
  uint32_t thread_ = 0;
  std::vector<Node> nodes_;
  uint64_t node_count_ = 0;
  std::future<base::ExitStatus> ended_;  // its destructor waits for the app, which uses the above
  base::Progress progress_;
};

}  // namespace

TracedRun trace_app(const base::Command& command, const std::string& function,
                    const std::function<void(DagSource&)>& read) {
  App app(command, function);
  read(app);
  return app.finish();
}

}  // namespace perfcast::roofline
