- id: headroom
  name: Headroom
  description: Finds impossible timeout budgets and overrunning retries in Tekton and Argo Workflows YAML.
  entry: headroom lint
  language: node
  files: \.(ya?ml|json)$
  # A change to a pipeline can break a run in a file that has not changed.
  pass_filenames: false
