#include "report/combine.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "ensemble/methods.h"
#include "ensemble/prediction_files.h"
#include "report/publish.h"

namespace consilium::report {
namespace {

using namespace ensemble;
using namespace statistics;

void refuse_overwriting(const fs::path& source, const fs::path& folder) {
  if (fs::exists(folder) && !fs::is_directory(folder))
    throw InputError(folder.string() + " is a file, not a folder");
  const bool is_run = fs::exists(folder / "manifest.json");
  const bool is_ours = fs::exists(folder / fitted_file) && !is_run;
  std::error_code absent;
  for (const fs::path& file : result_files(folder))
    if (is_run || fs::equivalent(source, folder, absent) || fs::equivalent(source, file, absent) ||
        (!is_ours && fs::exists(file)))
      throw would_replace(file);
}

void check_model(const Saved& saved, const std::string& name) {
  std::vector<std::string> known = saved.predictions.names_with(Role::member);
  std::ranges::copy(saved.predictions.names_with(Role::clinical), std::back_inserter(known));
  for (const auto& spec : saved.ensembles) known.push_back(spec.name);
  if (std::ranges::count(known, final_name) == 0) known.emplace_back(final_name);
  if (!name.empty() && std::ranges::count(known, name) == 0) throw unknown_name("model", name, known);
}

// A saved option may name a member that failed, so only changed ones are checked.
Options changed_options(const Saved& saved, const CombineRequest& request) {
  Options options = saved.options;
  for (const auto& change : request.changes) change(options);
  if (options.headline != saved.options.headline) check_model(saved, options.headline);
  if (options.against != saved.options.against) check_model(saved, options.against);
  Options unset{.specificity = 0};
  for (const auto& change : request.changes) change(unset);
  if (saved.predictions.has_findings() && unset.specificity != 0 && options.positive.empty())
    options.positive = all_findings;
  if (options.specificity != saved.options.specificity && options.positive.empty())
    throw InputError("--specificity needs --positive CLASS");
  return options;
}

}  // namespace

std::string combine(const CombineRequest& request) {
  // Both fail before a large table is read.
  if (!request.method.empty()) method_named(request.method);
  refuse_overwriting(request.source, request.folder);

  Saved saved =
      read_saved(request.source, request.findings ? std::optional(targets::Link::sigmoid) : std::nullopt);
  const Options options = changed_options(saved, request);
  if (!request.method.empty()) {
    std::erase_if(saved.ensembles, [](const auto& spec) { return spec.name == final_name; });
    saved.ensembles.push_back({std::string(final_name), {}, request.method});
  }
  Output output{.folder = request.folder, .notes = saved.notes};
  if (!request.no_report)
    output.report = {.title = (fs::weakly_canonical(request.source) / "").parent_path().filename()};
  return publish(std::move(saved.predictions), saved.ensembles, options, output);
}

}  // namespace consilium::report
