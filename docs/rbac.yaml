# Roles for the people who use Headroom. They grant nothing until they are bound: see rights.md.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: headroom-view
rules:
  - { apiGroups: [tekton.dev], resources: [pipelineruns, taskruns], verbs: [get, list, watch] }
  - { apiGroups: [argoproj.io], resources: [workflows], verbs: [get, list, watch] }
  - { apiGroups: [''], resources: [pods], verbs: [get, list, watch] }
  - { apiGroups: [''], resources: [pods/log], verbs: [get] }
  - { apiGroups: [''], resources: [events], verbs: [list] }
  - { apiGroups: [metrics.k8s.io], resources: [pods], verbs: [get] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: headroom-run
rules:
  - { apiGroups: [tekton.dev], resources: [pipelineruns, taskruns], verbs: [create, patch] }
  - { apiGroups: [argoproj.io], resources: [workflows], verbs: [create, patch] }
  - { apiGroups: [tekton.dev], resources: [pipelines, tasks, stepactions], verbs: [get] }
  - { apiGroups: [argoproj.io], resources: [workflowtemplates, cronworkflows], verbs: [get] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: headroom-exec
rules:
  - { apiGroups: [''], resources: [pods/exec], verbs: [get, create] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: headroom-drain
rules:
  - { apiGroups: [''], resources: [nodes], verbs: [get, list, watch, patch] }
  - { apiGroups: [''], resources: [pods], verbs: [get, list, watch] }
  - { apiGroups: [''], resources: [pods/eviction], verbs: [create] }
  - { apiGroups: [''], resources: [persistentvolumeclaims, persistentvolumes], verbs: [list] }
  - { apiGroups: [apps], resources: [daemonsets], verbs: [get] }
  - { apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list] }
  - { apiGroups: [tekton.dev], resources: [pipelineruns, taskruns], verbs: [get, list] }
  - { apiGroups: [argoproj.io], resources: [workflows], verbs: [get, list] }
