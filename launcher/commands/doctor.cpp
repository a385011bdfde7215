#include "launcher/doctor/doctor.h"

#include <algorithm>
#include <format>

#include "launcher/commands/commands.h"
#include "launcher/commands/run_options.h"
#include "launcher/launch/launch.h"

namespace consilium::launcher {

int doctor_command(const Words& words) {
  run::RunRequest request;
  int seconds = 45;
  po::options_description options("Options");
  auto add = options.add_options();
  add("output,o", po::value(&request.output)->default_value(".")->value_name("DIR"),
      "the folder that runs will go to; it is left as it was");
  add("workers,n", count(request.workers, "-n", 1), "default: one for each task or GPU, or else 2");
  add("timeout", count(seconds, "--timeout", 1), "seconds until a check counts as hanging; default: 45");
  add_device_options(options, request);
  add_study_options(options, request);
  request.studies = parse(words, "doctor [STUDY...] [-o DIR] [OPTIONS]", options, 0, SIZE_MAX);
  if (request.studies.empty()) request.studies = {"quick"};
  prepare_to_launch("doctor");

  const Findings findings = examine(request, seconds);
  for (const auto& [subject, text, is_problem] : findings)
    print_result(std::format("{:<9}{:<9}{}\n", is_problem ? "PROBLEM" : "ok", subject, text));
  return std::ranges::any_of(findings, &Finding::is_problem) ? 1 : 0;
}

}  // namespace consilium::launcher
