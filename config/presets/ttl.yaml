# Objects that ask to go, by the annotation gleaner/ttl (7d) or gleaner/expires (2027-01-31).
version: 1
rules:
  # A Namespace goes only by a rule that names the kind. One that holds a claim stays.
  - name: ttl-namespaces
    kinds: [Namespace]
    expired: {annotations: [gleaner]}

  - name: ttl
    expired: {annotations: [gleaner]}
