# Cluster API templates left by a rotation. One stays while any MachineSet still names it.
version: 1
rules:
  - name: capi-templates
    kinds:
      - KubeadmConfigTemplate.bootstrap.cluster.x-k8s.io
      - AWSMachineTemplate.infrastructure.cluster.x-k8s.io
      - AzureMachineTemplate.infrastructure.cluster.x-k8s.io
      - DockerMachineTemplate.infrastructure.cluster.x-k8s.io
      - GCPMachineTemplate.infrastructure.cluster.x-k8s.io
      - OpenStackMachineTemplate.infrastructure.cluster.x-k8s.io
      - VSphereMachineTemplate.infrastructure.cluster.x-k8s.io
    # A Cluster becomes a template's owner on first use, so one made for later is not selected.
    where: object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'Cluster')
    unused: {minAge: 7d}
    grace: 24h
