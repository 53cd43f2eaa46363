# Schemaless stand-ins, with the real kinds' versions and status subresources.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: analysisruns.argoproj.io
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: AnalysisRun, plural: analysisruns, shortNames: [ar]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns: [{name: Status, type: string, jsonPath: .status.phase}]
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: analysistemplates.argoproj.io
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: AnalysisTemplate, plural: analysistemplates, shortNames: [at]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: experiments.argoproj.io
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: Experiment, plural: experiments, shortNames: [exp]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns: [{name: Status, type: string, jsonPath: .status.phase}]
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rollouts.argoproj.io
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: Rollout, plural: rollouts, shortNames: [ro]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
