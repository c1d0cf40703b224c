package rules

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/yamlfile"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
)

//go:generate go run ./lifecycle -through 37 -out removed_api_table.go

// removal says that Kubernetes 1.minor stopped serving kinds under api.
type removal struct {
	minor                   int
	api, kinds, replacement string
}

const (
	flowKinds    = "FlowSchema PriorityLevelConfiguration"
	schedulerAPI = "kubescheduler.config.k8s.io/v1 (v1beta3 before 1.25)"
)

// removals has what k8s.io/api lacks: other modules' groups, configuration files, kinds
// with no lifecycle, and a better replacement. It wins over the generated table.
var removals = []removal{
	{16, "extensions/v1beta1", "PodSecurityPolicy", "policy/v1beta1 up to 1.24, and Pod Security Admission after it"},
	{16, "apps/v1beta1", "Deployment StatefulSet ReplicaSet ControllerRevision", "apps/v1"},
	{20, "settings.k8s.io/v1alpha1", "PodPreset", "a mutating admission webhook"},
	{21, "batch/v2alpha1", "CronJob", "batch/v1"},
	{22, "apiextensions.k8s.io/v1beta1", "CustomResourceDefinition", "apiextensions.k8s.io/v1"},
	{22, "apiregistration.k8s.io/v1beta1", "APIService", "apiregistration.k8s.io/v1"},
	{23, "rbac.authorization.k8s.io/v1alpha1", "ClusterRole ClusterRoleBinding Role RoleBinding", "rbac.authorization.k8s.io/v1"},
	{23, "scheduling.k8s.io/v1alpha1", "PriorityClass", "scheduling.k8s.io/v1"},
	{23, "kubescheduler.config.k8s.io/v1beta1", "KubeSchedulerConfiguration", schedulerAPI},
	{24, "audit.k8s.io/v1alpha1", "Policy", "audit.k8s.io/v1"},
	{24, "audit.k8s.io/v1beta1", "Policy", "audit.k8s.io/v1"},
	{25, "events.k8s.io/v1beta1", "Event", "events.k8s.io/v1"},
	{25, "policy/v1beta1", "PodSecurityPolicy", "Pod Security Admission"},
	{25, "node.k8s.io/v1beta1", "RuntimeClass", "node.k8s.io/v1"},
	{26, "flowcontrol.apiserver.k8s.io/v1beta1", flowKinds, "flowcontrol.apiserver.k8s.io/v1 (v1beta3 before 1.29)"},
	{28, "kubescheduler.config.k8s.io/v1beta2", "KubeSchedulerConfiguration", schedulerAPI},
	{29, "kubescheduler.config.k8s.io/v1beta3", "KubeSchedulerConfiguration", schedulerAPI},
	{29, "flowcontrol.apiserver.k8s.io/v1beta2", flowKinds, "flowcontrol.apiserver.k8s.io/v1"},
}

const criticalPod = "scheduler.alpha.kubernetes.io/critical-pod"

func removalOf(api, kind string) (removal, bool) {
	for _, table := range [][]removal{removals, lifecycleRemovals} {
		for _, x := range table {
			if x.api == api && slices.Contains(strings.Fields(x.kinds), kind) {
				return x, true
			}
		}
	}
	return removal{}, false
}

func removedAPIs(p *pass) {
	if minor, _ := minorOf(p.Kubernetes); minor > lastKnownMinor {
		p.skip(problem.Pos{}, "the table of APIs ends at Kubernetes 1.%d, so it may lack removals in 1.%d; use a newer caasrel", lastKnownMinor, minor)
	}
	for _, m := range p.manifests() {
		p.judgeAPIs(m.Manifest, m.objects, false)
	}
	for _, inline := range p.View.Inline {
		p.judgeAPIs(inline.Manifest, deploy.FlattenLists(inline.Objects), inline.Conditional)
	}
}

// judgeAPIs only warns of a conditional task's objects, as the condition may be the very version.
func (p *pass) judgeAPIs(m deploy.Manifest, objects []*yaml.Node, conditional bool) {
	minor, known := minorOf(p.Kubernetes)
	gone := func(at problem.Pos, since int, f Finding) {
		if !known {
			p.skip(at, "%s, and the version in use is not known; name it with `caasrel check --kubernetes`", f.Message)
		} else if minor >= since {
			p.add(at, m.Hosts, f)
		}
	}
	for _, o := range objects {
		api := yamlfile.Text(o, "apiVersion")
		kind := yamlfile.Text(o, "kind")
		if unknown(api + kind) {
			p.skip(problem.Pos{File: m.Path}, "an object's apiVersion or kind is known only at deploy time")
		}
		reader := "the API server"
		if kind == "KubeSchedulerConfiguration" {
			reader = "the scheduler"
		}
		if x, found := removalOf(api, kind); found {
			fix := "move it to a version of the API that is still served"
			if x.replacement != "" {
				fix = "move it to " + x.replacement
			}
			gone(position(m, yamlfile.Get(o, "apiVersion").Line, api, "apiVersion"), x.minor, Finding{
				Severity:    warningUnless(!conditional),
				Message:     fmt.Sprintf("%s %s was removed in Kubernetes 1.%d", api, kind, x.minor),
				Consequence: reader + " refuses the object", Fix: fix,
			})
		}
		walk(o, func(key, _ *yaml.Node) {
			if key.Value == criticalPod {
				gone(position(m, key.Line, criticalPod), 16, Finding{
					Severity:    Warning,
					Message:     "the annotation " + criticalPod + " has had no effect since Kubernetes 1.16",
					Consequence: "it does not protect the pod from eviction",
					Fix:         "remove it, and set priorityClassName to system-node-critical or system-cluster-critical",
				})
			}
		})
	}
}
