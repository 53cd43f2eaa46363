# Old output of Kustomize's generators, such as settings-7t5g9kf2bm. Any mention of the name keeps
# it, so a workload can still roll back. Needs the right to list Secrets.
version: 1
rules:
  - name: hashed-config
    kinds: [ConfigMap, Secret]
    # The suffix is ten characters of Kustomize's own alphabet.
    where: object.metadata.name.matches('-[245-9bcdfghkmt]{10}$')
    unused: {minAge: 7d}
    grace: 24h
