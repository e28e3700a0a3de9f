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
  - r-dagitty  # the oracle for adjustment sets and for the tests of a drawn graph
  - rpy2=3.6
  - graphviz
  - firefox  # with geckodriver, for the tests of the pages
  - geckodriver
  - alsa-lib  # Firefox's package does not ask for this and the next two
  - dbus
  - gtk3
