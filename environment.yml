# Everything that `make demo` and `make test` need and pip cannot supply.
name: pgmpy-superstructure
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - r-base=4.5
  - r-bnlearn=5.1
  - r-survival  # for its table pbc, in the demo and the tutorial
  - r-mass  # for the clinical tables of a benchmark
  - rpy2=3.6
  - graphviz
