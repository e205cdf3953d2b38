#include "tune/codegen/linear.h"

#include <algorithm>

namespace perfcast::tune {

Linear Linear::operator+(const Linear& other) const {
  Linear sum = *this;
  sum.constant_ += other.constant_;
  for (const auto& term : other.terms_) {
    const auto same =
        std::ranges::find(sum.terms_, term.first, &decltype(terms_)::value_type::first);
    if (same == sum.terms_.end()) {
      sum.terms_.push_back(term);
    } else {
      same->second += term.second;
      if (same->second == 0) sum.terms_.erase(same);
    }
  }
  return sum;
}

Linear Linear::operator*(int64_t factor) const {
  Linear scaled = factor == 0 ? Linear() : *this;
  scaled.constant_ *= factor;
  for (auto& term : scaled.terms_) term.second *= factor;
  return scaled;
}

std::optional<int64_t> Linear::value() const {
  return terms_.empty() ? std::optional(constant_) : std::nullopt;
}

std::string Linear::text() const {
  std::string text = sum();
  // One term in parentheses needs none when it stands alone.
  int depth = 0;
  const auto closing = std::ranges::find_if(text, [&](char letter) {
    return (depth += letter == '(' ? 1 : letter == ')' ? -1 : 0) == 0;
  });
  const bool enclosed = text[0] == '(' && closing + 1 == text.end();
  return enclosed && text.find_first_of("?<>=&|") == std::string::npos
             ? text.substr(1, text.size() - 2)
             : text;
}

std::string Linear::sum() const {
  std::string text;
  const auto add = [&](int64_t factor, const std::string& term) {
    text += text.empty() ? (factor < 0 ? "-" : "") : (factor < 0 ? " - " : " + ");
    const std::string size = std::to_string(std::abs(factor));
    text += term.empty() ? size : std::abs(factor) == 1 ? term : size + " * " + term;
  };
  for (const bool positive : {true, false}) {
    for (const auto& [term, factor] : terms_) {
      if ((factor > 0) == positive) add(factor, term);
    }
  }
  if (constant_ != 0 || text.empty()) add(constant_, "");
  return text;
}

std::string Linear::operand() const {
  const bool plain = terms_.empty() ? constant_ >= 0
                                    : terms_.size() == 1 && terms_[0].second == 1 && constant_ == 0;
  return plain ? sum() : "(" + sum() + ")";
}

}  // namespace perfcast::tune
