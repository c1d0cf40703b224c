#!/usr/bin/python
"""Takes a master out of this host's HAProxy, or puts it back and waits until it gets requests.

With no server, it lists the masters that are out.
"""

import csv
import socket

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.caas import wait_for

SOCKET = "/var/lib/haproxy/admin.sock"
BACKEND = "kube-apiserver"


def ask(command):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(10)
        connection.connect(SOCKET)
        connection.sendall(command.encode() + b"\n")
        return connection.makefile().read()


def statuses():
    rows = csv.DictReader(ask("show stat").lstrip("# ").splitlines())
    return {row["svname"]: row["status"] for row in rows if row["pxname"] == BACKEND and row["svname"] not in ("FRONTEND", "BACKEND")}


def main():
    module = AnsibleModule(
        argument_spec=dict(
            server=dict(),
            state=dict(choices=["drain", "ready"]),
            wait=dict(type="int"),
        ),
        required_together=[("server", "state", "wait")],
    )
    server, state = module.params["server"], module.params["state"]
    try:
        before = statuses()
    except OSError as error:
        module.fail_json(msg="HAProxy does not answer at %s: %s; keep `stats socket` in haproxy.cfg.j2" % (SOCKET, error))
    if not server:
        module.exit_json(changed=False, drained=[name for name, status in before.items() if status.startswith("DRAIN")])
    if server not in before or state == "drain" and len(before) == 1:
        module.exit_json(changed=False)
    ask("set server %s/%s state %s" % (BACKEND, server, state))
    if state == "ready" and wait_for(module.params["wait"], lambda: not statuses()[server].startswith("UP")):
        module.fail_json(msg="this host's HAProxy finds %s %s: check the firewall between the masters" % (server, statuses()[server]))
    module.exit_json(changed=(state == "drain") != before[server].startswith("DRAIN"))


if __name__ == "__main__":
    main()
