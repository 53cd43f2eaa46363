# Old Helm release records. The deployed, pending and newest ones always stay.
# Needs the right to list Secrets. To stop them piling up, upgrade with --history-max.
version: 1
rules:
  - name: helm-history
    kinds: [Secret]
    selector: owner=helm
    # Ten is the helm command's own default. You cannot roll back to a deleted revision.
    history: {keepSuccessful: 10, keepFailed: 3, minAge: 1d}
