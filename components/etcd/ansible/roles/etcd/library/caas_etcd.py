#!/usr/bin/python
"""Works on the etcd cluster through its JSON gateway, so that hosts need no etcdctl."""

import base64
import glob
import hashlib
import json
import os
import socket
import ssl
import time
import urllib.error

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.caas import direct_opener, read, wait_for
from ansible.module_utils.caas_member import runs, set_data_aside

MANIFEST = "/etc/kubernetes/manifests/etcd.yaml"

# A member that was restarted with no data makes new files, and exits with the first
# of these. One that was removed from the cluster exits with the second.
DISOWNED = (b"raft log corrupted, truncated, or lost", b"permanently removed from the cluster")


def is_disowned(since):
    """Reports whether the member has said that its data is of no use to the cluster."""
    for path in glob.glob("/var/log/pods/kube-system_etcd-*/etcd/*.log"):
        text = read(path)
        if text and any(message in text for message in DISOWNED) and os.path.getmtime(path) >= since:
            return True
    return False


class Cluster:
    def __init__(self, module):
        self.module = module
        self.params = dict(module.params, **module.params["cluster"])
        self.name = self.params["name"]
        self.urls = {name: "https://%s:%d" % (host, self.params["client_port"]) for name, host in self.params["hosts"].items()}
        context = ssl.create_default_context(cafile=self.params["ca"])
        context.load_cert_chain(self.params["certificate"], self.params["key"])
        self.opener = direct_opener(context)

    def post(self, url, path, **body):
        return json.load(self.opener.open(url + "/v3/" + path, json.dumps(body).encode(), timeout=10))

    def call(self, member, path, **body):
        return self.post(self.urls[member], path, **body)

    def cluster_id(self, url):
        """Returns nothing unless the member is healthy. A read that needs a quorum also proves that it has caught up."""
        try:
            return self.post(url, "kv/range", key=base64.b64encode(b"health").decode())["header"]["cluster_id"]
        except (OSError, ValueError):
            return None

    def is_healthy(self, member):
        return bool(self.cluster_id(self.urls[member]))

    def listens(self, member):
        try:
            socket.create_connection((self.params["hosts"][member].strip("[]"), self.params["client_port"]), timeout=3).close()
            return True
        except OSError:
            return False

    def members(self, asked):
        return self.call(asked, "cluster/member/list")["members"]

    def is_own(self, member):
        return member.get("name") == self.name or self.params["peer_url"] in member["peerURLs"]

    def insist(self, what, attempt):
        """Repeats a change, which etcd refuses for some seconds after a member has come or gone."""

        def obstacle():
            try:
                attempt()
                return None
            except urllib.error.HTTPError as error:
                return error.read().decode(errors="replace")
            except OSError as error:
                return str(error)

        last = wait_for(self.params["wait"], obstacle)
        if last:
            self.module.fail_json(msg="etcd refuses to %s: %s" % (what, last))

    def probe(self):
        listening = [member for member in self.urls if self.listens(member)]
        clusters = {}
        for member in listening:
            clusters.setdefault(self.cluster_id(self.urls[member]), []).append(member)
        clusters.pop(None, None)
        if len(clusters) > 1:
            self.module.fail_json(
                msg="etcd is two clusters, %s. On the masters that a restore left out, stop the kubelet and etcd, and move %s/member away"
                % (" and ".join("+".join(names) for names in clusters.values()), self.params["data_dir"])
            )
        healthy = next(iter(clusters.values()), [])
        members = self.members(healthy[0]) if healthy else []
        data = os.path.join(self.params["data_dir"], "member")
        has_data = bool(glob.glob(glob.escape(data) + "/wal/*.wal"))
        if has_data and healthy and self.name not in healthy:
            has_data = any(self.is_own(member) and member.get("name") for member in members) and not is_disowned(os.path.getmtime(data))
        strangers = [member for member in members if member.get("name") and member["name"] not in self.urls]
        departed = [member["name"] for member in strangers if not any(map(self.cluster_id, member.get("clientURLs", [])))]
        return dict(changed=False, healthy=healthy, listening=listening, has_data=has_data, departed=departed)

    def wait(self):
        wanted = self.params["members"]
        missing = wait_for(self.params["wait"], lambda: [member for member in wanted if not self.is_healthy(member)])
        if missing:
            self.module.fail_json(msg="etcd is not healthy on %s: see /var/log/pods/kube-system_etcd-* there" % ", ".join(missing))
        return dict(changed=False)

    def snapshot(self):
        folder = self.params["snapshot_dir"]
        os.makedirs(folder, mode=0o700, exist_ok=True)
        path = os.path.join(folder, time.strftime("etcd-%Y%m%dT%H%M%SZ.db", time.gmtime()))
        digest = hashlib.sha256()
        last = b""
        stream = self.opener.open(self.urls[self.name] + "/v3/maintenance/snapshot", b"{}", timeout=60)
        with os.fdopen(os.open(path + ".part", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            for line in stream:
                digest.update(last)
                last = base64.b64decode(json.loads(line).get("result", {}).get("blob", ""))
                file.write(last)
            file.flush()
            os.fsync(file.fileno())
        # The stream ends with the digest of all that came before.
        if last != digest.digest():
            os.remove(path + ".part")
            self.module.fail_json(msg="the snapshot of etcd was cut short, so nothing is changed: run the playbook again")
        os.rename(path + ".part", path)
        for old in sorted(glob.glob(os.path.join(glob.escape(folder), "etcd-*Z.db")))[: -max(1, self.params["snapshots_kept"])]:
            os.remove(old)
        return dict(changed=True, path=path)

    def step_down(self):
        """Hands the leadership on, so that the member's restart needs no election."""
        if not self.is_healthy(self.name):
            return dict(changed=False)
        status = self.call(self.name, "maintenance/status")
        others = [member for member in self.urls if member != self.name and self.is_healthy(member)]
        if status["leader"] != status["header"]["member_id"] or not others:
            return dict(changed=False)
        # Masters are changed in order, so the first is either done already or next.
        heir = self.call(others[0], "maintenance/status")["header"]["member_id"]
        try:
            self.call(self.name, "maintenance/transfer-leadership", targetID=heir)
        except OSError as error:
            self.module.warn("etcd's leader did not step down, so there will be an election: %s" % error)
        return dict(changed=True)

    def join(self):
        """Replaces the member that this host was by a learner, and returns the cluster that it must start with.

        A learner does not count for the quorum, so even a cluster of one member serves on.
        """
        self.stop_own_member()
        helper = self.helper()
        peer_url = self.params["peer_url"]

        def remove_earlier():
            for member in self.members(helper):
                # One with no name was added by a run that was interrupted, and has never started.
                if member.get("name") and self.is_own(member):
                    self.call(helper, "cluster/member/remove", ID=member["ID"])

        def add():
            if not any(peer_url in member["peerURLs"] for member in self.members(helper)):
                self.call(helper, "cluster/member/add", peerURLs=[peer_url], isLearner=True)

        self.insist("remove the earlier member", remove_earlier)
        self.insist("add a member", add)
        pairs = ["%s=%s" % (member.get("name", self.name), url) for member in self.members(helper) for url in member["peerURLs"]]
        return dict(changed=True, initial_cluster=",".join(pairs))

    def promote(self):
        """Gives a learner its vote, once it has caught up."""
        helper = self.helper()

        def learners():
            return [member for member in self.members(helper) if self.is_own(member) and member.get("isLearner")]

        def promote_each():
            for member in learners():
                self.call(helper, "cluster/member/promote", ID=member["ID"])

        changed = bool(learners())
        self.insist("give the member its vote", promote_each)
        return dict(changed=changed)

    def helper(self):
        for member in self.urls:
            if member != self.name and self.is_healthy(member):
                return member
        self.module.fail_json(msg="no other member of etcd is healthy, so this one cannot join")

    def stop_own_member(self):
        if os.path.exists(MANIFEST):
            os.remove(MANIFEST)
        if wait_for(self.params["wait"], lambda: runs(self.params["data_dir"])):
            self.module.fail_json(msg="the old etcd does not stop: see `journalctl -u kubelet`")
        set_data_aside(self.params["data_dir"])

    def remove(self):
        """Removes members by their names, in lower case."""

        def leaving():
            return [member for member in self.members(self.name) if member.get("name", "").lower() in self.params["members"]]

        def remove_each():
            for member in leaving():
                self.call(self.name, "cluster/member/remove", ID=member["ID"])

        removed = [member["name"].lower() for member in leaving()]
        self.insist("remove a member", remove_each)
        return dict(changed=bool(removed), removed=removed)


def main():
    cluster_options = dict(
        name=dict(required=True),
        hosts=dict(type="dict", required=True),
        client_port=dict(type="int", required=True),
        peer_url=dict(required=True),
        data_dir=dict(required=True),
        ca=dict(required=True),
        certificate=dict(required=True),
        key=dict(required=True, no_log=False),
        snapshot_dir=dict(required=True),
        snapshots_kept=dict(type="int", required=True),
    )
    module = AnsibleModule(
        argument_spec=dict(
            action=dict(choices=["probe", "wait", "snapshot", "step_down", "join", "promote", "remove"], required=True),
            cluster=dict(type="dict", options=cluster_options, required=True),
            members=dict(type="list", elements="str", default=[]),
            wait=dict(type="int", default=0),
        )
    )
    action = module.params["action"]
    try:
        module.exit_json(**getattr(Cluster(module), action)())
    except OSError as error:
        module.fail_json(msg="etcd's %s failed: %s" % (action, error))


if __name__ == "__main__":
    main()
