package vaultfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPasswordsAreFoundAsAnsibleFindsThem(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	for name, text := range map[string]string{
		"plain": " one \r\n", "home/secret": "two", "home/.ansible.cfg": "[DEFAULT]\nvault_password_file=~/secret\n[defaults]\n",
		"etc/secret": "three", "etc/ansible.cfg": "[defaults]\r\n#vault_password_file=x\r\nVault_Password_File: secret ; why\r\n[other]\r\nvault_password_file=x\r\n",
		"etc/none.cfg": "[defaults]\n", "empty": "\n",
		"script": "#!/bin/sh\necho \" $# \"", "ring-client.sh": "#!/bin/sh\necho \"$@\"", "failing": "#!/bin/sh\necho guess; exit 1",
	} {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	const none = "ANSIBLE_CONFIG=etc/none.cfg"
	for _, c := range []struct{ files, env, want, fault string }{
		{"plain script ring-client.sh", none, "one, 0 ,--vault-id default", ""},
		{"plain", "", "one,two", ""},
		{"", "ANSIBLE_CONFIG=etc", "three", ""},
		{"", "ANSIBLE_CONFIG=absent", "two", ""},
		{"", "ANSIBLE_CONFIG=etc ANSIBLE_VAULT_PASSWORD_FILE=$NAME NAME=plain", "one", ""},
		{"absent plain", none, "one", "absent: cannot be read"},
		{"failing", none, "", "the program failed"},
		{"empty", none, "", "empty password"},
	} {
		got, err := Passwords(t.Context(), strings.Fields(c.files), append(strings.Fields(c.env), "HOME="+dir+"/home"))
		if strings.Join(got, ",") != c.want || (err == nil) != (c.fault == "") || err != nil && !strings.Contains(err.Error(), c.fault) {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func FuzzDecrypt(f *testing.F) {
	f.Add("$ANSIBLE_VAULT;1.1;AES256\n33300a33300a3330")
	f.Add("$ANSIBLE_VAULT;1.2")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := Decrypt(text, []string{"never used to encrypt"}); err == nil {
			t.Error("a wrong password has opened it")
		}
	})
}
