// What all screens share: which cluster this is, what the user may do, and whose Jobs they look at.

import { get } from "./api.js";

export const session = {};

export async function openSession() {
  const found = await get("/session");
  Object.assign(session, found, {
    home: found.jobsNamespace ?? found.namespace ?? "default",
    namespace: found.jobsNamespace ?? (found.seesAllJobs ? "" : found.namespace),
  });
}

/** Returns the files, or the cluster's name in the kubeconfig and its address. */
export function clusterName() {
  return (session.files ?? [session.name, session.server]).filter(Boolean).join(" · ");
}
