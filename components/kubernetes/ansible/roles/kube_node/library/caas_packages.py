#!/usr/bin/python
"""Installs exact versions from the release's repository, whether they are newer or older than the host's."""

import re

from ansible.module_utils.basic import AnsibleModule

FORMAT = "%{name} %{version} %{release}\n"
REPOSITORY = ["--assumeyes", "--quiet", "--enablerepo=caas", "--setopt=caas.metadata_expire=0"]


def find(listing, package):
    """Returns NAME-VERSION-RELEASE as a listing has it. The release may end in a distribution's suffix."""
    version = package["version"].replace("-", "~")
    pattern = r"^(%s) (%s) (%s(?:\.[a-z]\S*)?)$" % tuple(re.escape(text) for text in (package["name"], version, package["release"]))
    match = re.search(pattern, listing, re.M)
    return match and "-".join(match.groups())


def dnf(module, *args):
    status, output, error = module.run_command(["dnf"] + REPOSITORY + list(args))
    if status != 0:
        module.fail_json(msg="dnf %s failed: %s" % (args[0], re.sub(r"://[^/@\s]*@", "://", (output + error).strip()[-1000:])))
    return output


def main():
    options = dict(name=dict(required=True), version=dict(required=True), release=dict(required=True))
    module = AnsibleModule(
        argument_spec=dict(packages=dict(type="list", elements="dict", options=options, required=True)),
        supports_check_mode=True,
    )
    packages = module.params["packages"]
    names = [package["name"] for package in packages]
    installed = module.run_command(["rpm", "--query", "--queryformat", FORMAT] + names)[1]
    complete = all(find(installed, package) for package in packages)
    if complete or module.check_mode:
        module.exit_json(changed=not complete)
    available = dnf(module, "repoquery", "--disablerepo=*", "--enablerepo=caas", "--queryformat", FORMAT, *names)
    for package in packages:
        if not find(available, package):
            module.fail_json(msg="the repository lacks %(name)s-%(version)s-%(release)s: add this release with `caasrel repo`" % package)
    dnf(module, "install", *[find(available, package) for package in packages])
    module.exit_json(changed=True)


if __name__ == "__main__":
    main()
