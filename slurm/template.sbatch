#!/bin/bash
#SBATCH --job-name=consilium
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@30
{{options}}

# consilium starts one worker for each task itself, with srun --mpi=pmix or mpirun. On the signal before the
# time limit they checkpoint, and the job is requeued until the study is done. The signal reaches consilium
# only because of exec.
{{commands}}
