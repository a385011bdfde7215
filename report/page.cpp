#include "report/page.h"

#include <inja/inja.hpp>

#include "base/files.h"
#include "report/audit_section.h"
#include "report/base64.h"
#include "report/figures.h"
#include "report/latex.h"
#include "report/sentences.h"
#include "report/tables.h"

namespace consilium::report {
namespace {

using namespace ensemble;
using namespace statistics;
using nlohmann::json;

constexpr std::string_view page_template =
#include "report.html.inc"
    ;
constexpr std::string_view page_style =
#include "report.css.inc"
    ;
constexpr std::string_view page_script =
#include "report.js.inc"
    ;

struct Sources {
  const Results& results;
  const Extras& extras;
  AuditSection audit;
};

template <class Made>
using Parts = std::vector<std::pair<std::string, Made (*)(const Sources&)>>;

template <auto Make>
auto from_results(const Sources& sources) {
  return Make(sources.results);
}

// By the name of their files, which the template uses too.
const Parts<Table> tables = {
    {"models", from_results<models_table>},
    {"metrics", from_results<metrics_table>},
    {"auxiliary", from_results<auxiliary_table>},
    {"seeds", from_results<seeds_table>},
    {"comparisons", from_results<comparisons_table>},
    {"t_test", from_results<t_test_table>},
    {"calibration", from_results<calibration_table>},
    {"operating_point", from_results<operating_point_table>},
    {"weights", from_results<weights_table>},
    {"classes", from_results<classes_table>},
    {"folds", from_results<folds_table>},
    {"subgroups", from_results<subgroups_table>},
    {"audit", [](const Sources& from) { return from.audit.classes; }},
    {"left_out", [](const Sources& from) { return from.audit.left_out; }},
};

const Parts<std::string> figures = {
    {"models", from_results<models_figure>},
    {"confusion",
     [](const Sources& from) { return confusion_figure(from.results, from.results.analysis.headline); }},
    {"roc", from_results<roc_figure>},
    {"precision_recall", from_results<precision_recall_figure>},
    {"reliability", from_results<reliability_figure>},
    {"weights", from_results<weights_figure>},
    {"learning", [](const Sources& from) { return learning_figure(from.extras.curves); }},
    {"timeline", [](const Sources& from) { return timeline_figure(from.extras.timeline); }},
};

json escaped(const std::vector<std::string>& texts) {
  json list = json::array();
  for (const auto& text : texts) list.push_back(escape_markup(text));
  return list;
}

json tile(const char* title, const Estimate& estimate, size_t metric, Style style) {
  return {{"title", title},
          {"value", format_number(estimate.mean[metric], style)},
          {"interval", format_interval(estimate.intervals[metric], style)}};
}

void add_result(const Results& results, json& data) {
  const Estimate& test = results.headline_result().test;
  data["headline"] = escape_markup(results.headline().name);
  data["tiles"] = {tile("Accuracy", test, at(Overall::accuracy), Style::percent),
                   tile("Macro F1", test, at(Binary::f1, Average::macro), Style::percent),
                   tile("MCC", test, at(Overall::mcc), Style::decimal),
                   tile("Macro AU-ROC", test, at(Binary::auroc, Average::macro), Style::decimal)};
  if (const auto control = results.analysis.control)
    data["control_tile"] = tile("Shortcut control", results.analysis.models[*control].test,
                                at(Overall::accuracy), Style::percent);
  data["result"] = escape_markup(headline_sentence(results) + " " + comparison_sentence(results));
  data["intervals"] = interval_sentence(results);
  data["control"] = escape_markup(control_sentences(results));
  data["shortcut"] = has_shortcut(results);
  data["repeated_tests"] = results.analysis.repeated_tests;
  data["other_confusions"] = json::array();
  for (const size_t m : display_order(results))
    if (m != results.analysis.headline) data["other_confusions"].push_back(confusion_figure(results, m));
}

void add_extras(const Sources& sources, json& data) {
  const Extras& extras = sources.extras;
  data["title"] = escape_markup(extras.title.empty() ? "Results" : extras.title);
  data["training"] = escaped(extras.methods);
  data["analysis"] = escaped(methods_sentences(sources.results));
  data["facts"] = json::array();
  for (const auto& [name, value] : extras.facts) data["facts"].push_back(escaped({name, value}));
  data["cases"] = {{{"title", "Right"}, {"images", json::array()}},
                   {{"title", "Wrong"}, {"images", json::array()}}};
  data["has_cases"] = !extras.overlays.empty();
  for (const Overlay& overlay : extras.overlays)
    data["cases"][overlay.label == overlay.prediction ? 0 : 1]["images"].push_back(
        {{"png", base64(overlay.png)},
         {"model", escape_markup(overlay.model)},
         {"id", escape_markup(overlay.id)},
         {"label", escape_markup(overlay.label)},
         {"prediction", escape_markup(overlay.prediction)},
         {"probability", format_number(overlay.probability, Style::percent)}});
  data["audit"] = {{"summary", sources.audit.summary},
                   {"can_miss", escape_markup(sources.audit.can_miss)},
                   {"warnings", escaped(sources.audit.warnings)}};
}

}  // namespace

void write_report(const fs::path& folder, const Results& results, const Extras& extras,
                  const std::vector<std::string>& notes) {
  const Sources sources{results, extras, audit_section(extras.audit_json)};
  // Every string in here is markup already: the template escapes nothing.
  json data = {{"style", page_style},
               {"script", page_script},
               {"version", CONSILIUM_VERSION},
               {"notes", escaped(notes)}};
  add_result(results, data);
  add_extras(sources, data);
  for (const auto& [name, make] : tables) {
    const Table table = make(sources);
    data["tables"][name] = table.rows.empty() ? "" : as_html(table, name);
    if (table.rows.empty()) continue;
    write_unsynced(folder / "tables" / (name + ".csv"), as_csv(table));
    write_unsynced(folder / "tables" / (name + ".tex"), as_latex(table));
  }
  for (const auto& [name, draw] : figures) {
    const std::string svg = draw(sources);
    data["figures"][name] = svg;
    if (!svg.empty()) write_unsynced(folder / "figures" / (name + ".svg"), svg);
  }
  inja::Environment environment;
  environment.set_trim_blocks(true);
  environment.set_lstrip_blocks(true);
  write_file(folder / "report.html", environment.render(page_template, data));
}

std::vector<fs::path> report_files(const fs::path& folder) {
  std::vector<fs::path> files = {folder / "report.html"};
  for (const auto& [name, make] : tables)
    for (const char* ending : {".csv", ".tex"}) files.push_back(folder / "tables" / (name + ending));
  for (const auto& [name, draw] : figures) files.push_back(folder / "figures" / (name + ".svg"));
  return files;
}

void remove_report(const fs::path& folder) {
  if (!fs::exists(folder / "report.html")) return;
  for (const fs::path& file : report_files(folder)) fs::remove(file);
  std::error_code not_empty;
  for (const char* part : {"tables", "figures"}) fs::remove(folder / part, not_empty);
}

}  // namespace consilium::report
