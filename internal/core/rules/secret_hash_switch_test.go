package rules_test

import (
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/rules"
	"github.com/certmend/certmend/internal/core/workload"
)

func recreated(d deploy) { d.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType }

func argoRollout(d deploy) *workload.Rollout {
	r := &workload.Rollout{ObjectMeta: d.ObjectMeta}
	r.Spec.Template.PodTemplateSpec = d.Spec.Template
	return r
}

func permitting(d deploy, name string) deploy {
	return annotated(d, marks.Orders, marks.Order{Serial: 1, Secrets: map[string]marks.Decision{source: {Permit: name}}}.String())
}

// Each workload is sent as it is stored, once after its Certificate has changed and once after the label is removed.
func TestAdmissionRestartsOnlyWhatCostsNothing(t *testing.T) {
	const window = "0 2 * * * 1h"
	borrower := &workload.Rollout{ObjectMeta: meta("canary")}
	borrower.Spec.WorkloadRef.Name = "web"
	for name, c := range map[string]struct {
		stored           object
		beside           objects
		changed, leaving rules.State
	}{
		"new pods come first":    {adopted(earlier), nil, rules.Current, rules.NotOptedIn},
		"Recreate":               {with(adopted(earlier), recreated), nil, rules.NextRollout, rules.Leaving},
		"a quarter may go first": {with(adopted(earlier), func(d deploy) { scaled(d); d.Status.UpdatedReplicas, d.Status.AvailableReplicas = 5, 5 }), nil, rules.NextRollout, rules.Leaving},
		"a pause":                {with(adopted(earlier), func(d deploy) { d.Spec.Paused = true }), nil, rules.NextRollout, rules.Leaving},
		"a StatefulSet":          {statefulSet(adopted(earlier)), nil, rules.NextRollout, rules.Leaving},
		"one with true":          {statefulSet(annotated(adopted(earlier), marks.RestartOnRenewal, "true")), nil, rules.RestartDue, rules.Leaving},
		"an Argo Rollout":        {argoRollout(annotated(adopted(earlier), marks.RestartOnRenewal, "true")), nil, rules.NextRollout, rules.Leaving},
		"a Rollout's template":   {adopted(earlier), objects{borrower}, rules.NextRollout, rules.Leaving},
		"false":                  {annotated(adopted(earlier), marks.RestartOnRenewal, "false"), nil, rules.NextRollout, rules.Leaving},
		"a window":               {annotated(adopted(earlier), marks.RestartWindow, window), nil, rules.RestartDue, rules.Leaving},
	} {
		stored := append(objects{certificate(), issued(t), published(earlier, current), published(current, current)}, c.beside...)
		for mode, want := range map[string]rules.State{marks.Enforce: c.changed, "": c.leaving} {
			after, result := admit(t, settings, cluster(mode, stored...), c.stored, c.stored)
			switches := want == rules.Current || want == rules.NotOptedIn
			if got := result.Uses[0].State; got != want || switches == (names(after)[0] == earlier) {
				t.Errorf("%s, in mode %q: it is %s on %s, want %s", name, mode, got, names(after), want)
			}
		}
	}
}

func TestOnlyARealRolloutTakesTheNewNameAlong(t *testing.T) {
	s := cluster(marks.Enforce, certificate(), issued(t), published(earlier, current), published(current, current))
	for name, c := range map[string]struct {
		status appsv1.DeploymentStatus
		want   string
	}{
		"pods are being replaced": {appsv1.DeploymentStatus{ObservedGeneration: 2, Replicas: 3, UpdatedReplicas: 1, ReadyReplicas: 2}, current},
		"no pod has been Ready":   {appsv1.DeploymentStatus{ObservedGeneration: 2, Replicas: 2, UpdatedReplicas: 2}, current},
		"a pod was lost":          {appsv1.DeploymentStatus{ObservedGeneration: 2, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1}, earlier},
		"it was scaled just now":  {appsv1.DeploymentStatus{ObservedGeneration: 1, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1}, earlier},
	} {
		d := annotated(adopted(earlier), marks.RestartOnRenewal, "false")
		d.Generation, d.Spec.Replicas, d.Status = 2, new(int32(2)), c.status
		if stored, _ := admit(t, settings, s, d, d); names(stored)[0] != c.want {
			t.Errorf("%s: it names %q, want %q", name, names(stored)[0], c.want)
		}
	}
}

func TestWhatEndsTheWaitForAnotherName(t *testing.T) {
	var (
		done    = objects{certificate(), issued(t), published(earlier, current), published(current, current)}
		costly  = func(name string) deploy { return with(adopted(name), recreated) }
		onHold  = marks.Copy{Source: source, Hash: "0123456789", Hold: marks.Hold{State: "Widening"}}
		held    = append(done[:4:4], &corev1.Secret{ObjectMeta: meta(earlier)})
		created = append(done[1:4:4], with(annotated(certificate(), marks.Adopted, "secret-hash"), func(c *cmapi.Certificate) { c.Generation = 1 }))
	)
	held[4].SetLabels(onHold.Labels())
	held[4].SetAnnotations(onHold.Annotations())
	for name, c := range map[string]struct {
		mode      string
		cluster   objects
		old, sent deploy
		want      string
	}{
		"the user's rollout":             {marks.Enforce, done, costly(earlier), with(costly(earlier), newImage), current},
		"also after the label has gone":  {"", done, costly(earlier), with(costly(earlier), newImage), source},
		"the controller's permit":        {marks.Enforce, done, costly(earlier), permitting(costly(earlier), current), current},
		"also to leave":                  {"", done, costly(earlier), permitting(costly(earlier), source), source},
		"but not one from an earlier go": {"", done, permitting(costly(earlier), source), permitting(costly(earlier), source), earlier},
		"nor an unchanged apply": {"", done, costly(earlier), with(costly(earlier), func(d deploy) {
			d.Spec.Template.Spec.Volumes[0].Secret.SecretName = source
		}), earlier},
		"a hold keeps certmend's own switch back": {marks.Enforce, held, adopted(earlier), adopted(earlier), earlier},
		"but not the user's":                      {marks.Enforce, held, adopted(earlier), with(adopted(earlier), newImage), current},
		"a new Certificate that issues nothing":   {marks.Enforce, created, deployment(source), deployment(source), source},
		"not even in mid-rollout":                 {marks.Enforce, append(created[:1:1], created[3]), with(deployment(source), midRollout), deployment(source), source},
	} {
		if stored, _ := admit(t, settings, cluster(c.mode, c.cluster...), c.sent, c.old); names(stored)[0] != c.want {
			t.Errorf("%s: it names %q, want %q", name, names(stored)[0], c.want)
		}
	}
}

func TestReloadersListInATemplateChangesOnlyWithARollout(t *testing.T) {
	s := cluster(marks.Enforce, certificate(), issued(t), published(current, current))
	listing := func(d deploy) deploy {
		d.Spec.Template.Annotations = map[string]string{marks.ReloaderNames: source}
		return d
	}
	created, _ := admit(t, settings, s, listing(deployment(source)), nil)
	reapplied, _ := admit(t, settings, s, listing(deployment(source)), created)
	upgraded, _ := admit(t, settings, s, listing(adopted(current)), listing(adopted(current)))
	left, _ := admit(t, settings, cluster("", issued(t), published(current, current)), created, created)
	for i, want := range []string{current, current, source, source} {
		if got := []deploy{created, reapplied, upgraded, left}[i].Spec.Template.Annotations[marks.ReloaderNames]; got != want {
			t.Errorf("step %d: the list is %q, want %q", i, got, want)
		}
	}
}

func TestARolloutInMidRotationIsNotMadeToWaitForAnotherCopy(t *testing.T) {
	for trust, want := range map[string]string{"": current, "both roots": earlier} {
		marked, stored := marks.Copy{Source: source, Hash: "0123456789", Trust: trust}, &corev1.Secret{ObjectMeta: meta(earlier)}
		stored.Labels, stored.Annotations = marked.Labels(), marked.Annotations()
		rolling := with(adopted(earlier), midRollout)
		if after, _ := admit(t, settings, cluster(marks.Enforce, certificate(), issued(t), stored), rolling, rolling); names(after)[0] != want {
			t.Errorf("with the trust %q it names %q, want %q", trust, names(after)[0], want)
		}
	}
}
