#!/usr/bin/python
"""Hands a staged manifest to the kubelet, and waits until that very pod is healthy.

The pod's variable CAAS_REVISION gets a digest of the manifest and of the files
that the pod reads. So a renewed certificate restarts it, and the new process can
be told from the old one.
"""

import glob
import os
import time

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.caas import journal, processes, read, revision, wait_for, why_unhealthy, write

STAGED = "/etc/kubernetes/staged/%s.yaml"
LIVE = "/etc/kubernetes/manifests/%s.yaml"
PLACEHOLDER = b"{name: CAAS_REVISION, value: unset}"
# A kubelet that has lost all API servers may not start a changed pod until it is restarted.
PATIENCE = 90


def last_log(name):
    logs = glob.glob("/var/log/pods/kube-system_%s-*/%s/*.log" % (name, name))
    if not logs:
        return []
    text = read(max(logs, key=os.path.getmtime)) or b""
    return [line[:400] for line in text.decode(errors="replace").splitlines()[-15:]]


class Pod:
    def __init__(self, name, files, health, flags):
        self.name = name
        self.health = health
        manifest = read(STAGED % name)
        lines = manifest.splitlines(keepends=True)
        for flag, value in flags.items():
            lines = [replace_flag(line, flag, value) for line in lines]
        manifest = b"".join(lines)
        self.revision = name + "-" + revision(sorted(path for pattern in files for path in glob.glob(pattern)), manifest)
        self.marked = PLACEHOLDER in manifest
        self.manifest = manifest.replace(PLACEHOLDER, PLACEHOLDER.replace(b"unset", self.revision.encode()))

    def is_pending(self):
        return read(LIVE % self.name) != self.manifest

    def runs(self):
        mark = ("CAAS_REVISION=" + self.revision).encode()
        return not self.marked or any(mark in variables for _, variables in processes("environ"))

    def has_started(self, since):
        logs = glob.glob("/var/log/pods/kube-system_%s-*/%s" % (self.name, self.name))
        return self.runs() or any(os.path.getmtime(folder) > since for folder in logs)

    def obstacle(self):
        if not self.runs():
            return "%s is not running" % self.name
        return self.health and why_unhealthy(self.health)


def replace_flag(line, flag, value):
    before, found, _ = line.partition(('"%s=' % flag).encode())
    return before + found + value.encode() + b'"\n' if found else line


def await_pod(module, pod, since):
    limit = module.params["wait"]
    if limit > PATIENCE and wait_for(PATIENCE, lambda: not pod.has_started(since)):
        module.run_command(["systemctl", "restart", "kubelet"])
    obstacle = wait_for(limit, pod.obstacle)
    if obstacle:
        module.fail_json(msg="%s, after %d seconds" % (obstacle, limit), log=last_log(pod.name), kubelet=journal(module, "kubelet"))


def main():
    pod_options = dict(
        name=dict(required=True),
        files=dict(type="list", elements="str", default=[]),
        health=dict(default=""),
        flags=dict(type="dict", default={}),
    )
    module = AnsibleModule(
        argument_spec=dict(
            pods=dict(type="list", elements="dict", options=pod_options, required=True),
            wait=dict(type="int", default=0),
        ),
        supports_check_mode=True,
    )
    if any(read(STAGED % options["name"]) is None for options in module.params["pods"]):
        if not module.check_mode:
            module.fail_json(msg="a manifest is missing in " + os.path.dirname(STAGED))
        module.exit_json(changed=True, pending=[])
    pods = [Pod(**options) for options in module.params["pods"]]
    pending = [pod.name for pod in pods if pod.is_pending()]
    if not module.check_mode:
        since = time.time()
        for pod in pods:
            write(LIVE % pod.name, pod.manifest, 0o600)
        for pod in pods if module.params["wait"] else []:
            await_pod(module, pod, since)
    module.exit_json(changed=bool(pending), pending=pending)


if __name__ == "__main__":
    main()
