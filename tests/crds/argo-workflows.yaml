# Schemaless stand-ins, with the real kinds' versions and status subresources.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workflows.argoproj.io
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: Workflow, plural: workflows, shortNames: [wf]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns: [{name: Status, type: string, jsonPath: .status.phase}]
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
