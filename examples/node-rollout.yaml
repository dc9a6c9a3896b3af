# Upgrades a pool at night, up to eight nodes at a time. Your own tool services each node that is labelled
# reberth.dev/maintenance=ready, and answers with done or failed.
apiVersion: reberth.dev/v1alpha1
kind: NodeRollout
metadata: {name: driver-580}
spec:
  nodeSelector: {matchLabels: {pool: a100}}
  maxUnavailable: 8
  whenNoRoom: Pause
  window: {start: "22:00", end: "06:00", timeZone: Europe/Berlin}
  drain:
    gangs: Restart
    reason: driver 580
