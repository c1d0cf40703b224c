#!/usr/bin/python
"""Says all that keeps a host from running the release. It changes nothing."""

import base64
import os
import ssl
import urllib.error
import urllib.request

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.caas import read

# What shows that a module is loaded, or is built into the kernel.
SIGNS = {
    "br_netfilter": "/proc/sys/net/bridge",
    "nf_conntrack": "/proc/sys/net/netfilter/nf_conntrack_count",
    "overlay": "/sys/module/overlay",
}
CGROUP_V2 = "/sys/fs/cgroup/cgroup.controllers"
CALICO_INTERFACES = "interface-name:cali*;interface-name:tunl*;interface-name:vxlan.calico;interface-name:vxlan-v6.calico"


def swap(module):
    if len((read("/proc/swaps") or b"").splitlines()) > 1 and "--fail-swap-on=false" not in module.params["kubelet_flags"]:
        yield "swap is on, so the kubelet would exit: run `swapoff -a`, and remove it from /etc/fstab"


def cgroups(module):
    needs_v2 = [int(number) for number in module.params["kubernetes"].split(".")[:2]] >= [1, 35]
    if needs_v2 and not os.path.exists(CGROUP_V2) and "--fail-cgroupv1=false" not in module.params["kubelet_flags"]:
        yield "it has cgroup v1, on which this kubelet exits: run `grubby --update-kernel=ALL --args=systemd.unified_cgroup_hierarchy=1`, and reboot"


def is_active(module, unit):
    return module.run_command(["systemctl", "is-active", unit])[1].strip() == "active"


def firewalld(module):
    if module.params["network"] == "calico" and is_active(module, "firewalld"):
        yield "firewalld runs, and would drop Calico's traffic: run `systemctl disable --now firewalld`"


def networkmanager(module):
    if module.params["network"] != "calico" or not is_active(module, "NetworkManager"):
        return
    settings = module.run_command(["NetworkManager", "--print-config"])[1].splitlines()
    if not any("cali*" in line and not line.startswith("#") for line in settings):
        yield (
            "NetworkManager would take over Calico's interfaces: write the lines `[keyfile]` and `unmanaged-devices=%s` "
            "to /etc/NetworkManager/conf.d/calico.conf, and run `systemctl reload NetworkManager`" % CALICO_INTERFACES
        )


def is_loaded(name):
    return os.path.exists("/sys/module/" + name) or os.path.exists(SIGNS.get(name, ""))


def modules(module):
    for name in module.params["modules"]:
        modprobe = module.get_bin_path("modprobe")
        if not is_loaded(name) and (not modprobe or module.run_command([modprobe, "--dry-run", name])[0] != 0):
            yield "the kernel lacks the module %s: install it (on EL10 it is in kernel-modules-extra)" % name


def packages(module):
    for program, package in sorted(module.params["programs"].items()):
        if not module.get_bin_path(program):
            yield "%s is missing: install %s" % (program, package)


def ask_registry(url, context, login):
    """Returns the status, and the kind of login that the registry asks for."""
    request = urllib.request.Request(url, headers={"Authorization": "Basic " + login} if login else {})
    try:
        return urllib.request.urlopen(request, timeout=15, context=context).status, ""
    except urllib.error.HTTPError as error:
        return error.code, error.headers.get("WWW-Authenticate", "").partition(" ")[0].lower()


def registry(module):
    params = module.params
    host = params["registry"].partition("/")[0]
    # containerd tries both schemes on this machine's own address.
    if host.startswith(("localhost", "127.", "[::1]")):
        return
    url = "%s://%s/v2/" % ("http" if params["plain_http"] else "https", host)
    login = params["username"] and base64.b64encode(("%s:%s" % (params["username"], params["password"])).encode()).decode()
    try:
        context = ssl.create_default_context()
        if params["ca"]:
            context.load_verify_locations(cadata=params["ca"])
        status, scheme = ask_registry(url, context, "")
        if scheme == "basic" and login:
            status, scheme = ask_registry(url, context, login)
    except OSError as error:
        hint = "check caas_registry and the network"
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            hint = "set caas_registry_ca to its authority's certificate"
        elif "SSL" in str(error):
            hint = "set caas_registry_plain_http if it has no TLS"
        yield "the registry %s cannot be reached (%s): %s" % (url, error, hint)
        return
    if scheme == "basic":
        yield "the registry %s refuses this host: check caas_registry_username and caas_registry_password" % url
    elif status not in (200, 401):
        yield "the registry %s answers %d: check caas_registry and caas_registry_plain_http" % (url, status)


CHECKS = {check.__name__: check for check in (swap, modules, packages, registry, cgroups, firewalld, networkmanager)}


def main():
    module = AnsibleModule(
        argument_spec=dict(
            skip=dict(type="list", elements="str", choices=list(CHECKS), default=[]),
            kubernetes=dict(required=True),
            kubelet_flags=dict(type="list", elements="str", required=True),
            network=dict(required=True),
            modules=dict(type="list", elements="str", required=True),
            programs=dict(type="dict", required=True),
            registry=dict(required=True),
            plain_http=dict(type="bool", default=False),
            ca=dict(default=""),
            username=dict(default=""),
            password=dict(default="", no_log=True),
        ),
        supports_check_mode=True,
    )
    faults = [fault for name, check in CHECKS.items() if name not in module.params["skip"] for fault in check(module)]
    if faults:
        module.fail_json(msg="this host cannot run the release: " + "; ".join(faults))
    module.exit_json(
        changed=False,
        unloaded=[name for name in module.params["modules"] if not is_loaded(name)],
        has_kubelet=is_active(module, "kubelet") and os.path.exists("/etc/kubernetes/kubelet.yaml"),
    )


if __name__ == "__main__":
    main()
