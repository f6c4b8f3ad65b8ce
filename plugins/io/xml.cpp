#include "xml.hpp"

#include "input_file.hpp"

namespace trefoil::io {
namespace {

/// Returns what precedes `end`, and drops both from `rest`. Without an `end`, that is everything.
std::string_view take_until(std::string_view& rest, std::string_view end) {
  const std::string_view taken = rest.substr(0, rest.find(end));
  rest.remove_prefix(std::min(taken.size() + end.size(), rest.size()));
  return taken;
}

/// Up to the next tag.
std::string character_data(std::string_view rest) {
  constexpr std::string_view verbatim = "![CDATA[";
  std::string data;
  while (true) {
    data += take_until(rest, "<");
    if (rest.starts_with("!--")) {
      take_until(rest, "-->");
    } else if (rest.starts_with(verbatim)) {
      rest.remove_prefix(verbatim.size());
      data += take_until(rest, "]]>");
    } else {
      return std::string(trimmed(data));
    }
  }
}

/// All that follows the opening tag of the first element `name`; empty if there is none, or it has no content.
std::string_view after_tag(std::string_view xml, std::string_view name) {
  const std::string wanted = upper_case(name);
  for (take_until(xml, "<"); !xml.empty(); take_until(xml, "<")) {
    if (xml.starts_with("!--")) {
      take_until(xml, "-->");
      continue;
    }
    const std::string_view tag = xml.substr(0, xml.find_first_of(" \t\r\n/<>"));
    if (upper_case(tag.substr(tag.find(':') + 1)) != wanted) continue;
    return take_until(xml, ">").ends_with('/') ? std::string_view() : xml;
  }
  return {};
}

}  // namespace

std::string xml_value(std::string_view xml, std::string_view name) { return character_data(after_tag(xml, name)); }

std::string xml_items(std::string_view xml, std::string_view name) {
  std::string items;
  xml = after_tag(xml, name);
  for (take_until(xml, "<"); !xml.empty() && !xml.starts_with('/'); take_until(xml, "<")) {
    take_until(xml, ">");
    items += text("{} ", trimmed(take_until(xml, "</")));
  }
  return items;
}

}  // namespace trefoil::io
