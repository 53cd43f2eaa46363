# Preview namespaces go after a week, with everything in them, databases included.
# To hold one: kubectl label namespace pr-123 gleaner/keep=true
version: 1
rules:
  - name: previews
    kinds: [Namespace]
    selector: env=preview
    expired: {after: 7d}
    despite: [volumes]
