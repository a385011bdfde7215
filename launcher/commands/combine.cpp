#include "report/combine.h"

#include <iostream>

#include "ensemble/methods.h"
#include "launcher/commands/command.h"
#include "launcher/commands/commands.h"

namespace consilium::launcher {
namespace {

using ensemble::Options;

std::string method_help() {
  std::string names;
  for (const auto& method : ensemble::methods()) names += (names.empty() ? "" : ", ") + method.name;
  return "how 'final' is made from all members: " + names + " (default: as in the run, or search)";
}

// An option that is not given keeps the value that the run had.
template <class Value>
po::typed_value<Value>* change(report::CombineRequest& request, Value Options::* field, const char* name) {
  return po::value<Value>()->value_name(name)->notifier([&request, field](const Value& value) {
    request.changes.emplace_back([=](Options& options) { options.*field = value; });
  });
}

}  // namespace

int combine_command(const Words& words) {
  report::CombineRequest request;
  std::string folder;
  po::options_description options("Makes ensembles and a report from saved predictions");
  auto add = options.add_options();
  add("output,o", po::value(&folder)->required()->value_name("DIR"), "the folder for the results");
  add("method", po::value(&request.method)->value_name("M"), method_help().c_str());
  add("positive", change(request, &Options::positive, "CLASS"),
      "report an operating point for this class or finding");
  add("specificity", change(request, &Options::specificity, "S"),
      "what it must reach on validation (default 0.95)");
  add("by", change(request, &Options::by, "COLUMN"),
      "break results down by a column, as in sex or age:40,60; repeatable");
  add("unit", change(request, &Options::unit, "UNIT"),
      "score the mean over the images of each patient, or of each value of a column (default image)");
  add("findings", po::bool_switch(&request.findings),
      "the table holds findings, even if its rows do not show it");
  add("against", change(request, &Options::against, "NAME"), "compare every model with this one");
  add("model", change(request, &Options::headline, "NAME"),
      "the model whose result comes first (default final)");
  add("resamples", change(request, &Options::resamples, "N"),
      "of the bootstrap (default 1000; 0 for no intervals)");
  add("seed", change(request, &Options::seed, "N"), "of the bootstrap and the random search");
  add("no-report", po::bool_switch(&request.no_report), "write no report.html, figures or tables");
  request.source = parse(words, "combine RUN_OR_CSV -o DIR [OPTIONS]", options, 1, 1)[0];
  request.folder = folder;
  std::cout << report::combine(request);
  if (!request.no_report) std::cerr << "Report: " << (request.folder / "report.html").string() << "\n";
  return 0;
}

}  // namespace consilium::launcher
