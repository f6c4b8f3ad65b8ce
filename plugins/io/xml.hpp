// Values in the XML of lattice files. Real files hold XML that no parser accepts, so tags are scanned for.
#pragma once

#include <string>
#include <string_view>

namespace trefoil::io {

/// The text at the start of the first element `name`, trimmed; empty if there is none. A namespace prefix, attributes,
/// comments and the letter case of the tag make no difference.
std::string xml_value(std::string_view xml, std::string_view name);

/// The texts of its children, each followed by a blank.
std::string xml_items(std::string_view xml, std::string_view name);

}  // namespace trefoil::io
