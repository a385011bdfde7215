#include <gmock/gmock.h>

#include "launcher/doctor/gpu_findings.h"
#include "launcher/doctor/worker_findings.h"

namespace consilium::launcher {
namespace {

using testing::HasSubstr;
using State = cluster::Observation::State;

std::string problems(const Findings& findings) {
  std::string text;
  for (const Finding& finding : findings)
    text += finding.is_problem ? finding.subject + " " + finding.text + "\n" : "";
  return text;
}

TEST(Doctor, JudgesDriverAndCards) {
  const cluster::Gpus two{
      .driver = "550.54", .cuda_version = 12040, .visible = {{"a", "A100"}, {"b", "A100"}}};
  EXPECT_EQ(problems(gpu_findings(two, 0, true)), "");
  EXPECT_EQ(gpu_findings(two, 0, true)[0].text, "550.54, for CUDA up to 12.4");
  EXPECT_EQ(gpu_findings(two, 8, true)[1].text, "2 x A100 on this machine, 8 in the job");
  EXPECT_EQ(problems(gpu_findings({}, 0, false)), "");
  EXPECT_THAT(problems(gpu_findings(two, 0, false)), HasSubstr("CONSILIUM_BUILD=cuda"));
  EXPECT_THAT(problems(gpu_findings({}, 4, false)), HasSubstr("CONSILIUM_BUILD=cuda"));
  EXPECT_THAT(problems(gpu_findings({.driver = "470.1", .cuda_version = 11040}, 0, true)), HasSubstr("525"));
  EXPECT_THAT(problems(gpu_findings({.error = "mismatch"}, 0, true)), HasSubstr("mismatch"));
}

TEST(Doctor, NamesTheHostAndTheCheckThatHang) {
  Trial trial{.workers = 2, .overdue_after = 45};
  for (const char* check : {"folder", "weights", "mpi", "device", "sums"}) {
    for (const char* host : {"a", "b"}) {
      for (const State state : {State::begun, State::passed})
        trial.observations.push_back(
            *cluster::observation_in("noise" + cluster::line_of({check, host, 7, state})));
    }
  }
  EXPECT_EQ(problems(worker_findings(trial)), "");
  trial.observations.pop_back();
  EXPECT_THAT(problems(worker_findings(trial)),
              testing::StartsWith("sums on b: no answer within 45 s. On GPUs, NCCL_DEBUG"));
  trial.observations.resize(16);
  EXPECT_THAT(problems(worker_findings(trial)), HasSubstr("sums not reached; no answer"));
  trial.observations.resize(2);
  EXPECT_THAT(problems(worker_findings(trial)), HasSubstr("1 of 2 started, on a"));
}

}  // namespace
}  // namespace consilium::launcher
