#!/bin/bash
# One node: a worker for each of its four GPUs.
# usage: sbatch slurm/one-node.sbatch DATA RUN
# Fetch the weights first, on a node with a network: consilium weights solaiman-2022
#SBATCH --job-name=consilium
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=4
#SBATCH --mem=128G
#SBATCH --time=4:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@30

exec consilium run solaiman-2022 --data "$1" -o "$2" --device cuda --requeue
