// trefoil plot: a report's panels as one HTML or SVG file, which refers to nothing outside itself.
#include <filesystem>
#include <iostream>

#include "commands.hpp"
#include "escape.hpp"
#include "report_panels.hpp"
#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/file/atomic_file.hpp"

namespace trefoil::cli {
namespace {

/// The panels one below the other.
std::string svg_image(const std::vector<Panel>& panels) {
  std::string groups;
  int height = 0;
  for (const Panel& panel : panels) {
    groups += text("<g class=\"panel\" transform=\"translate(0 {})\">\n{}</g>\n", height, panel.markup);
    height += panel.height;
  }
  return text(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}"
 font-family="Helvetica, Arial, sans-serif" font-size="13">
<rect width="{0}" height="{1}" fill="white"/>
{2}</svg>
)",
              Panel::width, height, groups);
}

/// Each panel is an image of its own, so that they flow into as many columns as the window has room for.
std::string html_page(const std::string& title, const std::vector<Panel>& panels) {
  std::string images;
  for (const Panel& panel : panels) images += svg_image({panel});
  return text(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8"/>
<meta name="viewport" content="width=device-width"/>
<title>{}</title>
<style>svg {{ max-width: 100%; height: auto; vertical-align: top; }} svg:first-child {{ display: block; }}</style>
</head>
<body>
{}</body>
</html>
)",
              xml_text(title), images);
}

}  // namespace

void plot_command(const Options& options, const Processes& processes) {
  if (processes->rank() != 0) return;
  std::vector<NamedReport> reports{{options.subject, read_report(options.subject, options.cut)}};
  for (const std::string& path : options.compared) reports.push_back({path, read_report(path, options.cut)});
  const std::filesystem::path source = options.subject;
  std::filesystem::path output = options.output;
  if (output.empty()) output = std::filesystem::path(source).replace_extension(".html");
  std::error_code absent;
  for (const NamedReport& report : reports) {
    if (!std::filesystem::equivalent(report.name, output, absent)) continue;
    throw InputError(text("{} would overwrite the report; choose another name with -o", output.string()));
  }
  if (output.extension() != ".html" && output.extension() != ".svg") {
    throw InputError(text("-o {}: the suffix decides the format; use .html or .svg", output.string()));
  }
  require_writable(output);

  const std::string title = "Trefoil report " + source.filename().string();
  const std::vector<Panel> panels =
      reports.size() == 1 ? draw_report(title, ReportValue(reports.front().report)) : draw_comparison(reports);
  write_file(output, output.extension() == ".svg" ? svg_image(panels) : html_page(title, panels));
  std::cout << "wrote " << output.string() << '\n';
}

}  // namespace trefoil::cli
