#!/bin/bash
# One GPU: a single worker, which needs no MPI.
# usage: sbatch slurm/one-gpu.sbatch DATA RUN
# Fetch the weights first, on a node with a network: consilium weights snapshot-2021
#SBATCH --job-name=consilium
#SBATCH --ntasks=1
#SBATCH --gpus=1
#SBATCH --cpus-per-task=4
#SBATCH --mem=32G
#SBATCH --time=1:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@30

exec consilium run snapshot-2021 --data "$1" -o "$2" --device cuda --requeue
