# Objects marked for kube-janitor, by the annotation janitor/ttl or janitor/expires.
version: 1
rules:
  # A Namespace goes only by a rule that names the kind. One that holds a claim stays.
  - name: kube-janitor-namespaces
    kinds: [Namespace]
    expired: {annotations: [kube-janitor]}

  - name: kube-janitor
    expired: {annotations: [kube-janitor]}
