# Made by scripts/manifests from the output of gleaner rbac.
default:
  - {"apiGroups":[""],"resources":["configmaps","endpoints","limitranges","namespaces","nodes","persistentvolumeclaims","persistentvolumes","pods","podtemplates","replicationcontrollers","resourcequotas","serviceaccounts","services"],"verbs":["get","list"]}
  - {"apiGroups":["addons.cluster.x-k8s.io"],"resources":["clusterresourcesets"],"verbs":["get","list"]}
  - {"apiGroups":["apiextensions.k8s.io"],"resources":["customresourcedefinitions"],"verbs":["get","list"]}
  - {"apiGroups":["apps"],"resources":["controllerrevisions","daemonsets","deployments","replicasets","statefulsets"],"verbs":["get","list"]}
  - {"apiGroups":["argoproj.io"],"resources":["analysisruns","applications","cronworkflows","experiments","rollouts","workflows"],"verbs":["get","list"]}
  - {"apiGroups":["autoscaling"],"resources":["horizontalpodautoscalers"],"verbs":["get","list"]}
  - {"apiGroups":["batch"],"resources":["cronjobs","jobs"],"verbs":["get","list"]}
  - {"apiGroups":["cluster.x-k8s.io"],"resources":["clusters"],"verbs":["get","list"]}
  - {"apiGroups":["discovery.k8s.io"],"resources":["endpointslices"],"verbs":["get","list"]}
  - {"apiGroups":["gateway.networking.k8s.io"],"resources":["gateways"],"verbs":["get","list"]}
  - {"apiGroups":["helm.toolkit.fluxcd.io"],"resources":["helmreleases"],"verbs":["get","list"]}
  - {"apiGroups":["kustomize.toolkit.fluxcd.io"],"resources":["kustomizations"],"verbs":["get","list"]}
  - {"apiGroups":["networking.k8s.io"],"resources":["ingresses","networkpolicies"],"verbs":["get","list"]}
  - {"apiGroups":["policy"],"resources":["poddisruptionbudgets"],"verbs":["get","list"]}
  - {"apiGroups":["smith.atlassian.com"],"resources":["bundles"],"verbs":["get","list"]}
  - {"apiGroups":["tekton.dev"],"resources":["pipelineruns","taskruns"],"verbs":["get","list"]}
  - {"apiGroups":[""],"resources":["configmaps","endpoints","limitranges","pods","podtemplates","replicationcontrollers","resourcequotas","serviceaccounts","services"],"verbs":["delete"]}
  - {"apiGroups":["apps"],"resources":["controllerrevisions","daemonsets","deployments","replicasets","statefulsets"],"verbs":["delete"]}
  - {"apiGroups":["argoproj.io"],"resources":["analysisruns","applications","cronworkflows","experiments","rollouts","workflows"],"verbs":["delete"]}
  - {"apiGroups":["autoscaling"],"resources":["horizontalpodautoscalers"],"verbs":["delete"]}
  - {"apiGroups":["batch"],"resources":["cronjobs","jobs"],"verbs":["delete"]}
  - {"apiGroups":["discovery.k8s.io"],"resources":["endpointslices"],"verbs":["delete"]}
  - {"apiGroups":["gateway.networking.k8s.io"],"resources":["gateways"],"verbs":["delete"]}
  - {"apiGroups":["helm.toolkit.fluxcd.io"],"resources":["helmreleases"],"verbs":["delete"]}
  - {"apiGroups":["kustomize.toolkit.fluxcd.io"],"resources":["kustomizations"],"verbs":["delete"]}
  - {"apiGroups":["networking.k8s.io"],"resources":["ingresses","networkpolicies"],"verbs":["delete"]}
  - {"apiGroups":["policy"],"resources":["poddisruptionbudgets"],"verbs":["delete"]}
  - {"apiGroups":["smith.atlassian.com"],"resources":["bundles"],"verbs":["delete"]}
  - {"apiGroups":["tekton.dev"],"resources":["pipelineruns","taskruns"],"verbs":["delete"]}
  - {"apiGroups":[""],"resources":["events"],"verbs":["create"]}
capi-templates:
  - {"apiGroups":["*"],"resources":["*"],"verbs":["get","list"]}
  - {"apiGroups":["bootstrap.cluster.x-k8s.io"],"resources":["kubeadmconfigtemplates"],"verbs":["delete"]}
  - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"resources":["awsmachinetemplates","azuremachinetemplates","dockermachinetemplates","gcpmachinetemplates","openstackmachinetemplates","vspheremachinetemplates"],"verbs":["delete"]}
  - {"apiGroups":[""],"resources":["events"],"verbs":["create"]}
hashed-config:
  - {"apiGroups":["*"],"resources":["*"],"verbs":["get","list"]}
  - {"apiGroups":[""],"resources":["configmaps","secrets"],"verbs":["delete"]}
  - {"apiGroups":[""],"resources":["events"],"verbs":["create"]}
helm-history:
  - {"apiGroups":[""],"resources":["namespaces","persistentvolumes","pods","podtemplates","replicationcontrollers","secrets","serviceaccounts"],"verbs":["get","list"]}
  - {"apiGroups":["addons.cluster.x-k8s.io"],"resources":["*"],"verbs":["get","list"]}
  - {"apiGroups":["apps"],"resources":["daemonsets","deployments","replicasets","statefulsets"],"verbs":["get","list"]}
  - {"apiGroups":["argoproj.io"],"resources":["analysisruns","applications","cronworkflows","experiments","rollouts","workflows"],"verbs":["get","list"]}
  - {"apiGroups":["batch"],"resources":["cronjobs","jobs"],"verbs":["get","list"]}
  - {"apiGroups":["bootstrap.cluster.x-k8s.io"],"resources":["*"],"verbs":["get","list"]}
  - {"apiGroups":["cluster.x-k8s.io"],"resources":["*"],"verbs":["get","list"]}
  - {"apiGroups":["controlplane.cluster.x-k8s.io"],"resources":["*"],"verbs":["get","list"]}
  - {"apiGroups":["gateway.networking.k8s.io"],"resources":["gateways"],"verbs":["get","list"]}
  - {"apiGroups":["helm.toolkit.fluxcd.io"],"resources":["helmreleases"],"verbs":["get","list"]}
  - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"resources":["*"],"verbs":["get","list"]}
  - {"apiGroups":["ipam.cluster.x-k8s.io"],"resources":["*"],"verbs":["get","list"]}
  - {"apiGroups":["kustomize.toolkit.fluxcd.io"],"resources":["kustomizations"],"verbs":["get","list"]}
  - {"apiGroups":["networking.k8s.io"],"resources":["ingresses"],"verbs":["get","list"]}
  - {"apiGroups":["runtime.cluster.x-k8s.io"],"resources":["*"],"verbs":["get","list"]}
  - {"apiGroups":["tekton.dev"],"resources":["pipelineruns","taskruns"],"verbs":["get","list"]}
  - {"apiGroups":[""],"resources":["secrets"],"verbs":["delete"]}
  - {"apiGroups":[""],"resources":["events"],"verbs":["create"]}
jobs:
  - {"apiGroups":[""],"resources":["namespaces","pods"],"verbs":["get","list"]}
  - {"apiGroups":["argoproj.io"],"resources":["analysisruns","applications","experiments","rollouts"],"verbs":["get","list"]}
  - {"apiGroups":["batch"],"resources":["cronjobs","jobs"],"verbs":["get","list"]}
  - {"apiGroups":["cluster.x-k8s.io"],"resources":["clusters"],"verbs":["get","list"]}
  - {"apiGroups":["helm.toolkit.fluxcd.io"],"resources":["helmreleases"],"verbs":["get","list"]}
  - {"apiGroups":["kustomize.toolkit.fluxcd.io"],"resources":["kustomizations"],"verbs":["get","list"]}
  - {"apiGroups":[""],"resources":["pods"],"verbs":["delete"]}
  - {"apiGroups":["batch"],"resources":["jobs"],"verbs":["delete"]}
  - {"apiGroups":[""],"resources":["events"],"verbs":["create"]}
kube-janitor:
  - {"apiGroups":["*"],"resources":["*"],"verbs":["get","list"]}
  - {"apiGroups":["*"],"resources":["*"],"verbs":["delete"]}
  - {"apiGroups":[""],"resources":["events"],"verbs":["create"]}
pods:
  - {"apiGroups":[""],"resources":["namespaces","pods","replicationcontrollers"],"verbs":["get","list"]}
  - {"apiGroups":["apps"],"resources":["daemonsets","deployments","replicasets","statefulsets"],"verbs":["get","list"]}
  - {"apiGroups":["argoproj.io"],"resources":["analysisruns","applications","cronworkflows","experiments","rollouts","workflows"],"verbs":["get","list"]}
  - {"apiGroups":["batch"],"resources":["cronjobs","jobs"],"verbs":["get","list"]}
  - {"apiGroups":["cluster.x-k8s.io"],"resources":["clusters"],"verbs":["get","list"]}
  - {"apiGroups":["helm.toolkit.fluxcd.io"],"resources":["helmreleases"],"verbs":["get","list"]}
  - {"apiGroups":["kustomize.toolkit.fluxcd.io"],"resources":["kustomizations"],"verbs":["get","list"]}
  - {"apiGroups":["tekton.dev"],"resources":["pipelineruns","taskruns"],"verbs":["get","list"]}
  - {"apiGroups":[""],"resources":["pods"],"verbs":["delete"]}
  - {"apiGroups":[""],"resources":["events"],"verbs":["create"]}
tekton:
  - {"apiGroups":[""],"resources":["namespaces","persistentvolumeclaims","pods"],"verbs":["get","list"]}
  - {"apiGroups":["argoproj.io"],"resources":["applications"],"verbs":["get","list"]}
  - {"apiGroups":["cluster.x-k8s.io"],"resources":["clusters"],"verbs":["get","list"]}
  - {"apiGroups":["helm.toolkit.fluxcd.io"],"resources":["helmreleases"],"verbs":["get","list"]}
  - {"apiGroups":["kustomize.toolkit.fluxcd.io"],"resources":["kustomizations"],"verbs":["get","list"]}
  - {"apiGroups":["tekton.dev"],"resources":["pipelineruns","taskruns"],"verbs":["get","list"]}
  - {"apiGroups":[""],"resources":["pods"],"verbs":["delete"]}
  - {"apiGroups":["tekton.dev"],"resources":["pipelineruns","taskruns"],"verbs":["delete"]}
  - {"apiGroups":[""],"resources":["events"],"verbs":["create"]}
ttl:
  - {"apiGroups":["*"],"resources":["*"],"verbs":["get","list"]}
  - {"apiGroups":["*"],"resources":["*"],"verbs":["delete"]}
  - {"apiGroups":[""],"resources":["events"],"verbs":["create"]}
workflows:
  - {"apiGroups":[""],"resources":["namespaces","persistentvolumeclaims","pods"],"verbs":["get","list"]}
  - {"apiGroups":["argoproj.io"],"resources":["applications","cronworkflows","workflows"],"verbs":["get","list"]}
  - {"apiGroups":["cluster.x-k8s.io"],"resources":["clusters"],"verbs":["get","list"]}
  - {"apiGroups":["helm.toolkit.fluxcd.io"],"resources":["helmreleases"],"verbs":["get","list"]}
  - {"apiGroups":["kustomize.toolkit.fluxcd.io"],"resources":["kustomizations"],"verbs":["get","list"]}
  - {"apiGroups":[""],"resources":["pods"],"verbs":["delete"]}
  - {"apiGroups":["argoproj.io"],"resources":["workflows"],"verbs":["delete"]}
  - {"apiGroups":[""],"resources":["events"],"verbs":["create"]}
all:
  - {"apiGroups":["*"],"resources":["*"],"verbs":["get","list"]}
  - {"apiGroups":["*"],"resources":["*"],"verbs":["delete"]}
  - {"apiGroups":[""],"resources":["events"],"verbs":["create"]}
