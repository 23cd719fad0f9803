# Scales the workers of pipeline `shop`, in namespace `default`, with KEDA.
# The pipeline needs `worker: {autoscaling: {mode: Unmanaged}}`.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: shop-worker}
spec:
  scaleTargetRef: {name: shop-worker}
  minReplicaCount: 1 # Never 0: workers report the depth, and run the periodic jobs.
  maxReplicaCount: 10
  pollingInterval: 5
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown:
          stabilizationWindowSeconds: 120
          policies: [{type: Percent, value: 50, periodSeconds: 60}]
  triggers:
    - type: metrics-api
      metadata:
        url: http://shop-worker.default.svc:9090/queue-depth
        valueLocation: depth
        targetValue: "500" # The pipeline's backlogPerReplica.
