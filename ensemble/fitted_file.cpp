#include <algorithm>
#include <format>
#include <nlohmann/json.hpp>

#include "base/damaged.h"
#include "base/digest.h"
#include "base/files.h"
#include "base/json_fields.h"
#include "ensemble/fitted.h"
#include "statistics/json.h"
#include "statistics/units.h"
#include "targets/json.h"

namespace consilium::ensemble {

using nlohmann::json;

NLOHMANN_JSON_SERIALIZE_ENUM(Rule, {{Rule::weighted, "weighted"},
                                    {Rule::vote, "vote"},
                                    {Rule::stack, "stack"},
                                    {Rule::weighted_by_finding, "weighted_by_finding"},
                                    {Rule::stack_by_finding, "stack_by_finding"}})

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of types and fields.
CONSILIUM_JSON_EXTENDED(Combiner, (rule, weights, bias), (by_finding))
CONSILIUM_JSON(EnsembleSpec, name, members, method)
CONSILIUM_JSON_EXTENDED(Options, (seed, resamples, positive, specificity, by, against, headline), (unit))
CONSILIUM_JSON_EXTENDED(FittedModel, (name, role, repeats, calibrations, method, members, combiners),
                        (unit_calibrations))
CONSILIUM_JSON(Incomplete, name, missing)
CONSILIUM_JSON_EXTENDED(Fitted, (classes, folds, options, specs, models, best_members, incomplete), (link))
// NOLINTEND(bugprone-macro-parentheses)

namespace {

constexpr int format_version = 1;

std::string text_of(const json& document) {
  return document.dump(1, ' ', false, json::error_handler_t::replace) + "\n";
}

// Files of 0.1.0 have none.
bool matches_checksum(json document) {
  const std::string recorded = document.value("checksum", "");
  return document.erase("checksum") == 0 || recorded == digest(text_of(document));
}

bool fits(const Combiner& combiner, size_t members, size_t classes) {
  if (combiner.rule == Rule::weighted)
    return combiner.weights.size() == members && std::ranges::count(combiner.weights, 0.0) < members;
  if (combiner.rule == Rule::weighted_by_finding || combiner.rule == Rule::stack_by_finding)
    return std::ranges::count(combiner.by_finding, classes, &std::vector<double>::size) == members &&
           combiner.by_finding.size() == members &&
           (combiner.rule == Rule::weighted_by_finding || combiner.bias.size() == classes);
  return combiner.rule == Rule::vote ||
         (combiner.weights.size() == classes * members * classes && combiner.bias.size() == classes);
}

bool fits(const std::vector<statistics::Calibration>& calibrations, const Fitted& fitted) {
  const size_t findings = fitted.link == targets::Link::sigmoid ? fitted.classes.size() : 0;
  return calibrations.size() == fitted.folds &&
         std::ranges::all_of(calibrations, [&](const auto& one) { return one.findings.size() == findings; });
}

bool is_whole(const Fitted& fitted) {
  std::vector<std::string> earlier;
  for (const FittedModel& model : fitted.models) {
    if (!fits(model.calibrations, fitted)) return false;
    if (fitted.options.unit != statistics::image_unit && !fits(model.unit_calibrations, fitted)) return false;
    if (model.role == statistics::Role::ensemble &&
        (model.members.empty() || model.combiners.size() != fitted.folds))
      return false;
    for (const auto& member : model.members)
      if (std::ranges::count(earlier, member) == 0) return false;
    for (const Combiner& combiner : model.combiners)
      if (!fits(combiner, model.members.size(), fitted.classes.size())) return false;
    earlier.push_back(model.name);
  }
  return fitted.folds > 0 && (fitted.best_members.empty() || fitted.best_members.size() == fitted.folds);
}

}  // namespace

void write_fitted(const fs::path& folder, const Fitted& fitted) {
  json document = fitted;
  document["format"] = format_version;
  document["checksum"] = digest(text_of(document));
  write_file(folder / fitted_file, text_of(document));
}

Fitted read_fitted(const fs::path& folder) {
  const fs::path path = folder / fitted_file;
  try {
    const json document = json::parse(read_file(path));
    if (const int format = document.at("format"); format > format_version)
      throw InputError(std::format("{} has format {}, and this version reads up to {}; use a newer consilium",
                                   path.string(), format, format_version));
    if (!matches_checksum(document))
      throw Damaged(path.string() + " is damaged: it does not match its checksum" + damage_remedy);
    auto fitted = document.get<Fitted>();
    if (!is_whole(fitted)) throw Damaged(path.string() + " is damaged: its models and folds do not agree");
    return fitted;
  } catch (const json::exception& error) {
    throw Damaged(path.string() + " is damaged: " + error.what());
  }
}

}  // namespace consilium::ensemble
