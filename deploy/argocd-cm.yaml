# Teaches Argo CD the health of a NodeDrain, a Defrag and a NodeRollout:
#   kubectl -n argocd patch configmap argocd-cm --patch-file deploy/argocd-cm.yaml
data:
  resource.customizations.health.reberth.dev_NodeDrain: &health |
    local status = obj.status or {}
    local ended = {Succeeded = "Healthy", PartiallyDrained = "Degraded", Refused = "Degraded", Failed = "Degraded"}
    -- One that has ended takes no notice of a later change to its spec. A preview does.
    local health = ended[status.phase or ""] or "Progressing"
    if status.phase == "Paused" then
      health = "Suspended"
    end
    if status.phase == "Previewed" and status.observedGeneration == obj.metadata.generation then
      health = "Healthy"
      if status.blockers ~= nil and #status.blockers > 0 then
        health = "Degraded"
      end
    end
    return {status = health, message = status.message or "Waiting for Reberth's controller"}
  resource.customizations.health.reberth.dev_Defrag: *health
  resource.customizations.health.reberth.dev_NodeRollout: *health
