apiVersion: tekton.dev/v1
kind: PipelineRun
metadata:
  generateName: ship-main-
spec:
  timeouts:
    pipeline: 1h40m
    tasks: 1h30m
  pipelineRef:
    name: ship
---
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata:
  generateName: ship-pull-request-
spec:
  timeouts:
    pipeline: 30m
    tasks: 25m
  pipelineRef:
    name: ship
