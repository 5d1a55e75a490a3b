# The two phases add up to more than the whole, so Tekton refuses this run.
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata:
  generateName: nightly-
spec:
  timeouts:
    pipeline: 1h
    tasks: 50m
    finally: 20m
  pipelineRef:
    name: ship
