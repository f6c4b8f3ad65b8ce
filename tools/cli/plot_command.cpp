// trefoil plot: a report's panels as one HTML or SVG file, which refers to nothing outside itself.
#include <filesystem>
#include <iostream>

#include "campaign_panels.hpp"
#include "commands.hpp"
#include "escape.hpp"
#include "report_panels.hpp"
#include "results.hpp"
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

std::vector<NamedReport> read_reports(const std::vector<std::string>& paths, const Options& options) {
  const Registry registry(options.plugin_folders);
  std::vector<NamedReport> reports;
  for (const std::string& path : paths) {
    const auto hdf5 = format_of(path, registry);
    reports.push_back({path, hdf5 ? hdf5->read(path, true) : read_report(path, options.cut)});
    if (reports.size() > chart_colours.size() && reports.back().report.contains("campaign")) {
      throw InputError("these are results of a campaign; to average them, plot its job");
    }
  }
  return reports;
}

}  // namespace

void plot_command(const Options& options, const Processes& processes) {
  if (processes->rank() != 0) return;
  const bool campaign = options.compared.empty() && names_campaign(options.subject);
  if (!campaign && !options.assignments.empty()) throw InputError("--set applies only to the job of a campaign");
  std::vector<std::string> sources{options.subject};
  sources.insert(sources.end(), options.compared.begin(), options.compared.end());
  const std::vector<NamedReport> reports = campaign ? std::vector<NamedReport>() : read_reports(sources, options);
  const std::filesystem::path source = options.subject;
  std::filesystem::path output = options.output;
  if (output.empty()) output = std::filesystem::path(source).replace_extension(".html");
  std::error_code absent;
  for (const std::string& name : sources) {
    if (!std::filesystem::equivalent(name, output, absent)) continue;
    throw InputError(text("{} would overwrite the report; choose another name with -o", output.string()));
  }
  if (output.extension() != ".html" && output.extension() != ".svg") {
    throw InputError(text("-o {}: the suffix decides the format; use .html or .svg", output.string()));
  }
  require_writable(output);

  const std::string title = (campaign ? "Trefoil campaign " : "Trefoil report ") + source.filename().string();
  std::vector<Panel> panels;
  if (campaign) {
    panels = draw_campaign(title, options);
  } else {
    panels = reports.size() == 1 ? draw_report(title, ReportValue(reports.front().report), options.bin)
                                 : draw_comparison(reports);
  }
  write_file(output, output.extension() == ".svg" ? svg_image(panels) : html_page(title, panels));
  std::cout << "wrote " << output.string() << '\n';
}

}  // namespace trefoil::cli
