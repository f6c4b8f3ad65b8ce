// Names from a job or a report, made safe to show.
#pragma once

#include <string>

namespace trefoil::cli {

/// Valid UTF-8 on one line: control characters are spelled as in JSON.
std::string printable(const std::string& words);

/// The printable form, as the content of an XML or HTML element.
std::string xml_text(const std::string& words);

/// The printable form, as a part of a quoted Graphviz label.
std::string dot_text(const std::string& words);

}  // namespace trefoil::cli
