// An integer expression of the generated C, kept as a sum so that it can be compared and prints
// simply. A term is a name, or any text that needs no parentheses around it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace perfcast::tune {

class Linear {
 public:
  explicit Linear(int64_t constant = 0) : constant_(constant) {}
  explicit Linear(const std::string& term) : terms_{{term, 1}} {}

  Linear operator+(const Linear& other) const;
  Linear operator-(const Linear& other) const { return *this + other * -1; }
  Linear operator*(int64_t factor) const;

  std::optional<int64_t> value() const;
  std::string text() const;
  // In parentheses, if it needs them beside another operator.
  std::string operand() const;

 private:
  std::string sum() const;

  std::vector<std::pair<std::string, int64_t>> terms_;
  int64_t constant_ = 0;
};

}  // namespace perfcast::tune
