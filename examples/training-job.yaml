# Give the training jobs on a node twelve hours to end. Then restart each once, whole, with room kept for all of its pods.
apiVersion: reberth.dev/v1alpha1
kind: NodeDrain
metadata: {name: driver-upgrade}
spec:
  nodeNames: [gpu-1]
  gangs: Wait
  waitTimeout: 12h
  onWaitTimeout: Move
  reason: driver 580
