#!/usr/bin/python
"""Drains a node before a new minor version, brings it back, removes it, and marks the masters. It runs on a master."""

import json
import time

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.caas import wait_for

KUBECTL = ["kubectl", "--kubeconfig=/etc/kubernetes/kubeconfig/admin.kubeconfig"]
# This tells the playbook's own cordon from an operator's, also in a later run.
DRAINED = "caas.drained"
CONTROL_PLANE = "node-role.kubernetes.io/control-plane"


def kubectl(module, *args):
    """Tries again if the API server met a lost member of etcd, as it may once for each kind of object."""
    deadline = time.monotonic() + module.params["wait"]
    while True:
        status, output, error = module.run_command(KUBECTL + list(args))
        if status == 0:
            return output
        if "rpc error" not in error or time.monotonic() > deadline:
            module.fail_json(msg="kubectl %s failed: %s" % (" ".join(args), error.strip()[-1000:]))
        time.sleep(1)


def get_nodes(module):
    """Returns the nodes by name, or None if the API server does not answer."""
    status, output, _ = module.run_command(KUBECTL + ["--request-timeout=10s", "get", "nodes", "--output=json"])
    return {node["metadata"]["name"]: node for node in json.loads(output)["items"]} if status == 0 else None


def await_nodes(module, obstacle):
    """Returns the nodes once obstacle finds nothing in them."""
    seen = {}

    def look():
        nodes = get_nodes(module)
        if nodes is None:
            return "the API server does not answer"
        seen.update(nodes)
        return obstacle(nodes)

    last = wait_for(module.params["wait"], look)
    if last:
        module.fail_json(msg="%s, after %d seconds: see `journalctl -u kubelet` there" % (last, module.params["wait"]))
    return seen


def minor(version):
    return version.lstrip("v").split(".")[:2]


def ready_condition(node):
    return next((c for c in node["status"].get("conditions", []) if c["type"] == "Ready"), {})


def is_ready(node):
    return ready_condition(node).get("status") == "True"


def drain(module, name):
    node = await_nodes(module, lambda nodes: None).get(name)
    if not node:
        module.exit_json(changed=False, was_ready=False)
    needed = is_ready(node) and minor(node["status"]["nodeInfo"]["kubeletVersion"]) != minor(module.params["version"])
    if needed:
        if not node["spec"].get("unschedulable"):
            kubectl(module, "annotate", "--overwrite", "node", name, DRAINED + "=true")
        kubectl(module, "drain", name, "--timeout=%ds" % module.params["wait"], *module.params["drain_params"])
    module.exit_json(changed=needed, was_ready=is_ready(node))


def resume(module, name):
    def obstacle(nodes):
        if name not in nodes:
            return "%s has not registered" % name
        running = nodes[name]["status"]["nodeInfo"]["kubeletVersion"]
        if module.params["version"] and minor(running) != minor(module.params["version"]):
            return "%s still runs the kubelet %s" % (name, running)
        if module.params["ready"] and not is_ready(nodes[name]):
            return "%s is not Ready: %s" % (name, ready_condition(nodes[name]).get("message"))
        return None

    drained = DRAINED in await_nodes(module, obstacle)[name]["metadata"].get("annotations", {})
    if drained:
        kubectl(module, "uncordon", name)
        kubectl(module, "annotate", "node", name, DRAINED + "-")
    module.exit_json(changed=drained)


def remove(module, names):
    nodes = await_nodes(module, lambda nodes: None)
    known = [name for name in names if name in nodes]
    for name in known:
        if is_ready(nodes[name]):
            # A host that has just been lost still counts as ready, and its pods never end.
            limits = ["--timeout=%ds" % module.params["wait"], "--skip-wait-for-delete-timeout=60"]
            kubectl(module, "drain", name, *(limits + module.params["drain_params"]))
        kubectl(module, "delete", "node", name, "--ignore-not-found")
    module.exit_json(changed=bool(known), removed=known)


def mark(module, names):
    nodes = await_nodes(module, lambda nodes: next(("%s has not registered" % name for name in names if name not in nodes), None))
    labelled = [name for name in names if CONTROL_PLANE in nodes[name]["metadata"]["labels"]]
    tainted = [name for name in names if any(taint["key"] == CONTROL_PLANE for taint in nodes[name]["spec"].get("taints", []))]
    steps = []
    for name in names:
        taint = module.params["taint"]
        # With no setting, a master stays as it is, and a new one is like the others.
        if taint is None:
            taint = name in tainted if name in labelled else bool(tainted)
        if taint != (name in tainted):
            steps.append(["taint", "node", name, CONTROL_PLANE + (":NoSchedule" if taint else "-")])
        if name not in labelled:
            steps.append(["label", "node", name, CONTROL_PLANE + "="])
    for step in steps:
        kubectl(module, *step)
    module.exit_json(changed=bool(steps))


def main():
    module = AnsibleModule(
        argument_spec=dict(
            action=dict(choices=["drain", "resume", "remove", "mark"], required=True),
            names=dict(type="list", elements="str", required=True),
            version=dict(default=""),
            ready=dict(type="bool", default=False),
            taint=dict(type="bool"),
            drain_params=dict(type="list", elements="str", default=[]),
            wait=dict(type="int", required=True),
        )
    )
    names = [name.lower() for name in module.params["names"]]
    if module.params["action"] == "mark":
        mark(module, names)
    elif module.params["action"] == "remove":
        remove(module, names)
    elif module.params["action"] == "drain":
        drain(module, names[0])
    else:
        resume(module, names[0])


if __name__ == "__main__":
    main()
