apiVersion: v2
name: gleaner
description: A safe, fast garbage collector for Kubernetes
type: application
version: 0.1.0
appVersion: 0.1.0
# CronJob's timeZone is stable from 1.27.
kubeVersion: ">=1.27.0-0"
keywords: [garbage-collection, cleanup, argo, gitops]
