apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - cronjob.yaml
images:
  # No image is published. Set newName to where you pushed yours.
  - name: gleaner
    newName: gleaner
