//go:build e2e

package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/caasrel/caasrel/e2e/internal/rig"
	"github.com/caasrel/caasrel/releases"
)

// vault is a real Vault on loopback, with the transit engine.
type vault struct {
	t          *testing.T
	url, token string
	stop       func()
}

func startVault(t *testing.T) *vault {
	t.Helper()
	address, err := rig.FreeAddress()
	must(t, err)
	v := &vault{t: t, url: "http://" + address, token: "root-token-of-the-test"}
	cmd := exec.Command(tool(t, "vault"), "server", "-dev", "-dev-no-store-token", "-dev-listen-address="+address, "-dev-root-token-id="+v.token)
	// With a cluster address of its own, it would also need the next port to be free.
	config := t.TempDir() + "/vault.hcl"
	write(t, config, "disable_clustering = true\n")
	cmd.Args = append(cmd.Args, "-config="+config)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	must(t, cmd.Start())
	v.stop = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	t.Cleanup(v.stop)
	// It listens before it is unsealed and knows its root token.
	deadline := time.Now().Add(2 * time.Minute)
	for {
		answer, ok := v.try("sys/mounts/transit", `{"type": "transit"}`)
		if ok {
			return v
		}
		if time.Now().After(deadline) {
			t.Fatalf("Vault did not start: %s", answer)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func (v *vault) try(path, body string) (answer string, ok bool) {
	request, err := http.NewRequestWithContext(v.t.Context(), http.MethodPost, v.url+"/v1/"+path, strings.NewReader(body))
	must(v.t, err)
	request.Header.Set("X-Vault-Token", v.token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error(), false
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	must(v.t, err)
	return string(data), response.StatusCode < http.StatusMultipleChoices
}

func (v *vault) post(path, body string) string {
	v.t.Helper()
	answer, ok := v.try(path, body)
	if !ok {
		v.t.Fatalf("Vault refused %s: %s", path, answer)
	}
	return answer
}

// key makes a transit key of a type such as ecdsa-p256 or rsa-2048, and returns its reference.
func (v *vault) key(name, kind string) string {
	v.t.Helper()
	v.post("transit/keys/"+name, `{"type": "`+kind+`"}`)
	return "hashivault://" + name
}

// rotate gives a key a new version.
func (v *vault) rotate(name string) {
	v.t.Helper()
	v.post("transit/keys/"+name+"/rotate", "{}")
}

// env leads caasrel and cosign to this Vault.
func (v *vault) env() []string { return []string{"VAULT_ADDR=" + v.url, "VAULT_TOKEN=" + v.token} }

// reaching lets a judge use this Vault.
func (v *vault) reaching(cmd *exec.Cmd) *exec.Cmd {
	cmd.Env = append(cmd.Env, v.env()...)
	return cmd
}

// tokenFor returns a token that may read every key, and sign with only the named ones.
func (v *vault) tokenFor(policy string, signing ...string) string {
	v.t.Helper()
	rules := `path "transit/keys/*" { capabilities = ["read"] }` + "\n"
	for _, name := range signing {
		rules += `path "transit/sign/` + name + `/*" { capabilities = ["update"] }` + "\n"
	}
	body, err := json.Marshal(map[string]string{"policy": rules})
	must(v.t, err)
	v.post("sys/policies/acl/"+policy, string(body))
	type created struct {
		Auth struct {
			Token string `json:"client_token"`
		} `json:"auth"`
	}
	return decode[created](v.t, v.post("auth/token/create", `{"policies": ["`+policy+`"]}`)).Auth.Token
}

// signingJob is an empty folder that holds only a copy of a build's output, as unsigned/.
func signingJob(t *testing.T, v *vault, token, output string) *workspace {
	t.Helper()
	job := newWorkspace(t, "")
	job.env = []string{"PATH=" + inShared("bin"), "HOME=" + t.TempDir(), "VAULT_ADDR=" + v.url, "VAULT_TOKEN=" + token}
	must(t, os.CopyFS(job.path("unsigned"), os.DirFS(output)))
	return job
}

func TestOneJobBuildsAndAnotherSignsInVault(t *testing.T) {
	t.Parallel()
	v := startVault(t)
	key := v.key("release", "ecdsa-p256")
	rpmKey := v.key("rpm", "rsa-2048")
	registry, meter := meteredRegistry(t)
	builder := newWorkspace(t, testdata("small"))
	builder.env = []string{"PATH=" + inShared("bin"), "HOME=" + t.TempDir()}
	builder.ok("build", "--no-sign", "--rpm", "--image")
	publish := func(key, rpmKey string) []string {
		return []string{"publish", "unsigned", "--registry", registry + "/caas", "--key", key, "--rpm-key", rpmKey, "--repo", "--bundles", "--name", "r1"}
	}

	for _, c := range []struct{ token, key, rpmKey, want string }{
		{"a-token-that-vault-never-gave", key, rpmKey, "hashivault://release: cannot read the public key"},
		{v.tokenFor("reader"), key, rpmKey, "hashivault://release: cannot sign"},
		{v.tokenFor("images-only", "release"), key, rpmKey, "hashivault://rpm: cannot sign"},
		{v.token, "hashivault://absent", rpmKey, "hashivault://absent: cannot read the public key"},
		{v.token, key, key, "is no RSA key"},
		{v.token, v.key("edwards", "ed25519"), rpmKey, "is an Ed25519 key"},
	} {
		said := signingJob(t, v, c.token, builder.path("dist")).fails(publish(c.key, c.rpmKey)...)
		contains(t, said, c.want)
		equal(t, "the token is in the message", strings.Contains(said, c.token), false)
	}
	equal(t, "writes to the registry by jobs that failed", meter.Writes.Load(), 0)

	job := signingJob(t, v, v.tokenFor("signer", "release", "rpm"), builder.path("dist"))
	record := decode[*releases.Record](t, job.ok(append(publish(key, rpmKey), "--json")...))
	equal(t, "images", len(record.Images()), 1)
	path := "/caas/" + record.Images()[0].Name + "@" + record.Images()[0].Digest
	image := registry + path
	succeed(t, v.reaching(cosignVerify(t, key, "--new-bundle-format=false", image)))
	bundled := withoutClassicTags(t, registry) + path
	succeed(t, v.reaching(cosignVerify(t, key, bundled)))
	succeed(t, v.reaching(judge(t, "cosign", "verify-attestation", "--insecure-ignore-tlog", "--key", key, "--type", "spdxjson", bundled)))
	if execute(t, v.reaching(cosignVerify(t, v.key("other", "ecdsa-p256"), image))).code == 0 {
		t.Error("cosign accepted another key")
	}
	job.ok("verify", "oci://"+registry+"/caas:r1", "--key", key, "--deep")

	contains(t, read(t, job.path("dist/rpms/caasrel.repo")), "\ngpgcheck=1", "repo_gpgcheck=1")
	root := t.TempDir()
	succeed(t, dnf(t, job, root, "install", "app"))
	equal(t, "the installed file", read(t, root+"/etc/app/settings.txt"), "level: info\n")

	// Another machine exports the same public keys, and cosign agrees.
	exporter := newWorkspace(t, "")
	exporter.env = append(exporter.env, v.env()...)
	exporter.ok("keygen", "--key", key, "--rpm-key", rpmKey)
	equal(t, "rpm.pub.asc", read(t, exporter.path("rpm.pub.asc")), record.RPMKey)
	equal(t, "cosign.pub", read(t, exporter.path("cosign.pub")), succeed(t, v.reaching(judge(t, "cosign", "public-key", "--key", key))))

	// A new version of a key is another key, and the exported one is kept for what it signed.
	v.rotate("release")
	job.fails("verify", "dist", "--key", key)
	contains(t, exporter.fails("keygen", "--key", key), "holds another key")
	job.ok("verify", "dist", "--key", key, "--key", exporter.path("cosign.pub"))

	v.stop()
	contains(t, job.fails(publish(key, rpmKey)...), "connection refused", "VAULT_ADDR")
	job.ok("verify", "dist", "--key", exporter.path("cosign.pub"))
}
