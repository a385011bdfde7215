#include <algorithm>
#include <iostream>

#include "base/error.h"
#include "base/files.h"
#include "ensemble/methods.h"
#include "ensemble/prediction_files.h"
#include "launcher/commands/command.h"
#include "launcher/commands/commands.h"
#include "report/publish.h"

namespace consilium::launcher {
namespace {

std::string method_help() {
  std::string names;
  for (const auto& method : ensemble::methods()) names += (names.empty() ? "" : ", ") + method.name;
  return "how 'final' is made from all members: " + names + " (default: as in the run, or search)";
}

// An option that is not given keeps the value that the run had.
po::options_description describe(std::string& folder, std::string& method, bool& no_report,
                                 ensemble::Options& to) {
  po::options_description options("Options");
  auto add = options.add_options();
  add("output,o", po::value(&folder)->required()->value_name("DIR"), "the folder for the results");
  add("method", po::value(&method)->value_name("M"), method_help().c_str());
  add("positive", po::value(&to.positive)->value_name("CLASS"), "report an operating point for this class");
  add("specificity", po::value(&to.specificity)->value_name("S"),
      "what it must reach on validation (default 0.95)");
  add("by", po::value(&to.by)->value_name("COLUMN"),
      "break results down by a column, as in sex or age:40,60; repeatable");
  add("against", po::value(&to.against)->value_name("NAME"), "compare every model with this one");
  add("model", po::value(&to.headline)->value_name("NAME"),
      "the model whose result comes first (default final)");
  add("resamples", po::value(&to.resamples)->value_name("N"),
      "of the bootstrap (default 1000; 0 for no intervals)");
  add("seed", po::value(&to.seed)->value_name("N"), "of the bootstrap and the random search");
  add("no-report", po::bool_switch(&no_report), "write no report.html, figures or tables");
  return options;
}

void refuse_overwriting(const fs::path& source, const fs::path& folder) {
  const fs::path target = folder / ensemble::predictions_file;
  std::error_code absent;
  if (fs::equivalent(source, folder, absent) || fs::equivalent(source, target, absent) ||
      fs::exists(folder / "manifest.json"))
    throw InputError("the results would replace " + target.string() + "; give another folder with -o");
  if (fs::exists(folder) && !fs::is_directory(folder))
    throw InputError(folder.string() + " is a file, not a folder");
}

void check_model(const ensemble::Saved& saved, const std::string& name) {
  std::vector<std::string> known = saved.predictions.names_with(ensemble::Role::member);
  for (const auto& spec : saved.ensembles) known.push_back(spec.name);
  if (std::ranges::count(known, ensemble::final_name) == 0) known.emplace_back(ensemble::final_name);
  if (!name.empty() && std::ranges::count(known, name) == 0) throw unknown_name("model", name, known);
}

}  // namespace

int combine_command(const Words& words) {
  std::string folder, method;
  bool no_report = false;
  ensemble::Saved saved;
  auto read_words = [&] {
    auto options = describe(folder, method, no_report, saved.options);
    return fs::path(parse(words, "combine RUN_OR_CSV -o DIR [OPTIONS]", options, 1, 1)[0]);
  };
  const fs::path source = read_words();
  if (!method.empty()) ensemble::method_named(method);
  refuse_overwriting(source, folder);
  saved = ensemble::read_saved(source);
  const ensemble::Options as_saved = saved.options;
  read_words();
  if (saved.options.headline != as_saved.headline) check_model(saved, saved.options.headline);
  if (saved.options.against != as_saved.against) check_model(saved, saved.options.against);
  if (saved.options.specificity != as_saved.specificity && saved.options.positive.empty())
    throw InputError("--specificity needs --positive CLASS");
  if (!method.empty()) {
    std::erase_if(saved.ensembles, [](const auto& spec) { return spec.name == ensemble::final_name; });
    saved.ensembles.push_back({std::string(ensemble::final_name), {}, method});
  }

  report::Output output{.folder = folder, .notes = saved.notes};
  if (!no_report) output.report = {.title = (fs::weakly_canonical(source) / "").parent_path().filename()};
  std::cout << report::publish(std::move(saved.predictions), saved.ensembles, saved.options, output);
  if (!no_report) std::cerr << "Report: " << (output.folder / "report.html").string() << "\n";
  return 0;
}

}  // namespace consilium::launcher
