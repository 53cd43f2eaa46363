# Old output of Kustomize's generators, such as settings-7t5g9kf2bm. Any mention of the name keeps
# it, so a workload can still roll back. Needs the right to list Secrets.
version: 1
rules:
  - name: hashed-config
    kinds: [ConfigMap, Secret]
    # The suffix is ten characters of Kustomize's own alphabet. What has an owner is left to it.
    where: >-
      object.metadata.name.matches('-[245-9bcdfghkmt]{10}$')
      && !has(object.metadata.ownerReferences)
    unused: {minAge: 7d}
    grace: 24h
