# Cluster API clusters that ask to go, by the annotation gleaner/ttl or gleaner/expires.
# A teardown takes minutes: run with --wait 20m, or let the next run finish it.
version: 1
maxDeletions: 500
rules:
  - name: dev-clusters
    kinds: [Cluster.cluster.x-k8s.io]
    selector: env=dev
    expired: {annotations: [gleaner]}
