# Everything that `make demo` and `make test` need and pip cannot supply.
name: pgmpy-superstructure
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - r-base=4.5
  - r-bnlearn=5.1
  - rpy2=3.6
  - graphviz
