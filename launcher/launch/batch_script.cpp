#include "launcher/launch/batch_script.h"

#include <algorithm>
#include <format>
#include <initializer_list>

#include "base/error.h"

namespace consilium::launcher {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view batch_template =
#include "batch_template.inc"
    ;

bool is_plain(const std::string& word) {
  return !word.empty() && std::ranges::all_of(word, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("%+,-./:=@_").find(letter) != std::string_view::npos;
  });
}

std::string replaced(std::string_view text, char letter, std::string_view by) {
  std::string result;
  for (const char other : text) result += other == letter ? by : std::string_view(&other, 1);
  return result;
}

std::string for_shell(const std::string& word) {
  return is_plain(word) ? word : "'" + replaced(word, '\'', R"('\'')") + "'";
}

std::string for_sbatch(const std::string& word) {
  if (word.find_first_of("\n\r") != std::string::npos)
    throw InputError("sbatch cannot take an option or a run folder with a line break in it");
  return is_plain(word) ? word : '"' + replaced(replaced(word, '\\', R"(\\)"), '"', R"(\")") + '"';
}

Words sbatch_options(const BatchJob& job) {
  const auto given = [&](std::initializer_list<const char*> beginnings) {
    return std::ranges::any_of(job.sbatch_arguments, [&](const std::string& word) {
      return std::ranges::any_of(beginnings,
                                 [&](const char* beginning) { return word.starts_with(beginning); });
    });
  };
  // A backslash turns off sbatch's patterns, and is dropped.
  if (job.run.string().find('\\') != std::string::npos)
    throw InputError("Slurm cannot write its log to a run folder with a backslash in its path");
  Words options = {"--output=" + replaced(job.run.string(), '%', "%%") + "/slurm-%j.out",
                   std::format("--nodes={}", job.nodes)};
  const int workers = job.workers_per_node > 0 ? job.workers_per_node : std::max(1, job.gpus_per_node);
  if (!given({"--ntasks", "-n"})) options.push_back(std::format("--ntasks-per-node={}", workers));
  if (job.gpus_per_node > 0 && !given({"--gres=gpu", "gpu:", "--gpus", "-G"}))
    options.push_back(std::format("--gpus-per-node={}", job.gpus_per_node));
  if (!given({"--cpus-per-", "-c", "--exclusive", "--oversubscribe", "-s"}))
    options.emplace_back(job.gpus_per_node > 0 ? "--cpus-per-task=2" : "--exclusive");
  if (!job.sbatch_arguments.empty() && !job.sbatch_arguments[0].starts_with('-'))
    throw InputError("after -- come options of sbatch, and '" + job.sbatch_arguments[0] + "' is none");
  options.insert(options.end(), job.sbatch_arguments.begin(), job.sbatch_arguments.end());
  return options;
}

}  // namespace

std::string batch_script(const BatchJob& job) {
  std::string options;
  for (const std::string& word : sbatch_options(job))
    options += (word.starts_with('-') ? "\n#SBATCH " : " ") + for_sbatch(word);

  std::string commands = "cd " + for_shell(job.working_folder) + " || exit\n";
  if (!job.launcher.empty()) commands += "export CONSILIUM_LAUNCHER=" + for_shell(job.launcher) + "\n";
  commands += "exec";
  for (const std::string& word : job.command) commands += " " + for_shell(word);
  // One task a node would otherwise stand for nodes to fill. Only the job knows how many it was given.
  if (job.workers_per_node == 1) commands += R"( -n "$SLURM_JOB_NUM_NODES")";

  // From the back, so that no user's text is searched for a placeholder.
  std::string script(batch_template);
  for (const auto& [name, text] :
       {std::pair<std::string, std::string>{"{{commands}}", commands}, {"\n{{options}}", options}})
    script.replace(batch_template.find(name), name.size(), text);
  return script;
}

}  // namespace consilium::launcher
