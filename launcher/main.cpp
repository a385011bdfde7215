#include <format>
#include <iostream>

#include "base/error.h"
#include "launcher/commands/commands.h"

namespace consilium::launcher {
namespace {

struct Command {
  std::string name;
  int (*run)(const Words&);
  std::string summary;
  std::string example;  ///< Its arguments.
};

const std::vector<Command> commands = {
    {"demo", demo_command, "run a small study on generated images", "-o demo-run"},

    {"ingest", ingest_command, "read images and labels into a store",
     "images --labels labels.csv --keep age,sex -o store"},
    {"audit", audit_command, "find duplicates, leaks and confounders in a store", "store"},

    {"preview", preview_command, "write images as the network sees them",
     "store --study quick --limit 20 -o shown"},
    {"run", run_command, "train, cross-validate and combine; run it again to resume",
     "quick --data images -o runs/a --set train.epochs=5"},

    {"submit", submit_command, "the same through Slurm",
     "quick --data store -o runs/a --nodes 2 --gpus-per-node 4 -- --time=2:00:00"},
    {"status", status_command, "show a run's progress and time left", "runs/a"},
    {"doctor", doctor_command, "check this machine or Slurm job, and say what to change", "quick -o runs"},

    {"combine", combine_command, "make ensembles and a report from saved predictions",
     "runs/a --method average -o averaged"},

    {"predict", predict_command, "classify new images", "runs/a new-images -o new.csv"},
    {"evaluate", evaluate_command, "report on an external labelled set",
     "runs/a --data hospital -o external"},
    {"explain", explain_command, "write Grad-CAM overlays", "runs/a new-images -o heat"},
    {"export", export_command, "write a bundle to hand over", "runs/a --onnx -o bundle"},

    {"studies", studies_command, "list or print the built-in studies", "quick > mine.toml"},
    {"weights", weights_command, "download a study's weights ahead of time", "quick --weights-dir weights"},
};

void print_help(std::ostream& out) {
  out << "usage: consilium COMMAND [ARGUMENTS]\n\n"
         "Trains, cross-validates and combines ensembles of chest X-ray classifiers.\n\n";
  for (const auto& command : commands) out << std::format("  {:<10}{}\n", command.name, command.summary);
  out << "\n'consilium COMMAND --help' lists a command's options.\n";
}

const Command& find_command(const std::string& name) {
  Words names;
  for (const Command& command : commands) {
    if (command.name == name) return command;
    names.push_back(command.name);
  }
  throw unknown_name("command", name, names);
}

int dispatch(const Words& words) {
  if (words.empty()) {
    print_help(std::cerr);
    return 2;
  }
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    print_help(std::cout);
    return 0;
  }
  if (words[0] == "--version") {
    std::cout << "consilium " CONSILIUM_VERSION "\n";
    return 0;
  }
  const Command& command = find_command(words[0]);
  try {
    return command.run({words.begin() + 1, words.end()});
  } catch (const HelpShown&) {
    std::cout << std::format("\nExample:\n  consilium {} {}\n", command.name, command.example);
    return 0;
  }
}

}  // namespace
}  // namespace consilium::launcher

int main(int count, char** words) {
  return consilium::exit_status_of([&] {
    const int status = consilium::launcher::dispatch({words + 1, words + count});
    if (!std::cout.flush()) throw std::runtime_error("cannot write the results to standard output");
    return status;
  });
}
