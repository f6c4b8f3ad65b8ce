#include "trefoil/core/json_text.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "trefoil/core/format.hpp"

namespace trefoil {
namespace {

/// Whether `read` ends as 0,13 or 1,5e-3 does.
bool ends_in_decimal_comma(std::string_view read) {
  constexpr std::string_view digits = "0123456789";
  const std::size_t comma = read.find_last_not_of("0123456789eE+-");
  return comma != std::string_view::npos && comma > 0 && comma + 1 < read.size() && read[comma] == ',' &&
         digits.find(read[comma - 1]) != std::string_view::npos &&
         digits.find(read[comma + 1]) != std::string_view::npos;
}

/// `read` is the text up to the byte at which the parser gave up with `complaint`.
std::string_view syntax_remedy(std::string_view read, const std::string& complaint, bool in_list) {
  const auto says = [&](std::string_view words) { return complaint.find(words) != std::string::npos; };
  if (says("object key - unexpected '}'") || (in_list && says("value - unexpected ']'"))) {
    return "; remove the comma before it";
  }
  if (says("unexpected number") && ends_in_decimal_comma(read)) return "; write a decimal point, not a comma";
  if (says("unexpected string literal; expected '}'") || says("expected ']'")) return "; a comma may be missing";
  if (says("after backslash")) return R"(; in a path, write / or \\ for \)";
  if (says("ill-formed UTF-8")) return "; save the file as UTF-8";
  if (!says("invalid literal") || read.empty()) return "";
  if (read.back() == '#') return "; start a comment with //";
  if (read.back() == '.' || read.back() == '+') return "; start a number with a digit or a minus sign";
  return R"(; put keys and texts in straight double quotes ("), and use only plain spaces between them)";
}

class Survey final : public nlohmann::json_sax<Json> {
 public:
  Survey(std::string_view source, const JsonLimits& most, std::vector<Fault>* repeated)
      : source_(source), most_(most), repeated_(repeated) {}

  bool null() override { return value(); }
  bool boolean(bool /*truth*/) override { return value(); }
  bool number_integer(number_integer_t /*number*/) override { return value(); }
  bool number_unsigned(number_unsigned_t /*number*/) override { return value(); }
  bool number_float(number_float_t /*number*/, const string_t& /*written*/) override { return value(); }
  bool string(string_t& /*words*/) override { return value(); }
  bool binary(binary_t& /*bytes*/) override { return value(); }
  bool start_object(std::size_t /*size*/) override { return enter(false); }
  bool start_array(std::size_t /*size*/) override { return enter(true); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool key(string_t& name) override {
    Container& object = open_.back();
    object.key = name;
    if (!object.keys.insert(name).second && repeated_ != nullptr && repeated_->size() < limits::listed_faults) {
      repeated_->push_back({path(open_.size()), text("the key {} is repeated; keep one", Json(name).dump())});
    }
    if (object.keys.size() > most_.keys) {
      throw InputError(text("the object at \"{}\" has more than {} keys", path(open_.size() - 1), most_.keys));
    }
    return true;
  }

  bool parse_error(std::size_t byte, const std::string& /*token*/, const Json::exception& error) override {
    const std::string_view read = source_.substr(0, byte);
    std::string complaint = json_reason(error);
    if (!complaint.starts_with("parse error at line")) {
      complaint = text("line {}: {}", std::ranges::count(read, '\n') + 1, complaint);
    }
    const std::string_view remedy = syntax_remedy(read, complaint, !open_.empty() && open_.back().is_list);
    throw InputError(text("not valid JSON: {}{}", complaint, remedy));
  }

 private:
  struct Container {
    bool is_list;
    std::size_t length = 0;
    std::string key = {};
    std::set<std::string> keys = {};
  };

  bool value() {
    if (!open_.empty()) ++open_.back().length;
    if (++values_ > most_.values) throw InputError(text("it has more than {} values", most_.values));
    return true;
  }

  bool enter(bool is_list) {
    value();
    open_.push_back({is_list});
    if (open_.size() > most_.nesting) throw InputError(text("nested more than {} deep", most_.nesting));
    return true;
  }

  bool leave() {
    open_.pop_back();
    return true;
  }

  std::string path(std::size_t depth) const {
    Json::json_pointer pointer;
    for (std::size_t i = 0; i < depth; ++i) {
      pointer /= open_[i].is_list ? std::to_string(open_[i].length - 1) : open_[i].key;
    }
    return pointer.to_string();
  }

  std::string_view source_;
  JsonLimits most_;
  std::vector<Fault>* repeated_;
  std::vector<Container> open_;
  std::size_t values_ = 0;
};

}  // namespace

Json parse_json(std::string_view source, const JsonLimits& most, std::vector<Fault>* repeated) {
  // The parser would take a zero byte for the end of the text.
  if (const std::size_t zero = source.find('\0'); zero != std::string_view::npos) {
    throw InputError(text("not valid JSON: byte {} is zero; save the file as UTF-8, not UTF-16", zero));
  }
  Survey survey(source, most, repeated);
  Json::sax_parse(source, &survey, Json::input_format_t::json, /*strict=*/true, /*ignore_comments=*/true);
  return Json::parse(source, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
}

std::string json_reason(const std::exception& error) {
  constexpr std::size_t longest = 400;
  std::string message = error.what();  // As "[json.exception.parse_error.101] ...". It may quote half a character.
  if (const std::size_t end = message.find("] "); end != std::string::npos) message.erase(0, end + 2);
  std::ranges::replace_if(
      message, [](unsigned char byte) { return byte > '~'; }, '?');
  return message.size() <= longest ? message : message.substr(0, longest) + "...";
}

}  // namespace trefoil
