# A pipeline has no budget of its own. See ship-runs.yaml for one run that it fits, and one that it does not.
apiVersion: tekton.dev/v1
kind: Pipeline
metadata:
  name: ship
spec:
  tasks:
    - name: build
      timeout: 20m
      taskRef: {name: say}
    - name: unit-tests
      runAfter: [build]
      timeout: 10m
      retries: 1
      taskRef: {name: say}
    - name: scan
      runAfter: [build]
      timeout: 5m
      taskRef: {name: say}
    - name: soak
      runAfter: [unit-tests, scan]
      timeout: 40m
      taskSpec:
        steps:
          - name: wait
            image: busybox:1.36
            script: sleep 1800
  finally:
    - name: report
      timeout: 5m
      taskRef: {name: say}
---
apiVersion: tekton.dev/v1
kind: Task
metadata:
  name: say
spec:
  steps:
    - name: say
      image: busybox:1.36
      script: echo "$(context.taskRun.name)"
