#!/usr/bin/python
"""Sets what Kubernetes needs in containerd's configuration, and keeps all else.

The password goes to the kubelet alone, because containerd logs its configuration.
"""

import base64
import json
import os
import tempfile

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.caas import read, write
from ansible.module_utils.caas_toml import Document, flatten

CONFIG = "/etc/containerd/config.toml"
KUBELET_LOGINS = "/var/lib/kubelet/config.json"
CRI = ("plugins", "io.containerd.grpc.v1.cri")
# Version 3 of the file splits that plugin in two.
RUNTIME = ("plugins", "io.containerd.cri.v1.runtime")
IMAGES = ("plugins", "io.containerd.cri.v1.images")


def folders_of_registries(config):
    key = ("registry", "config_path")
    return "".join(config.strings(IMAGES + key) or config.strings(CRI + key)).split(":")


def link_registries(hosts_dir, others):
    """Keeps the settings of the registries in folders that config_path no longer lists."""
    for folder in filter(os.path.isdir, others):
        os.makedirs(hosts_dir, exist_ok=True)
        for name in os.listdir(folder):
            if not os.path.lexists(os.path.join(hosts_dir, name)):
                os.symlink(os.path.join(folder, name), os.path.join(hosts_dir, name))


def configure(module, config):
    """Edits the configuration, and returns the folder of registries' settings."""
    params = module.params
    version = (config.get(("version",)) or "1")[0]
    if version == "1":
        if config.has_below(("plugins",)):
            module.fail_json(msg="%s has version 1 of the format: convert it to version 2" % CONFIG)
        config.set(("version",), 2)
    runtime, images, sandbox = CRI, CRI, ("sandbox_image",)
    if version >= "3":
        runtime, images, sandbox = RUNTIME, IMAGES, ("pinned_images", "sandbox")
    disabled = config.strings(("disabled_plugins",))
    if any(name.endswith("cri") for name in disabled):
        config.set(("disabled_plugins",), [name for name in disabled if not name.endswith("cri")])
    runc = runtime + ("containerd", "runtimes", "runc")
    settings = {images + sandbox: params["sandbox_image"], runc + ("options", "SystemdCgroup"): True}
    if not config.strings(runc + ("runtime_type",)):
        settings[runc + ("runtime_type",)] = "io.containerd.runc.v2"
    hosts_dir = folders_of_registries(config)[0]
    if params["plain_http"] or params["ca"]:
        if not hosts_dir and config.has_below(images + ("registry", "mirrors")):
            module.fail_json(msg="%s has registry.mirrors, which exclude config_path: move them to /etc/containerd/certs.d" % CONFIG)
        # When containerd 2.1 and later pull, they take a list of folders for the name of one.
        hosts_dir = hosts_dir or "/etc/containerd/certs.d"
        settings[images + ("registry", "config_path")] = hosts_dir
    settings.update(flatten(runtime, params["settings"]))
    for path, value in sorted(settings.items()):
        config.set(path, value)
    return hosts_dir


def validate(module, text):
    with tempfile.NamedTemporaryFile(suffix=".toml") as file:
        file.write(text)
        file.flush()
        status, _, error = module.run_command(["containerd", "--config", file.name, "config", "dump"])
    if status != 0:
        module.fail_json(msg="containerd refuses the edited %s, so it is left as it was: %s" % (CONFIG, error.strip()))


def registry_files(params, hosts_dir):
    """Yields each file's path, content and mode."""
    host = params["registry"].partition("/")[0]
    if params["plain_http"] or params["ca"]:
        folder = os.path.join(hosts_dir, host)
        server = json.dumps(("http://" if params["plain_http"] else "https://") + host)
        text = "server = %s\n\n[host.%s]\n" % (server, server)
        if params["ca"]:
            text += "  ca = %s\n" % json.dumps(folder + "/ca.pem")
            yield folder + "/ca.pem", params["ca"].strip() + "\n", 0o644
        yield folder + "/hosts.toml", text, 0o644
    if params["username"]:
        logins = json.loads(read(KUBELET_LOGINS) or "{}")
        login = base64.b64encode(("%s:%s" % (params["username"], params["password"])).encode()).decode()
        logins.setdefault("auths", {})[host] = {"auth": login}
        yield KUBELET_LOGINS, json.dumps(logins, indent=2, sort_keys=True) + "\n", 0o600


def main():
    module = AnsibleModule(
        argument_spec=dict(
            sandbox_image=dict(required=True),
            settings=dict(type="dict", default={}),
            registry=dict(required=True),
            plain_http=dict(type="bool", default=False),
            ca=dict(default=""),
            username=dict(default=""),
            password=dict(default="", no_log=True),
        ),
        supports_check_mode=True,
    )
    before = read(CONFIG)
    config = Document((before or b"").decode("utf-8-sig"))
    listed = folders_of_registries(config)
    hosts_dir = configure(module, config)
    mode = os.stat(CONFIG).st_mode & 0o777 if before else 0o644
    files = [(CONFIG, str(config), mode)] + list(registry_files(module.params, hosts_dir))
    changed = [(path, text.encode(), mode) for path, text, mode in files if read(path) != text.encode()]
    if before != str(config).encode():
        validate(module, str(config).encode())
        if before and not module.check_mode:
            module.backup_local(CONFIG)
            link_registries(hosts_dir, [folder for folder in listed if folder not in folders_of_registries(config)])
    for file in changed if not module.check_mode else []:
        write(*file)
    # The kubelet reads its logins only every few minutes.
    if any(path == KUBELET_LOGINS for path, _, _ in changed) and not module.check_mode:
        module.run_command(["systemctl", "try-restart", "kubelet"])
    module.exit_json(changed=bool(changed), hosts_dir=hosts_dir)


if __name__ == "__main__":
    main()
