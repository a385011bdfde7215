#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/temporary_folder.h"
#include "cluster/agreement.h"
#include "cluster/events.h"
#include "launcher/launch/allocation.h"
#include "launcher/launch/attempt.h"
#include "launcher/launch/batch_script.h"
#include "launcher/launch/placement.h"
#include "launcher/launch/progress_text.h"
#include "run/run_lock.h"

namespace consilium::launcher {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

Environment batch_job(const std::string& nodes, const std::string& tasks) {
  return {{"SLURM_JOB_ID", "7"},          {"SLURM_JOB_NODELIST", "n[1-2]"}, {"SLURMD_NODENAME", "n1"},
          {"SLURM_JOB_NUM_NODES", nodes}, {"SLURM_NTASKS", tasks},          {"SLURM_CPUS_PER_TASK", "3"}};
}

TEST(Placement, OneMachineNeedsNoSrun) {
  EXPECT_EQ(choose_starter(1, {}), Starter::direct);
  EXPECT_EQ(choose_starter(4, {}), Starter::local_mpirun);
  EXPECT_EQ(choose_starter(4, batch_job("1", "4")), Starter::local_mpirun);
  EXPECT_THROW(choose_starter(1, {{"CONSILIUM_LAUNCHER", "ssh"}}), InputError);
}

TEST(Placement, WorkersNeverRunOnTheLoginNode) {
  Environment shell = batch_job("1", "1");
  shell.erase("SLURMD_NODENAME");
  shell["CONSILIUM_LAUNCHER"] = "mpirun";
  EXPECT_EQ(choose_starter(1, shell), Starter::mpirun);
}

TEST(Placement, SrunFitsAnyNumberOfWorkersIntoTheAllocation) {
  const auto words = [](int workers) {
    return place_workers({Starter::srun, workers}, {}, batch_job("2", "4")).words;
  };
  EXPECT_THAT(words(4),
              testing::IsSupersetOf({"--mpi=pmix", "--ntasks=4", "--nodes=2", "--cpus-per-task=3"}));
  EXPECT_THAT(words(4), Not(Contains("--overcommit")));
  EXPECT_THAT(words(1), Contains("--nodes=1"));
  EXPECT_THAT(words(5), Contains("--overcommit"));
}

TEST(Placement, TasksSeeAllGpusOfTheirNodeAndNoBindingOfAnOuterStep) {
  Environment job = batch_job("2", "4");
  job.insert({{"SLURM_GPUS_PER_TASK", "1"}, {"SLURM_CPU_BIND", "quiet,mask_cpu:0x4"}});
  const Placement placement{.starter = Starter::srun, .workers = 4, .gpu_nodes = {"n1", "n1", "n2", "n2"}};
  EXPECT_EQ(place_workers(placement, {}, job).environment.at("SLURM_CPU_BIND"), "quiet,mask_cpu:0x4");
  job["SLURM_CPU_BIND_TYPE"] = "mask_cpu:";
  const Invocation step = place_workers(placement, {}, job);
  EXPECT_THAT(step.words, testing::IsSupersetOf({"--gpus=4", "--cpu-bind=none", "--nodelist=n1,n1,n2,n2"}));
  for (const char* name : {"SLURM_GPUS_PER_TASK", "SLURM_CPU_BIND", "SLURM_CPU_BIND_TYPE"})
    EXPECT_FALSE(step.environment.contains(name)) << name;
}

TEST(Agreement, RanksShareOnePrecisionAndOneKindOfDevice) {
  using cluster::common_precision;
  EXPECT_EQ(common_precision({{"a", true, "bf16"}, {"b", true, "bf16"}}), "bf16");
  EXPECT_EQ(common_precision({{"a", true, "bf16"}, {"b", true, "fp32"}}), "fp32");
  EXPECT_EQ(common_precision({{"a", false, "bf16"}, {"b", false, "fp32"}}), "fp32");
  EXPECT_EQ(common_precision({{"a", false, "int8"}, {"b", false, "bf16"}}), "bf16");
  EXPECT_EQ(common_precision({{"a", false, "int8"}, {"b", false, "int8"}}), "int8");
  const auto mixed = [] { common_precision({{"a", false, "bf16"}, {"b", true, "bf16"}}); };
  EXPECT_THAT(mixed, testing::ThrowsMessage<std::runtime_error>(HasSubstr("rank 0 on a has none")));
}

TEST(Allocation, GpusAreCountedForEachNodeOfTheOneJob) {
  const std::string details = R"(JobId=7 ArrayJobId=7 ArrayTaskId=2 JobName=a
   NumNodes=4 TresPerNode=gres:gpu:9
   JOB_GRES=gpu:a100:5,gpu:v100:1,nic:2
     Nodes=n[1-2] CPU_IDs=0 Mem=0 GRES=gpu:a100:2(IDX:0,2),nic:1(IDX:0)
     Nodes=n3 CPU_IDs=0 Mem=0 GRES=
     Nodes=n4 CPU_IDs=0 Mem=0 GRES=gpu:a100:1(IDX:0),gpu:v100:10(IDX:1-10)

JobId=8 ArrayJobId=7 ArrayTaskId=1 JobName=a
     Nodes=n5 CPU_IDs=0 Mem=0 GRES=gpu:3(IDX:0-2)
)";
  EXPECT_EQ(gpu_shares(details, "7"), (std::vector<GpuShare>{{"n[1-2]", 2}, {"n4", 11}}));
  EXPECT_EQ(gpu_shares(details, "8"), (std::vector<GpuShare>{{"n5", 3}}));
}

TEST(BatchScript, GivesEachGpuAWorkerAndYieldsToTheUsersOptions) {
  BatchJob job{.nodes = 3, .gpus_per_node = 4, .run = "/r"};
  EXPECT_THAT(batch_script(job),
              HasSubstr("--nodes=3\n#SBATCH --ntasks-per-node=4\n#SBATCH --gpus-per-node=4\n"));
  job.sbatch_arguments = {"--gres", "gpu:a100:4", "-p", "long"};
  EXPECT_THAT(batch_script(job), HasSubstr("\n#SBATCH --gres gpu:a100:4\n#SBATCH -p long\n"));
  EXPECT_THAT(batch_script(job), Not(HasSubstr("--gpus-per-node")));
  job.sbatch_arguments = {"--comment=a\nb"};
  EXPECT_THROW(batch_script(job), InputError);
}

TEST(BatchScript, WordsReachTheCommandUnchanged) {
  const std::string odd = "it's $(date) `date` \"*\" \\ {{options}} {{commands}}\né";
  const BatchJob job{.working_folder = "/", .run = "/r", .command = {"printf", "%s|", odd, ""}};
  EXPECT_EQ(
      run_to_end({.words = {"bash", "-c", batch_script(job)}, .capture = Invocation::Capture::output}).output,
      odd + "||");
}

TEST(Judge, TellsAStopFromALossFromALastingError) {
  using enum cluster::Outcome;
  const auto reported = [](cluster::Outcome outcome) { return cluster::Progress{.outcome = outcome}; };
  EXPECT_EQ(judge({.status = 137, .progress = reported(done)}).outcome, done);
  EXPECT_EQ(judge({.status = 75, .progress = reported(stopped)}).outcome, stopped);
  EXPECT_EQ(judge({.status = 137, .progress = reported(stopped)}).outcome, lost);
  EXPECT_EQ(judge({.status = 137, .progress = reported(stopped), .by_srun = true}).outcome, stopped);
  EXPECT_EQ(judge({.status = 137, .progress = reported(failed), .by_srun = true}).outcome, failed);
  EXPECT_EQ(judge({.status = 1, .progress = reported(running)}).outcome, failed);
  EXPECT_EQ(judge({.status = 1, .progress = reported(stopped), .silence = "rank 0"}).outcome, lost);
  EXPECT_EQ(judge({.status = 1, .stop_requested = true}).outcome, stopped);
  EXPECT_EQ(judge({.status = 137}).outcome, lost);
  EXPECT_EQ(judge({.status = 14}).outcome, failed);
  EXPECT_EQ(judge({.status = 14, .by_srun = true}).outcome, lost);
}

TEST(Judge, BlamesANodeIfItsStepRemainsOrARestartNeverReports) {
  using enum cluster::Outcome;
  EXPECT_EQ(judge({.status = 137, .step_remains = true}).outcome, stopped);
  EXPECT_EQ(judge({.status = 137, .restart_in_job = true}).outcome, stopped);
  EXPECT_EQ(judge({.status = 137, .progress = cluster::Progress(), .restart_in_job = true}).outcome, lost);
  EXPECT_EQ(judge({.progress = cluster::Progress{.outcome = done}, .step_remains = true}).outcome, done);
  EXPECT_EQ(judge({.status = 1, .stop_requested = true, .step_remains = true}).cause, "");
}

TEST(RunLock, HasOneOwnerAndLeavesNothing) {
  const TemporaryFolder folder;
  {
    const run::RunLock lock(folder.path());
    EXPECT_TRUE(run::is_owned(folder.path()));
    EXPECT_THROW(run::RunLock{folder.path()}, InputError);
    EXPECT_TRUE(run::is_owned(folder.path()));
  }
  EXPECT_FALSE(run::is_owned(folder.path()));
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST(Events, TheTimelineJoinsStartsAndSurvivesACutLine) {
  const TemporaryFolder folder;
  write_file(folder.path() / "events.jsonl", R"({"event":"start","time":100}
{"event":"task_start","time":101,"rank":1,"task":"a"}
{"event":"epoch","time":105,"rank":1}
{"event":"restart","time":800}
{"event":"start","time":900}
{"event":"task_start","time":901,"rank":0,"task":"a"}
{"event":"task_end","time":904,"rank":0,"outcome":"done"}
{"event":"task_st)");
  const auto spans = cluster::read_timeline(folder.path());
  ASSERT_EQ(spans.size(), 2);
  EXPECT_THAT(spans[0], testing::FieldsAre("a", "", 1, 1, 5, cluster::Outcome::lost));
  EXPECT_THAT(spans[1], testing::FieldsAre("a", "", 0, 6, 9, cluster::Outcome::done));

  cluster::EventLog(folder.path()).write({{"event", "start"}, {"format", cluster::events_format + 1}});
  EXPECT_THROW(cluster::read_timeline(folder.path()), InputError);
}

TEST(ProgressText, DurationsRoundIntoTheNextUnit) {
  EXPECT_EQ(duration_text(59.4), "59 s");
  EXPECT_EQ(duration_text(59.6), "1 min 00 s");
  EXPECT_EQ(duration_text(7500), "2 h 05 min");
}

}  // namespace
}  // namespace consilium::launcher
