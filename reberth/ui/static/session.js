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

export const clusterName = () => session.files?.join(", ") ?? session.server;
