site_name: pgmpy-superstructure
site_description: Bayesian network structure learning for pgmpy
use_directory_urls: false  # so that the site can be read from disk
exclude_docs: |
  hooks.py
  signatures.py
  __pycache__/
hooks: [docs/hooks.py]

theme:
  name: readthedocs
  highlightjs: false  # it would be fetched by each reader; Pygments colours the code
  navigation_depth: 2
extra_css: [style.css]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: "#"}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., compare]
          options:
            docstring_style: numpy
            docstring_options: {warn_unknown_params: false}  # a study's keywords are listed under their own names
            docstring_section_style: list
            extensions: [docs/signatures.py]
            filters: ["!^_"]
            heading_level: 2
            line_length: 80
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Getting started: getting-started.md
  - Your table:
      - data-files.md
      - columns.md
      - gaps.md
      - survival.md
      - groups.md
      - time.md
      - weights.md
      - knowledge.md
  - Your question:
      - analysis.md
      - explore.md
      - own-graph.md
      - learning.md
      - confidence.md
      - arrows.md
      - hidden-causes.md
      - effects.md
      - prediction.md
      - queries.md
      - models-and-drawings.md
  - Comparing learners:
      - scores.md
      - evaluation.md
      - harness.md
      - harness-report.md
      - pgmpy-differences.md
      - bnlearn.md
  - Reference:
      - reference/learners.md
      - reference/analysis.md
      - reference/models.md
      - reference/evaluation.md
      - reference/files.md
      - reference/harness.md
      - command-line.md
      - reference/harness-options.md
      - reference/formats.md
      - notices.md
      - glossary.md
  - Methods:
      - algorithms.md
      - methods/columns.md
      - methods/scores.md
      - methods/gaps.md
      - methods/survival.md
      - methods/groups.md
      - methods/time.md
      - methods/confidence.md
      - methods/arrows.md
      - methods/hidden-causes.md
      - methods/effects.md
      - methods/own-graph.md
      - methods/prediction.md
      - methods/models.md
      - methods/comparisons.md
  - Benchmarks:
      - benchmarks.md
      - reproduction.md
  - Contributing:
      - contributing.md
      - architecture.md
      - CHANGELOG.md
