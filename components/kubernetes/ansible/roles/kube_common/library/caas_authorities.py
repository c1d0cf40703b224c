#!/usr/bin/python
"""Fails if this host has other authorities than the pki folder. It changes nothing.

Keys are compared, since a renewed authority has a new certificate for the same key.
"""

import base64
import re

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.caas import read

PEM = re.compile(rb"-----BEGIN (CERTIFICATE|PUBLIC KEY)-----(.*?)-----END", re.S)
VERSION_TAG = 0xA0


def elements(der):
    """Splits DER into its elements, each as its tag and its content."""
    while der:
        tag, length, start = der[0], der[1], 2
        if length > 0x80:
            start += length - 0x80
            length = int.from_bytes(der[2:start], "big")
        yield tag, der[start : start + length]
        der = der[start + length :]


def public_keys(text):
    """Returns the keys of a PEM file's certificates and public keys."""
    keys = set()
    for kind, encoded in PEM.findall(text):
        _, content = next(elements(base64.b64decode(encoded)))
        if kind == b"CERTIFICATE":
            _, signed = next(elements(content))
            # The serial number, the algorithm, the issuer, the validity and the subject come first.
            content = [field for tag, field in elements(signed) if tag != VERSION_TAG][5]
        keys.add(content)
    return keys


def main():
    module = AnsibleModule(argument_spec=dict(wanted=dict(type="dict", required=True)), supports_check_mode=True)
    foreign = []
    for path, text in sorted(module.params["wanted"].items()):
        try:
            present = public_keys(read(path) or b"")
            if present and present.isdisjoint(public_keys(text.encode())):
                foreign.append(path)
        except (ValueError, IndexError, StopIteration):
            module.fail_json(msg="%s is damaged, on this host or in the pki folder: move the damaged one away" % path)
    if foreign:
        module.fail_json(
            msg="the pki folder is not this cluster's, so nothing was changed: it has other keys than %s. Name the cluster's own folder "
            "as caas_pki_dir, or recover it from /etc/kubernetes/ca on a master. To give this host to another cluster, "
            "remove /etc/kubernetes, /etc/etcd and etcd's data from it, and reboot it." % ", ".join(foreign)
        )
    module.exit_json(changed=False)


if __name__ == "__main__":
    main()
