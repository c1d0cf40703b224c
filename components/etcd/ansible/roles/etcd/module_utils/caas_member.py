"""The member of etcd on this host."""

import os
import time

from ansible.module_utils.caas import processes


def runs(data_dir):
    flag = ("--data-dir=" + data_dir).encode()
    return any(flag in arguments for _, arguments in processes("cmdline"))


def set_data_aside(data_dir):
    """Keeps what the member had, under another name."""
    data = os.path.join(data_dir, "member")
    if os.path.exists(data):
        os.rename(data, data + time.strftime(".lost-%Y%m%dT%H%M%SZ", time.gmtime()))
