#!/usr/bin/python
"""Waits until some URLs answer 200."""

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.caas import wait_for, why_unhealthy


def main():
    module = AnsibleModule(
        argument_spec=dict(urls=dict(type="list", elements="str", required=True), wait=dict(type="int", default=0)),
        supports_check_mode=True,
    )
    obstacles = wait_for(module.params["wait"], lambda: list(filter(None, map(why_unhealthy, module.params["urls"]))))
    module.exit_json(changed=False, ready=not obstacles, msg="; ".join(obstacles))


if __name__ == "__main__":
    main()
