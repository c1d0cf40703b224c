#!/usr/bin/python
"""Pulls an image into containerd with the registry's login, and returns the name that it has there."""

import os
import pty
import re
import subprocess
import termios

from ansible.module_utils.basic import AnsibleModule

IMAGES = ["ctr", "--namespace", "k8s.io", "images"]


def pull(params, image):
    """Answers ctr's prompt on a terminal, so that the password is in no command line. Returns an error's text."""
    command = IMAGES + ["pull"]
    if params["username"]:
        command += ["--user", params["username"]]
    if params["hosts_dir"]:
        command += ["--hosts-dir", params["hosts_dir"]]
    keyboard, terminal = pty.openpty()
    settings = termios.tcgetattr(terminal)
    settings[3] &= ~termios.ECHO
    termios.tcsetattr(terminal, termios.TCSANOW, settings)
    os.write(keyboard, params["password"].encode() + b"\n")
    try:
        done = subprocess.run(command + [image], stdin=terminal, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, timeout=params["wait"])
    except subprocess.TimeoutExpired:
        return "it took more than %d seconds" % params["wait"]
    return done.returncode and done.stderr.decode(errors="replace").strip()[-500:]


def main():
    module = AnsibleModule(
        argument_spec=dict(
            image=dict(required=True),
            hosts_dir=dict(default=""),
            pin=dict(type="bool", default=False),
            username=dict(default=""),
            password=dict(default="", no_log=True),
            wait=dict(type="int", required=True),
        ),
        supports_check_mode=True,
    )
    # containerd lists no name that has both a tag and a digest.
    image = re.sub(r":[^:/@]+@", "@", module.params["image"])
    present = image in module.run_command(IMAGES + ["list", "--quiet"])[1].split()
    if not present and not module.check_mode:
        error = pull(module.params, image)
        if error:
            module.fail_json(msg="%s cannot be pulled: %s; check caas_registry and the login" % (image, error))
        # The kubelet's garbage collection spares a pinned image.
        if module.params["pin"]:
            module.run_command(IMAGES + ["label", image, "io.cri-containerd.pinned=pinned"], check_rc=True)
    module.exit_json(changed=not present, image=image)


if __name__ == "__main__":
    main()
