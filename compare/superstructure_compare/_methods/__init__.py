"""The learners that a study can name: ours, pgmpy's and bnlearn's."""
