# conda env create -f environment.yml && conda activate neural-td
# Snakemake is not on conda-forge, so conda gives Python and pip gives the rest, at the versions of the lock.
name: neural-td
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint requirements.lock
      - --editable .[dev]
