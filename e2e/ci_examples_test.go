//go:build e2e

package e2e

import (
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// ciJobs are the jobs of a release in both examples, in order. The first three run specs.
var ciJobs = []string{"rehearse", "plan", "build", "publish", "scan", "approve", "promote", "repository"}

func runsSpecs(job string) bool { return slices.Contains(ciJobs[:3], job) }

func scans(job string) bool { return job == "scan" || job == "nightly" }

// hasCheckout reports whether a job sees the workspace. Such a job gets no secret, and cannot push.
func hasCheckout(job string) bool { return runsSpecs(job) || scans(job) }

type githubJob struct {
	Needs, Environment string
	Permissions        map[string]string
	Steps              []struct {
		Uses, Run string
		With, Env map[string]string
	}
}

type githubWorkflow struct {
	Permissions, Env map[string]string
	Jobs             map[string]githubJob
}

var githubExpression = regexp.MustCompile(`\$\{\{ (\S+) \}\}`)

// runGitHubJob does what a runner would, and returns the job's outputs and its log.
func (s *ciSite) runGitHubJob(workflow githubWorkflow, name string, context map[string]string) (outputs, log string) {
	t := s.t
	job := workflow.Jobs[name]
	context = maps.Clone(context)
	for name, value := range s.variables() {
		context["vars."+name] = value
	}
	for name, value := range s.secrets(job.Environment) {
		context["secrets."+name] = value
	}
	expand := func(variables map[string]string) map[string]string {
		expanded := map[string]string{}
		for variable, value := range variables {
			expanded[variable] = githubExpression.ReplaceAllStringFunc(value, func(expression string) string {
				known, ok := context[strings.Trim(expression, "${ }")]
				if !ok {
					t.Fatalf("the job %s has no %s", name, expression)
				}
				return known
			})
		}
		return expanded
	}
	runner := s.runner()
	state := t.TempDir()
	builtIn := map[string]string{"GITHUB_BASE_REF": "main", "GITHUB_PATH": state + "/path", "GITHUB_OUTPUT": state + "/output", "DOCKER_CONFIG": state}
	write(t, builtIn["GITHUB_OUTPUT"], "")
	for _, step := range job.Steps {
		switch step.Uses {
		case "":
			log += s.mustShell(runner, step.Run, builtIn, expand(workflow.Env), expand(step.Env))
			builtIn["PATH"] = strings.TrimSpace(read(t, builtIn["GITHUB_PATH"])) + ":/usr/bin:/bin"
		case "actions/checkout@v6":
			equal(t, name+" has a checkout", true, hasCheckout(name))
			equal(t, name+" has submodules", step.With["submodules"] == "recursive", runsSpecs(name))
			s.checkOut(runner)
		case "docker/login-action@v4":
			user := map[string]string{"read": ciPuller, "write": ciPusher}[job.Permissions["packages"]]
			auth := base64.StdEncoding.EncodeToString([]byte(user + ":token"))
			write(t, state+"/config.json", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, step.With["registry"], auth))
		case "actions/upload-artifact@v6":
			equal(t, name+" uploads names that start with a dot", step.With["include-hidden-files"], "true")
			s.copyInto(s.artifacts, runner.path(step.With["path"]))
		case "actions/download-artifact@v7":
			equal(t, "the job that takes artifacts", name, "publish")
			s.copyInto(runner.path(step.With["path"]), s.artifacts+"/parts/.")
		default:
			t.Fatalf("check that %s needs no Node 20, and add it here", step.Uses)
		}
	}
	return read(t, builtIn["GITHUB_OUTPUT"]), log
}

func TestTheGitHubExampleReleases(t *testing.T) {
	t.Parallel()
	run(t, "actionlint", "../docs/examples/github.yml")
	s := newCISite(t)
	var workflow githubWorkflow
	must(t, yaml.Unmarshal([]byte(s.local.Replace(read(t, "../docs/examples/github.yml"))), &workflow))
	equal(t, "jobs", len(workflow.Jobs), len(ciJobs)+1)
	for name, job := range workflow.Jobs {
		rights := fmt.Sprint(workflow.Permissions, job.Permissions)
		if hasCheckout(name) && (job.Environment != "" || strings.Contains(rights, "write")) {
			t.Errorf("%s has a checkout with the environment %q and the rights %s", name, job.Environment, rights)
		}
		if i := slices.Index(ciJobs, name); i > 1 {
			equal(t, name+" needs", job.Needs, ciJobs[i-1])
		}
	}
	s.refusesAnotherBinary(workflow.Jobs["publish"].Steps[0].Run)

	context := map[string]string{"github.ref_name": "2027.1"}
	s.runGitHubJob(workflow, "rehearse", context)
	outputs, _ := s.runGitHubJob(workflow, "plan", context)
	matrix := decode[struct{ Include []struct{ Component string } }](t, strings.TrimPrefix(outputs, "matrix="))
	for _, entry := range matrix.Include {
		context["matrix.component"] = entry.Component
		s.runGitHubJob(workflow, "build", context)
	}
	for _, name := range ciJobs[3:] {
		s.runGitHubJob(workflow, name, context)
	}
	s.servesTheRelease()

	// With no right to push, the next release's build reuses this one.
	must(t, os.RemoveAll(filepath.Join(s.artifacts, "parts")))
	context["github.ref_name"] = "2027.2"
	pulls := s.pulls.Load()
	_, log := s.runGitHubJob(workflow, "build", context)
	contains(t, log, "reused")
	equal(t, "the build read the registry", s.pulls.Load() > pulls, true)
	s.runGitHubJob(workflow, "publish", context)
	s.scansFindAnAdvisory(func(job string) { s.runGitHubJob(workflow, job, context) })
}

type gitlabJob struct {
	Extends, Stage, Environment string
	Parallel                    int
	Variables                   map[string]string
	Dependencies                *[]string
	Script                      []string
	Artifacts                   struct{ Paths []string }
}

type gitlabPipeline struct {
	Stages    []string
	Variables map[string]string
	Default   struct {
		BeforeScript []string `yaml:"before_script"`
	}
	Jobs map[string]gitlabJob `yaml:",inline"`
}

// runGitLabJob does what a runner would, for one of a job's parallel copies.
func (s *ciSite) runGitLabJob(pipeline gitlabPipeline, name string, index int) {
	job := pipeline.Jobs[name]
	runner := s.runner()
	checksOut := pipeline.Jobs[job.Extends].Variables["GIT_STRATEGY"] != "empty"
	equal(s.t, name+" has a checkout", checksOut, hasCheckout(name))
	equal(s.t, name+" has an environment", job.Environment != "", !hasCheckout(name))
	if checksOut {
		s.checkOut(runner)
	}
	if job.Dependencies != nil {
		for _, earlier := range *job.Dependencies {
			for _, path := range pipeline.Jobs[earlier].Artifacts.Paths {
				s.copyInto(runner.dir, filepath.Join(s.artifacts, path))
			}
		}
	} else if !runsSpecs(name) {
		s.t.Errorf("%s takes every earlier job's artifacts", name)
	}
	env := map[string]string{
		"CI_COMMIT_TAG": "2027.1", "CI_PROJECT_DIR": runner.dir, "CI_MERGE_REQUEST_DIFF_BASE_SHA": "origin/main",
		"CI_API_V4_URL": s.gitlabAPI, "CI_PROJECT_ID": "7", "CI_PIPELINE_ID": "12", "CI_JOB_TOKEN": ciJobToken,
		"CI_NODE_INDEX": strconv.Itoa(index), "CI_NODE_TOTAL": strconv.Itoa(job.Parallel),
		"REGISTRY_HOST": pipeline.Variables["REGISTRY_HOST"], "REGISTRY_USER": ciPuller, "REGISTRY_PASSWORD": "token",
	}
	if job.Environment != "" {
		env["REGISTRY_USER"] = ciPusher
	}
	for variable, value := range pipeline.Variables {
		env[variable] = os.Expand(value, func(name string) string { return env[name] })
	}
	s.mustShell(runner, strings.Join(slices.Concat(pipeline.Default.BeforeScript, job.Script), "\n"), env, s.variables(), s.secrets(job.Environment))
	for _, path := range job.Artifacts.Paths {
		// A copy with no component leaves nothing.
		if _, err := os.Stat(runner.path(path)); err == nil {
			// GitLab caps an artifact's size, so none may grow with the release.
			equal(s.t, path+" is small", len(run(s.t, "find", runner.path(path), "-type", "f", "-size", "+1k")), 0)
			s.copyInto(s.artifacts, runner.path(path))
		}
	}
}

func TestTheGitLabExampleReleases(t *testing.T) {
	t.Parallel()
	s := newCISite(t)
	var pipeline gitlabPipeline
	must(t, yaml.Unmarshal([]byte(s.local.Replace(read(t, "../docs/examples/gitlab-ci.yml"))), &pipeline))
	s.refusesAnotherBinary(pipeline.Default.BeforeScript[0])
	equal(t, "the rehearsal's stage is known", slices.Contains(pipeline.Stages, pipeline.Jobs["rehearse"].Stage), true)
	for i, name := range ciJobs {
		if i > 0 {
			equal(t, name+"'s stage", pipeline.Jobs[name].Stage, pipeline.Stages[i-1])
		}
		for index := range max(pipeline.Jobs[name].Parallel, 1) {
			s.runGitLabJob(pipeline, name, index+1)
		}
	}
	equal(t, "a job with no right to push read the registry", s.pulls.Load() > 0, true)
	s.copyInto(s.artifacts, filepath.Join(s.packages, "yum/2027.1/yum.tar"))
	run(t, "sh", "-ec", `cd "$0"; sha256sum -c yum.tar.sha256; tar -xf yum.tar`, s.artifacts)
	s.servesTheRelease()
	s.scansFindAnAdvisory(func(job string) { s.runGitLabJob(pipeline, job, 1) })
}
