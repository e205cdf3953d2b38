#include "base/json.h"

#include "base/error.h"

namespace perfcast::base {
namespace {

constexpr int deepest = 32;

// This is a separate pass, because the library's callback parser takes quadratic time on an array
// of objects.
class DepthCheck final : public Json::json_sax_t {
 public:
  bool start_object(size_t /*size*/) override { return enter(); }
  bool start_array(size_t /*size*/) override { return enter(); }
  bool end_object() override { return --depth_ >= 0; }
  bool end_array() override { return --depth_ >= 0; }
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool key(string_t& /*value*/) override { return true; }
  bool parse_error(size_t /*at*/, const string_t& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;  // the parse that follows throws it
  }

 private:
  bool enter() {
    require(++depth_ <= deepest, "it is nested over {} levels deep", deepest);
    return true;
  }

  int depth_ = 0;
};

}  // namespace

Json parse_json(std::string_view text) {
  DepthCheck check;
  Json::sax_parse(text, &check);
  return Json::parse(text);
}

}  // namespace perfcast::base
