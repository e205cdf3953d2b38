// Turns the words of an instrumented app into nodes: it follows calls, gives each frame its own
// registers, and makes the copies that phis, arguments and results stand for.
#pragma once

#include <deque>
#include <map>

#include "cpuside/roofline/dag/app.h"
#include "cpuside/roofline/dag/code.h"

namespace perfcast::trace {

class DagExpander {
 public:
  void add_module(DagModule module);
  // Appends to `nodes`, and gives how many words it took: not all if it has made enough.
  size_t expand(std::span<const uint64_t> words, std::vector<Node>& nodes);
  // A long copy comes a piece at a time.
  bool is_copying() const { return next_operation_ != 0; }
  // Adds the calls and the branches.
  void finish(DagRun& run);

  const DagProgram& program() const { return program_; }
  uint64_t calls() const { return calls_; }

 private:
  struct Function {
    DagFunction code;
    std::shared_ptr<const std::vector<ModuleLine>> lines;  // its module's
  };
  struct Piece {
    Segment code;
    bool prepared = false;     // its lines and instructions have their numbers in `program_`
    uint32_t instruction = 0;  // of its call
    uint32_t usual_next = 0;
    int confidence = 0;
    uint64_t executions = 0;  // of its branch; or its calls that were not followed
    uint64_t mispredictions = 0;
  };
  struct Frame {
    uint32_t function = 0;
    uint32_t base = 0;
    uint32_t piece = 0;         // the latest
    bool followed = false;      // the call that ends that piece went into instrumented code
    bool gives_result = false;  // to the frame below
  };
  struct Guess {
    uint64_t context = 0;
    uint32_t next = 0;
  };

  void prepare(Piece& piece);
  uint32_t number_line(const Function& function, uint32_t line);
  void push_frame(const Piece& piece, std::vector<Node>& nodes);
  void settle_call(Frame& frame, std::vector<Node>& nodes);
  void predict(Piece& branch, uint32_t next);
  void begin(uint32_t number, std::vector<Node>& nodes);
  void run(std::vector<Node>& nodes);
  bool copy(const Operation& operation, Node node, std::vector<Node>& nodes);

  DagProgram program_;
  std::deque<Function> functions_;
  std::vector<Piece> pieces_;
  std::map<std::tuple<std::string, uint32_t, std::string>, uint32_t> line_numbers_;
  std::map<std::string, std::vector<std::string>> files_;

  std::vector<Frame> frames_;
  uint64_t calls_ = 0;
  bool collecting_ = false;  // the words of the top frame's piece
  std::vector<uint64_t> words_;
  size_t next_operation_ = 0;  // from 1, while a copy is under way
  size_t next_word_ = 0;
  uint64_t copied_ = 0;
  uint64_t history_ = 0;
  std::vector<Guess> guesses_ = std::vector<Guess>(1 << 14);
};

}  // namespace perfcast::trace
