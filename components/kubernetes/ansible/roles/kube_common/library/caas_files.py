#!/usr/bin/python
"""Makes folders and writes small files in one call, where `file` and `copy` need one or two for each.

Tasks give `copies`, and the action plugin of the same name turns those into `files`.
"""

import base64
import os

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.caas import read, write


def main():
    file_options = dict(path=dict(required=True), content=dict(required=True, no_log=True), owner=dict(default=""), mode=dict(required=True))
    module = AnsibleModule(
        argument_spec=dict(folders=dict(type="dict", default={}), files=dict(type="list", elements="dict", options=file_options, required=True)),
        supports_check_mode=True,
    )
    changed = []
    for path, mode in module.params["folders"].items():
        is_new = not os.path.isdir(path)
        if not module.check_mode:
            os.makedirs(path, exist_ok=True)
        if module.set_mode_if_different(path, mode, is_new):
            changed.append(path)
    for file in module.params["files"]:
        content = base64.b64decode(file["content"])
        differs = read(file["path"]) != content
        if not module.check_mode:
            write(file["path"], content, int(file["mode"], 8))
        differs = module.set_owner_if_different(file["path"], file["owner"] or None, differs)
        if module.set_mode_if_different(file["path"], file["mode"], differs):
            changed.append(file["path"])
    module.exit_json(changed=bool(changed), paths=changed)


if __name__ == "__main__":
    main()
