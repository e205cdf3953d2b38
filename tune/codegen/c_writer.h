// The lines of one block of generated C, and the names and expressions in them.
#pragma once

#include "tune/codegen/linear.h"
#include "tune/search/model.h"

namespace perfcast::loop {

// A statement, with the values of its counters.
struct Instance {
  const Model::Statement* statement;
  std::vector<Linear> counters;
};

class CWriter {
 public:
  explicit CWriter(const Model& model);

  void line(const std::string& text);
  // The user's own lines. They are indented, unless a backslash may join two of them.
  void verbatim(const std::string& text);
  void open(const std::string& head);
  void close(const std::string& tail = "}");
  // The lines in braces, after the macros and the copies of parameters that they use.
  std::string block() const;

  // Unlike any name of the user's, or of ours that has not been released.
  std::string fresh(const std::string& wanted) { return trace::fresh_name(names_, wanted); }
  void release(const std::string& name) { names_.erase(name); }

  // The user's expression, or 0 if a pointer that the nest goes through is null.
  std::string safely(const std::string& expression) const;

  Linear value(const isl::ast_expr& expression) const;
  std::string condition(const isl::ast_expr& expression) const;
  // Of the parameters. It is arbitrary where the function is not defined.
  Linear value(const isl::pw_aff& function) const;

  std::optional<std::vector<Linear>> subscripts(const Instance& instance, size_t access) const;
  std::string element(size_t variable, const std::vector<Linear>& subscripts) const;
  std::string access(const Instance& instance, size_t access) const;
  // `stand_in` gives the name that holds an access's element, or nothing.
  std::string statement(const Instance& instance,
                        const std::function<std::string(size_t)>& stand_in = {}) const;

  // Where the elements of an array that we allocate are.
  struct Box {
    std::vector<Linear> origins;
    std::vector<std::string> extents;  // but the first
  };

  const Model& model;
  std::map<std::string, Linear> values;  // of isl's identifiers
  std::map<size_t, Box> boxes;

 private:
  Linear operation(const isl::ast_expr_op& expression) const;

  std::set<std::string> names_;
  std::string min_;
  std::string max_;
  std::string floor_;
  std::string text_;
  size_t depth_ = 1;
};

}  // namespace perfcast::loop
