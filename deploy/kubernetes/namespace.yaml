apiVersion: v1
kind: Namespace
metadata:
  name: sprag
  labels:
    # The level `baseline` refuses the worker's unconfined profiles. No pod here is privileged.
    pod-security.kubernetes.io/enforce: privileged
