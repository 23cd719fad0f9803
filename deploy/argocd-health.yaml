# Teaches Argo CD the health of both kinds:
#   kubectl -n argocd patch configmap argocd-cm --patch-file deploy/argocd-health.yaml
data:
  resource.customizations.health.hookline.dev_WebhookPipeline: &health |
    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for the operator"}
    end
    local holds = {}
    for _, condition in ipairs(status.conditions or {}) do
      if condition.status == "True" then holds[condition.type] = condition.message end
    end
    if holds.Stalled or holds.Degraded then
      return {status = "Degraded", message = holds.Stalled or holds.Degraded}
    elseif obj.spec.suspend and not holds.Complete then
      return {status = "Suspended", message = "spec.suspend is set"}
    elseif holds.Ready then
      return {status = "Healthy", message = holds.Ready}
    end
    return {status = "Progressing", message = holds.Reconciling}
  resource.customizations.health.hookline.dev_DeadLetterReplay: *health
