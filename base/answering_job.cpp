#include "base/answering_job.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace perfcast::base {
namespace {

Descriptor memory_file(std::string_view content) {
  Descriptor file(::memfd_create("perfcast", MFD_CLOEXEC));
  write_all(file, content, "a worker's input");
  ::lseek(file.get(), 0, SEEK_SET);
  return file;
}

}  // namespace

AnsweringJob::AnsweringJob(Command command, const Launcher& launcher, std::string_view input)
    : errors_(memory_file("")) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail("cannot start a worker: {}", std::strerror(errno));
  answers_ = Descriptor(ends[0]);
  const Descriptor answer_end(ends[1]);
  const Descriptor question = memory_file(input);
  command.descriptors = {{STDIN_FILENO, question.get()},
                         {STDOUT_FILENO, answer_end.get()},
                         {STDERR_FILENO, errors_.get()}};
  job_.emplace(command, launcher);
}

std::optional<std::string> AnsweringJob::next_line(TimeLimit& limit) {
  size_t end = pending_.find('\n');
  while (end == std::string::npos) {
    timed_out_ = limit.has_passed();
    if (timed_out_) return std::nullopt;
    pollfd readable{.fd = answers_.get(), .events = POLLIN};
    if (::poll(&readable, 1, static_cast<int>(TimeLimit::tick.count())) <= 0) continue;
    std::array<char, 65536> block;
    const ssize_t size = ::read(answers_.get(), block.data(), block.size());
    if (size <= 0) return std::nullopt;
    pending_.append(block.data(), size);
    end = pending_.find('\n', pending_.size() - size);
  }
  std::string line = pending_.substr(0, end);
  pending_.erase(0, end + 1);
  return line;
}

Output AnsweringJob::finish() {
  const ExitStatus status = timed_out_ ? job_->stop() : job_->wait();
  return {.status = status, .err = read_file(fmt::format("/proc/self/fd/{}", errors_.get()))};
}

}  // namespace perfcast::base
