"""Reads the files that the module caas_files is to write, where Ansible runs."""

import base64
import os

from ansible.errors import AnsibleActionFail, AnsibleError
from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        result = super().run(tmp, task_vars)
        files = [file for copy in self._task.args["copies"] for file in self.files_of(copy)]
        arguments = dict(folders=self._task.args.get("folders", {}), files=files)
        result.update(self._execute_module(module_name="caas_files", module_args=arguments, task_vars=task_vars))
        return result

    def files_of(self, copy):
        """With no names, a copy takes all that its folder has."""
        names = copy.get("names") or sorted(name for name in os.listdir(self.find(copy["src"])) if not name.startswith("."))
        for name in names:
            # This decrypts a file that Ansible Vault has encrypted.
            plain = self._loader.get_real_file(self.find(os.path.join(copy["src"], name)))
            with open(plain, "rb") as file:
                content = base64.b64encode(file.read()).decode()
            self._loader.cleanup_tmp_file(plain)
            yield dict(path=os.path.join(copy["dest"], name), content=content, owner=str(copy.get("owner", "")), mode=copy["mode"])

    def find(self, path):
        try:
            return self._find_needle("files", path)
        except AnsibleError:
            raise AnsibleActionFail("%s is missing: run `caasrel pki` with this inventory, and name its folder as caas_pki_dir" % path)
