# Recorded runs, which no example refers to and which take long to read.
ignore:
  - test/fixtures/**/*.json
