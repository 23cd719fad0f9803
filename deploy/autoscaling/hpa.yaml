# Scales the workers of pipeline `shop` with an HPA.
# The pipeline needs `worker: {autoscaling: {mode: Unmanaged}}`, and the cluster an adapter for
# external metrics. Every pod reports the same depth, so have the adapter serve
#   sum by (namespace, pipeline) (max by (namespace, pipeline, target) (hookline_queue_depth))
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: shop-worker}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop-worker}
  minReplicas: 1
  maxReplicas: 10
  behavior:
    scaleDown:
      stabilizationWindowSeconds: 120
      policies: [{type: Percent, value: 50, periodSeconds: 60}]
  metrics:
    - type: External
      external:
        metric:
          name: hookline_queue_depth
          selector: {matchLabels: {pipeline: shop}}
        target: {type: AverageValue, averageValue: "500"} # The pipeline's backlogPerReplica.
