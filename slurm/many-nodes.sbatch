#!/bin/bash
# Sixteen nodes with four GPUs each. DATA and RUN are on a file system that they share.
# usage: sbatch slurm/many-nodes.sbatch DATA RUN
# Fetch the weights first, on a node with a network: consilium weights all-papers
#SBATCH --job-name=consilium
#SBATCH --nodes=16
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=4
#SBATCH --mem=128G
#SBATCH --time=4:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@30

exec consilium run all-papers --data "$1" -o "$2" --device cuda --requeue
