#include "cpuside/roofline/dag/app.h"

#include <fmt/ranges.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <future>

#include "base/files.h"
#include "cpuside/roofline/dag/expander.h"
#include "cpuside/roofline/dag/function_choice.h"
#include "cpuside/roofline/dag/module.h"
#include "cpuside/roofline/dag/wire.h"

namespace perfcast::trace {
namespace {

// Well above those that a shell script would choose for itself.
constexpr int app_descriptor = 213;

class App final : public DagApp {
 public:
  App(base::Command command, const std::string& function)
      : program_(command.argv.at(0)), choice_(function) {
    std::array<int, 2> ends{};
    base::require(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0,
                  "cannot make a socket: {}", std::strerror(errno));
    ours_ = base::Descriptor(ends[0]);
    theirs_ = base::Descriptor(ends[1]);
    struct stat status{};
    ::fstat(theirs_.get(), &status);
    answer(std::string(1, 1));
    command.environment[wire::variable] = fmt::format("{}:{}", app_descriptor, status.st_ino);
    command.environment[wire::others_variable] = scratch_.path() / "others";
    command.descriptors[app_descriptor] = theirs_.get();
    for (const auto& [name, value] :
         {std::pair("OMP_NUM_THREADS", "1"), std::pair("KMP_TASKING", "0")}) {
      if (std::getenv(name) == nullptr) command.environment[name] = value;
    }
    ended_ = std::async(std::launch::async, [this, command] {
      // What it sent can still be read, and then the socket ends, whoever else holds it.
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
    return nodes_;
  }

  const DagProgram& program() const override { return expander_.program(); }

  DagRun finish() override {
    DagRun run{.app = ended_.get()};
    try {
      base::require(modules_ > 0,
                    "{} ran no code that was built for this ({}); build it with `perfcast cc --for "
                    "roofline clang-19 ...`",
                    program_, run.app.describe());
      run.function = choice_.conclude(expander_.calls() > 0, run.app, run.problems);
    } catch (const base::Error& error) {
      throw NoFunction(error.what(), run.app);
    }
    expander_.finish(run);
    if (exists(scratch_.path() / "others")) {
      run.problems.emplace_back(
          "Several programs that were built for this ran, and only the first is scheduled.");
    }
    if (!left_out_) {
      run.problems.emplace_back(
          "The app did not end by exit or return, so the last few thousand instructions may be "
          "missing.");
      return run;
    }
    if (left_out_->calls > 0) {
      run.problems.push_back(fmt::format(
          "{} calls that other threads or child processes made are left out.", left_out_->calls));
    }
    if (left_out_->ran_meanwhile != 0) {
      run.problems.emplace_back(
          "Other threads or child processes ran during its calls. Only the calling thread is "
          "scheduled, so any work that it handed to them is left out.");
    }
    return run;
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
    answer(choice_.choose(module));
    expander_.add_module(std::move(module));
  }

  bool read_words() {
    for (wire::Message message{}; receive(&message, sizeof message);) {
      if (message.kind == wire::Message::Kind::words) {
        words_.resize(message.bytes / sizeof(uint64_t));
        taken_ = 0;
        if (receive(words_.data(), words_.size() * sizeof(uint64_t))) return true;
        words_.clear();
        return false;
      }
      std::string bytes(message.bytes, '\0');
      if (!receive(bytes.data(), bytes.size())) return false;
      if (message.kind == wire::Message::Kind::module) {
        add_module(bytes);
      } else {
        bytes.copy(reinterpret_cast<char*>(&left_out_.emplace()), sizeof(wire::LeftOut));
      }
    }
    return false;
  }

  std::string program_;
  base::TemporaryDirectory scratch_;
  base::Descriptor ours_;
  base::Descriptor theirs_;
  FunctionChoice choice_;
  DagExpander expander_;
  size_t modules_ = 0;
  std::optional<wire::LeftOut> left_out_;
  std::vector<uint64_t> words_;
  size_t taken_ = 0;
  std::vector<Node> nodes_;
  std::future<base::ExitStatus> ended_;  // last, as its end waits for the app
};

}  // namespace

std::unique_ptr<DagApp> start_dag_app(base::Command command, const std::string& function) {
  return std::make_unique<App>(std::move(command), function);
}

}  // namespace perfcast::trace
