#include <algorithm>
#include <boost/program_options/parsers.hpp>
#include <format>
#include <iostream>

#include "cluster/worker_program.h"
#include "launcher/commands/commands.h"
#include "launcher/commands/run_options.h"
#include "launcher/launch/batch_script.h"
#include "launcher/launch/launch.h"
#include "launcher/launch/slurm.h"
#include "run/run.h"

namespace consilium::launcher {
namespace {

po::options_description slurm_options(BatchJob& job, bool& dry_run) {
  po::options_description options("Slurm");
  auto add = options.add_options();
  add("nodes,N", count(job.nodes, "--nodes", 1), "the number of nodes; default: 1");
  add("gpus-per-node", count(job.gpus_per_node, "--gpus-per-node", 0), "default: 0, for CPUs");
  add("workers-per-node", count(job.workers_per_node, "--workers-per-node", 1),
      "default: one for each GPU, or else 1");
  add("launcher", one_of(job.launcher, "launcher", {"srun", "mpirun"}),
      "srun or mpirun; default: srun across nodes, if it has PMIx");
  add("dry-run", po::bool_switch(&dry_run), "print the batch script, and change nothing");
  return options;
}

/// The words that `run` gets, in their order: all but those of `own` options.
Words run_words(const Words& words, const po::options_description& all, const po::options_description& own) {
  Words kept = {cluster::own_program(), "run"};
  for (const po::option& option : po::command_line_parser(words).options(all).run().options) {
    if (option.string_key.empty() || own.find_nothrow(option.string_key, false) == nullptr)
      kept.insert(kept.end(), option.original_tokens.begin(), option.original_tokens.end());
  }
  kept.emplace_back("--requeue");
  return kept;
}

}  // namespace

int submit_command(const Words& words) {
  const auto divide = std::ranges::find(words, "--");
  const Words ours(words.begin(), divide);
  BatchJob job{.sbatch_arguments = {divide + (divide != words.end()), words.end()}};
  run::RunRequest request{.log = print_note, .results = print_result};
  po::options_description options("Options");
  add_run_options(options, request);
  const po::options_description own = slurm_options(job, request.dry_run);
  options.add(own);
  request.studies =
      parse(ours, "submit STUDY... --data DIR_OR_STORE -o RUN --nodes N --gpus-per-node G [-- SBATCH_ARGS]",
            options, 1, SIZE_MAX);
  prepare_to_launch();
  job.working_folder = fs::current_path();
  job.run = fs::absolute(request.output);
  job.command = run_words(ours, options, own);
  const auto names_device = [](const std::string& setting) { return setting.starts_with("run.device"); };
  if (job.gpus_per_node > 0 && std::ranges::none_of(request.overrides, names_device)) {
    job.command.emplace_back("--device=cuda");
    // A script can be looked at with any build. To run it takes one with CUDA.
    if (!request.dry_run) request.overrides.emplace_back("run.device=cuda");
  }
  const std::string script = batch_script(job);

  if (!request.dry_run) check_for_slurm();
  run::check_run(request);
  if (request.dry_run) {
    std::cout << script;
    return 0;
  }
  const std::string number = submit_script(job.run, script);
  std::cout << "Submitted batch job " << number << "\n";
  std::cerr << std::format("Follow it with 'consilium status {0}'. Its log is {0}/slurm-{1}.out\n",
                           request.output, number);
  return 0;
}

}  // namespace consilium::launcher
