# saved.json is a run of this file on Tekton 1.15, whose node came late. Try: headroom why --from saved.json
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata: { name: late-node }
spec:
  taskRunSpecs:
    - pipelineTaskName: build
      podTemplate: { nodeSelector: { example.com/late: 'true' } }
  pipelineSpec:
    tasks:
      - name: fetch
        taskSpec:
          steps: [{ name: clone, image: localhost/busybox:test, script: sleep 3 }]
      - name: build
        runAfter: [fetch]
        timeout: 90s
        taskSpec:
          steps:
            - { name: restore, image: localhost/busybox:test, script: sleep 5 }
            - { name: compile, image: localhost/busybox:test, script: sleep 60 }
      - name: deploy
        runAfter: [build]
        taskSpec:
          steps: [{ name: apply, image: localhost/busybox:test, script: sleep 3 }]
    finally:
      - name: notify
        taskSpec:
          steps: [{ name: post, image: localhost/busybox:test, script: sleep 1 }]
