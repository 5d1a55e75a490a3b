# `argo lint` accepts this workflow, but the waits of `publish` alone outlast its deadline.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: report-
spec:
  entrypoint: main
  activeDeadlineSeconds: 1800
  onExit: notify
  templates:
    - name: main
      dag:
        tasks:
          - name: fetch
            template: fetch
          - name: settle
            template: settle
            depends: fetch
          - name: render
            template: render
            depends: fetch
            withItems: [daily, weekly, monthly]
          - name: publish
            template: publish
            depends: settle && render
    - name: fetch
      timeout: 4m
      container: {image: busybox:1.36, command: [echo, fetching]}
    - name: settle
      suspend: {duration: 2m}
    - name: render
      timeout: 6m
      container: {image: busybox:1.36, command: [echo, rendering]}
    - name: publish
      timeout: 2m
      retryStrategy:
        limit: 5
        backoff:
          duration: 1m
          factor: 2
      container: {image: busybox:1.36, command: [echo, publishing]}
    - name: notify
      timeout: 1m
      container: {image: busybox:1.36, command: [echo, "{{workflow.status}}"]}
