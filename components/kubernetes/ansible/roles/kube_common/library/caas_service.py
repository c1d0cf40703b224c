#!/usr/bin/python
"""Keeps a service enabled and running on the present content of its files.

Unlike a handler, it also finishes what an interrupted run has begun.
"""

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.caas import journal, read, revision, write

APPLIED = "/var/lib/caas/%s.revision"


def main():
    module = AnsibleModule(
        argument_spec=dict(
            name=dict(required=True),
            files=dict(type="list", elements="str", required=True),
            action=dict(choices=["restart", "reload-or-restart"], default="restart"),
        ),
        supports_check_mode=True,
    )
    name = module.params["name"]
    wanted = revision(module.params["files"]).encode()

    def systemctl(*args):
        return module.run_command(["systemctl"] + list(args))[0] == 0

    steps = []
    if not systemctl("is-enabled", name):
        steps.append(["enable", name])
    if read(APPLIED % name) != wanted or not systemctl("is-active", name):
        steps += [["daemon-reload"], [module.params["action"], name]]
    if not module.check_mode:
        for step in steps:
            if not systemctl(*step):
                module.fail_json(msg="systemctl %s failed" % " ".join(step), log=journal(module, name))
        write(APPLIED % name, wanted, 0o600)
    module.exit_json(changed=bool(steps))


if __name__ == "__main__":
    main()
