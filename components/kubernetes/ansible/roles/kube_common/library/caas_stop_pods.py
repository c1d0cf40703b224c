#!/usr/bin/python
"""Stops the kubelet, and kills the processes of some static pods.

A kubelet that has not heard from an API server stops no pod itself.
"""

import contextlib
import os
import re
import signal

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.caas import processes, wait_for


def main():
    module = AnsibleModule(argument_spec=dict(names=dict(type="list", elements="str", required=True), wait=dict(type="int", required=True)))
    names = "|".join(map(re.escape, module.params["names"]))
    mark = re.compile(("CAAS_REVISION=(%s)-[0-9a-f]{32}" % names).encode())

    def kill():
        found = [pid for pid, variables in processes("environ") if any(map(mark.match, variables))]
        for pid in found:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return found

    module.run_command(["systemctl", "stop", "kubelet"], check_rc=True)
    left = wait_for(module.params["wait"], kill)
    if left:
        module.fail_json(msg="the processes %s do not end: reboot the host, and run the playbook again" % left)
    module.exit_json(changed=True)


if __name__ == "__main__":
    main()
