#include "report/page.h"

#include <inja/inja.hpp>

#include "base/files.h"
#include "report/audit_section.h"
#include "report/base64.h"
#include "report/figures.h"
#include "report/finding_tables.h"
#include "report/latex.h"
#include "report/metric_columns.h"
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
    {"findings", from_results<findings_table>},
    {"finding_baselines", from_results<finding_baselines_table>},
    {"finding_calibration", from_results<finding_calibration_table>},
    {"finding_thresholds", from_results<finding_thresholds_table>},
    {"finding_weights", from_results<finding_weights_table>},
    {"models", from_results<models_table>},
    {"baselines", from_results<baselines_table>},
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
    {"findings", from_results<findings_figure>},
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

json tile(const Shown& shown, const Estimate& estimate, bool warns = false) {
  return {{"title", shown.column.title},
          {"value", format_number(estimate.mean[shown.metric], shown.column.style)},
          {"interval", format_interval(estimate.intervals[shown.metric], shown.column.style)},
          {"warns", warns}};
}

json tiles_of(const Results& results) {
  const Shown lead = lead_metric(results);
  ShownMetrics others = next_metrics(results);
  if (results.has_findings()) others.resize(1);
  json tiles = json::array({tile(lead, results.headline_result().test)});
  for (const Shown& one : others) tiles.push_back(tile(one, results.headline_result().test));
  const Shown& judged = shown::auroc;
  for (const Baseline& baseline : baselines_of(results)) {
    const bool is_control = baseline.model == results.analysis.control;
    const std::string title =
        (is_control ? "Shortcut control" : "Clinical baseline") + (", " + in_sentence(judged));
    tiles.push_back(tile({{title, judged.column.style}, judged.metric},
                         results.analysis.models[baseline.model].test, is_control && has_shortcut(results)));
  }
  return tiles;
}

void add_result(const Results& results, json& data) {
  data["headline"] = escape_markup(results.headline().name);
  data["tiles"] = tiles_of(results);
  data["result"] = escape_markup(headline_sentence(results) + " " + comparison_sentence(results));
  data["intervals"] = interval_sentence(results);
  data["control"] = escape_markup(control_sentences(results));
  data["clinical"] = escape_markup(clinical_sentences(results));
  data["shortcut"] = has_shortcut(results);
  data["findings"] = results.has_findings();
  data["nouns"] = results.nouns();
  data["lead_metric"] = lead_metric(results).column.title;
  data["repeated_tests"] = results.analysis.repeated_tests;
  data["other_confusions"] = json::array();
  for (const size_t m : display_order(results))
    if (m != results.analysis.headline && !results.has_findings())
      data["other_confusions"].push_back(confusion_figure(results, m));
}

void add_panels(const Results& results, json& data) {
  for (const auto& [name, kind] : {std::pair{"roc", Panel::roc},
                                   {"precision_recall", Panel::precision_recall},
                                   {"reliability", Panel::reliability}})
    data["panels"][name] = finding_panels(results, kind);
  const auto scored = std::ranges::count(results.analysis.findings, false, &FindingCount::too_few);
  data["panels"]["which"] = scored > most_panels ? "The " + std::to_string(most_panels) +
                                                       " commonest findings are drawn; the tables have all."
                                                 : "";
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
  add_panels(results, data);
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
