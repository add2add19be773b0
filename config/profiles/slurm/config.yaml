# snakemake --profile config/profiles/slurm
# Memory and time come from the rules. docs/cluster.md explains each setting here.
executor: slurm
jobs: 100
cores: 4  # the most that one job, or one group of small jobs, asks for
software-deployment-method: conda
retries: 2
keep-going: true
rerun-incomplete: true
latency-wait: 60

set-threads:
  check: 1

default-resources:
  tmpdir: system_tmpdir
  # slurm_account: my_account
  # slurm_partition: my_partition

# With `device: cuda` in the config, PyTorch jobs ask for --gpus=1. A site that wants --gres or
# has a GPU partition can say so for the rule of those jobs:
# set-resources:
#   fit_on_gpu: {gpu: 0, gres: "'gpu:1'", slurm_partition: my_gpu_partition}

groups:
  metrics: scores
  scoreboard: scores
  metrics_table: publish
  scoreboard_table: publish
  mapping_table: publish
  training_tables: publish
  label_tables: publish
  classification_tables: publish
  key_genes: publish
  enrichment: publish
  queries_table: publish
  overview: publish
  condition_figures: publish
  provenance: publish
  layout_figures: publish
  representation_figures: publish
  report_page: publish
group-components:
  scores: 8
