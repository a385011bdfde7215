#include "launcher/commands/run_options.h"

#include "launcher/commands/label_options.h"

namespace consilium::launcher {
namespace {

po::typed_value<std::string>* override_of(const std::string& key, run::RunRequest& into) {
  return po::value<std::string>()->notifier(
      [key, &into](const std::string& value) { into.overrides.push_back(key + "=" + value); });
}

}  // namespace

void add_study_options(po::options_description& options, run::RunRequest& into) {
  const auto prepend = [&into](const Words& settings) {
    into.overrides.insert(into.overrides.begin(), settings.begin(), settings.end());
  };
  auto add = options.add_options();
  add("set", po::value<Words>()->value_name("KEY=VALUE")->notifier(prepend),
      "override a key of the study, such as train.epochs=2; repeatable");
  add("weights-dir", po::value(&into.weights_folder)->value_name("DIR"),
      "a folder of pretrained weights, for use without a network");
}

void add_device_options(po::options_description& options, run::RunRequest& into) {
  auto add = options.add_options();
  add("device", override_of("run.device", into)->value_name("NAME"), "auto, cpu or cuda");
  add("precision", override_of("run.precision", into)->value_name("NAME"), "auto, bf16 or fp32");
}

void add_training_options(po::options_description& options, run::RunRequest& into) {
  add_study_options(options, into);
  add_device_options(options, into);
  auto add = options.add_options();
  add("threads", override_of("run.threads", into)->value_name("N"),
      "for each worker; default: its share of the cores");
  add("scratch", po::value(&into.scratch)->value_name("DIR"),
      "where caches and checkpoints go; default: the run folder");
  add("no-report", po::bool_switch(&into.no_report),
      "leave out report.html, the shortcut control and Grad-CAM");
}

void add_run_options(po::options_description& options, run::RunRequest& into) {
  auto add = options.add_options();
  add("data", po::value(&into.data)->required()->value_name("PATH"), "a store, or a folder of images");
  add("output,o", po::value(&into.output)->required()->value_name("RUN"), "the run folder");
  add_training_options(options, into);
  add_label_options(options, into.ingest);
}

void add_launch_options(po::options_description& options, run::RunRequest& into) {
  auto add = options.add_options();
  add("workers,n", count(into.workers, "-n", 1), "the number of workers; default: as suits the machine");
  add("dry-run", po::bool_switch(&into.dry_run), "print the plan, and change nothing");
}

}  // namespace consilium::launcher
