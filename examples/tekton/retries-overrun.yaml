# Tekton accepts this run, but the last attempts can never get their time.
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata:
  generateName: release-
spec:
  timeouts:
    pipeline: 50m
    tasks: 38m
  pipelineSpec:
    tasks:
      - name: deploy
        timeout: 15m
        retries: 3
        taskSpec:
          steps:
            - name: roll-out
              image: busybox:1.36
              script: echo deploying
    finally:
      - name: clean-up
        timeout: 5m
        taskSpec:
          steps:
            - name: remove
              image: busybox:1.36
              script: echo cleaning up
