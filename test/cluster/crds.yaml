# Enough of each engine's API for tests, which play the controller themselves. As on a real cluster, Tekton's runs
# have a status subresource and Argo's do not. Only the top of a Tekton run's spec is validated.
apiVersion: v1
kind: List
items:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: { name: pipelineruns.tekton.dev }
    spec:
      group: tekton.dev
      scope: Namespaced
      names: { kind: PipelineRun, plural: pipelineruns }
      versions:
        - name: v1
          served: true
          storage: true
          subresources: { status: {} }
          schema:
            openAPIV3Schema:
              type: object
              properties:
                status: &any { x-kubernetes-preserve-unknown-fields: true }
                spec:
                  type: object
                  properties:
                    managedBy: *any
                    params: *any
                    pipelineRef: *any
                    pipelineSpec: *any
                    status: *any
                    taskRunSpecs: *any
                    taskRunTemplate: *any
                    timeouts: *any
                    workspaces: *any
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: { name: taskruns.tekton.dev }
    spec:
      group: tekton.dev
      scope: Namespaced
      names: { kind: TaskRun, plural: taskruns }
      versions:
        - name: v1
          served: true
          storage: true
          subresources: { status: {} }
          schema:
            openAPIV3Schema:
              type: object
              properties:
                status: *any
                spec:
                  type: object
                  properties:
                    computeResources: *any
                    debug: *any
                    managedBy: *any
                    params: *any
                    podTemplate: *any
                    retries: *any
                    serviceAccountName: *any
                    sidecarSpecs: *any
                    status: *any
                    statusMessage: *any
                    stepSpecs: *any
                    taskRef: *any
                    taskSpec: *any
                    timeout: *any
                    workspaces: *any
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: { name: pipelines.tekton.dev }
    spec:
      group: tekton.dev
      scope: Namespaced
      names: { kind: Pipeline, plural: pipelines }
      versions: &tekton
        - name: v1
          served: true
          storage: true
          schema: { openAPIV3Schema: { type: object, properties: { spec: *any, status: *any } } }
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: { name: tasks.tekton.dev }
    spec:
      group: tekton.dev
      scope: Namespaced
      names: { kind: Task, plural: tasks }
      versions: *tekton
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: { name: stepactions.tekton.dev }
    spec:
      group: tekton.dev
      scope: Namespaced
      names: { kind: StepAction, plural: stepactions }
      versions:
        - name: v1beta1
          served: true
          storage: true
          schema: { openAPIV3Schema: { type: object, properties: { spec: *any, status: *any } } }
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: { name: workflows.argoproj.io }
    spec:
      group: argoproj.io
      scope: Namespaced
      names: { kind: Workflow, plural: workflows }
      versions: &argo
        - name: v1alpha1
          served: true
          storage: true
          schema: { openAPIV3Schema: { type: object, properties: { spec: *any, status: *any } } }
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: { name: workflowtemplates.argoproj.io }
    spec:
      group: argoproj.io
      scope: Namespaced
      names: { kind: WorkflowTemplate, plural: workflowtemplates }
      versions: *argo
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: { name: cronworkflows.argoproj.io }
    spec:
      group: argoproj.io
      scope: Namespaced
      names: { kind: CronWorkflow, plural: cronworkflows }
      versions: *argo
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: { name: clusterworkflowtemplates.argoproj.io }
    spec:
      group: argoproj.io
      scope: Cluster
      names: { kind: ClusterWorkflowTemplate, plural: clusterworkflowtemplates }
      versions: *argo
