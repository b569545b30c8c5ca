package model

import (
	"errors"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/certmend/certmend/internal/cli/adopt"
	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/kube/restore"
	"github.com/certmend/certmend/test/harness"
)

// Each member of the quorum is a StatefulSet of its own, with a Certificate of its own.
func TestAdoptAndRestoreTakeAQuorumsMembersInTurn(t *testing.T) {
	t.Parallel()
	const quorum = "quorum"
	s, members := newSite(t, "").importCA(), []string{"a", "b", "c"}
	for _, name := range members {
		s.apply(harness.Certificate(s.ns, name, "ca"))
		s.awaitIssued(name)
		d := harness.Deployment(s.ns, name, name+"-tls")
		d.Spec.Template.Labels = map[string]string{appLabel: name, quorum: "db"}
		s.apply(statefulSet(d, appsv1.RollingUpdateStatefulSetStrategyType))
	}
	s.apply(&policyv1.PodDisruptionBudget{ObjectMeta: s.meta(quorum), Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: map[string]string{quorum: "db"}}, MinAvailable: new(intstr.FromInt32(2)),
	}})
	onCopies := func(want bool) condition {
		return func(now snapshot) (err error) {
			for _, name := range members {
				set, pods := find[*appsv1.StatefulSet](now, name), now.running(name)
				done := len(pods) == 1 && set.Status.ReadyReplicas == 1 && (mounted(&pods[0].Spec) != name+"-tls") == want
				err = errors.Join(err, expect(done, "%s is not there yet", name))
			}
			return err
		}
	}
	// No new pod is admitted for a while, so that each rollout which has started leaves a gap.
	oneAtATime := func() {
		t.Helper()
		s.await("a member restarts", func(now snapshot) error { return expect(len(all[*corev1.Pod](now)) < 3, "none does") })
		s.keep(maxWait, "the others stay", func(now snapshot) error {
			return expect(len(all[*corev1.Pod](now)) == 2, "there are %d pods", len(all[*corev1.Pod](now)))
		})
		s.refuse()
	}
	s.await("they run", onCopies(false))
	s.setMode(marks.Enforce)

	s.refuse(anyPod)
	check(t, adopt.Run(t.Context(), commandLine, adopt.Options{Namespace: s.ns, Report: func(string) {}}))
	oneAtATime()
	s.await("all are adopted", onCopies(true))

	s.refuse(anyPod)
	restored := make(chan error, 1)
	go func() { restored <- restore.Run(t.Context(), commandLine, restore.Options{Namespace: s.ns}) }()
	oneAtATime()
	check(t, <-restored)
	s.await("all are restored", onCopies(false))
}
