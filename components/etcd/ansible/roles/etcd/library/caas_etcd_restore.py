#!/usr/bin/python
"""Makes a member's data from a snapshot, beside the present data, and then puts it in place.

The program that does so comes from etcd's image, so that hosts need no etcdutl.
"""

import os
import shutil
import uuid

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.caas_member import runs, set_data_aside

SNAPSHOT = "restore.db"
RESTORED = "restored"
# etcd 3.4 has no etcdutl, and etcdctl 3.6 cannot restore.
PROGRAMS = ["/usr/local/bin/etcdutl", "/usr/local/bin/etcdctl"]


def restore(module, program, *flags):
    mount = "type=bind,src=%s,dst=/data,options=rbind:rw" % module.params["data_dir"]
    container = ["ctr", "--namespace", "k8s.io", "run", "--rm", "--mount", mount, module.params["image"], "caas-restore-" + uuid.uuid4().hex]
    status, output, error = module.run_command(container + [program, "snapshot", "restore"] + list(flags))
    return status == 0, (output + error).strip()


def find_program(module):
    """Returns the program, and its help."""
    for program in PROGRAMS:
        works, text = restore(module, program, "--help")
        if works:
            return program, text
    module.fail_json(msg="%s has neither of %s that runs: %s" % (module.params["image"], PROGRAMS, text[-500:]))


def unpack(module):
    params = module.params
    shutil.rmtree(os.path.join(params["data_dir"], RESTORED), ignore_errors=True)
    peer_urls = {name: "https://%s:%d" % (params["hosts"][name], params["peer_port"]) for name in params["members"]}
    flags = [
        "--data-dir=/data/" + RESTORED,
        "--name=" + params["name"],
        "--initial-advertise-peer-urls=" + peer_urls[params["name"]],
        "--initial-cluster=" + ",".join("%s=%s" % pair for pair in peer_urls.items()),
        # With a new token, no earlier member can pass for one of these.
        "--initial-cluster-token=restored-%d" % params["milliseconds"],
    ]
    program, help_text = find_program(module)
    if "--bump-revision" in help_text:
        # Revisions must not go back, or whatever watches the API keeps what it saw. The time also outgrows an earlier restore's bump.
        flags += ["--bump-revision=%d" % params["milliseconds"], "--mark-compacted"]
    else:
        module.warn("this etcd cannot raise its revision in a restore: afterwards, restart kube-proxy and every pod that watches the API")
    worked, text = restore(module, program, "/data/" + SNAPSHOT, *flags)
    os.remove(os.path.join(params["data_dir"], SNAPSHOT))
    if not worked:
        module.fail_json(msg="the snapshot cannot be restored, so nothing was changed: try another as caas_snapshot. etcd says: " + text[-500:])


def swap(module):
    data_dir = module.params["data_dir"]
    if runs(data_dir):
        module.fail_json(msg="etcd still runs on %s: end it, and run the playbook again" % data_dir)
    set_data_aside(data_dir)
    os.rename(os.path.join(data_dir, RESTORED, "member"), os.path.join(data_dir, "member"))
    os.rmdir(os.path.join(data_dir, RESTORED))


def main():
    module = AnsibleModule(
        argument_spec=dict(
            action=dict(choices=["unpack", "swap"], required=True),
            data_dir=dict(required=True),
            image=dict(),
            name=dict(),
            members=dict(type="list", elements="str"),
            hosts=dict(type="dict"),
            peer_port=dict(type="int"),
            milliseconds=dict(type="int"),
        ),
        required_if=[("action", "unpack", ["image", "name", "members", "hosts", "peer_port", "milliseconds"])],
    )
    if module.params["action"] == "unpack":
        unpack(module)
    else:
        swap(module)
    module.exit_json(changed=True)


if __name__ == "__main__":
    main()
