package integration

import (
	"errors"
	"slices"
	"strings"
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/kube/restore"
	"github.com/certmend/certmend/test/harness"
)

func TestSupersededCopyIsRenewedUntilNothingUsesIt(t *testing.T) {
	t.Parallel()
	for name, hold := range map[string]func(*scene, *appsv1.Deployment) (release func()){
		"a pod": func(s *scene, d *appsv1.Deployment) func() {
			pod := s.pod(d, "old", corev1.PodRunning)
			return func() { s.delete(pod) }
		},
		"a ReplicaSet": func(s *scene, d *appsv1.Deployment) func() {
			rs := &appsv1.ReplicaSet{ObjectMeta: s.meta("old"), Spec: appsv1.ReplicaSetSpec{Selector: d.Spec.Selector, Template: d.Spec.Template}}
			s.create(rs)
			return func() { s.edit(rs, func() { rs.Spec.Replicas = new(int32(0)) }) }
		},
		"a paused Deployment": func(s *scene, d *appsv1.Deployment) func() {
			s.edit(d, func() { d.Spec.Paused = true })
			return func() { s.edit(d, func() { d.Spec.Paused = false }) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, marks.Enforce).withCA()
			a := s.install("ca")
			old, release := named(a.deployment), hold(s, a.deployment)
			s.edit(a.cert, func() { a.cert.Spec.DNSNames = []string{"web.example.com"} })
			if a.deployment.Spec.Paused { // only a change of its own takes the new name
				harness.Eventually(t, "the new copy is published", s.follows(copyName(a.cert), source))
				s.edit(a.deployment, func() { a.deployment.Spec.Template.Spec.Containers[0].Image = "app:next" })
			}
			s.awaitProtected(a.deployment, a.cert)
			s.renew(a.cert)
			harness.Eventually(t, "the old copy has the renewal", s.follows(old, source))
			harness.Consistently(t, 2*quiet, "the old copy stays", s.follows(old, source))
			release()
			harness.Eventually(t, "the old copy is removed", s.noSecret(old))
		})
	}
}

// undo does what "kubectl rollout undo" does: it sends an earlier template and its annotations.
// One that would change nothing of the user's is refused, and leaves the Deployment as it is.
func (s *scene) undo(d, revision *appsv1.Deployment) {
	s.Helper()
	s.write(d, func() {
		d.Spec.Template, d.Annotations = *revision.Spec.Template.DeepCopy(), revision.DeepCopy().Annotations
	}, func() error {
		err := s.user.Update(s.Context(), d, client.FieldOwner("kubectl-rollout"))
		if err != nil && strings.Contains(err.Error(), "would change nothing of yours") {
			return s.reload(d)
		}
		return err
	})
}

func TestUndoLandsOnTheCurrentCopyAndLeavesHelmTheOwner(t *testing.T) {
	t.Parallel()
	s := newScene(t, marks.Enforce).withCA()
	a := s.install("ca")
	revision := a.deployment.DeepCopy()
	s.edit(a.cert, func() { a.cert.Spec.DNSNames = []string{"web.example.com"} })
	s.awaitProtected(a.deployment, a.cert)
	harness.Eventually(t, "the old copy is gone", s.noSecret(named(revision)))

	check(t, s.reload(a.deployment))
	idle := a.deployment.DeepCopy()
	idle.Spec.Template, idle.Annotations, idle.ResourceVersion = revision.Spec.Template, revision.Annotations, ""
	err := s.user.Update(t.Context(), idle, client.FieldOwner("kubectl"))
	check(t, expect(err != nil && strings.Contains(err.Error(), "--to-revision"), "an undo to another hash alone draws %v", err))
	revision.Annotations = nil
	revision.Spec.Template.Annotations = map[string]string{"build": "0"}
	s.undo(a.deployment, revision)
	if named(a.deployment) != copyName(a.cert) || a.deployment.Spec.Template.Annotations["build"] != "0" {
		t.Errorf("after the undo it names %q, in build %q", named(a.deployment), a.deployment.Spec.Template.Annotations["build"])
	}
	if got := managersOf(a.deployment, "secretName"); !slices.Equal(got, []string{"helm"}) {
		t.Errorf("the name belongs to %q", got)
	}
	s.apply(harness.Deployment(s.ns, "web", source))
}

func TestReplaceKeepsTheRewrites(t *testing.T) {
	t.Parallel()
	s := newScene(t, marks.Enforce)
	a := s.installMoved()
	history := s.history(a.deployment)
	s.edit(a.deployment, func() {
		plain := harness.Deployment(s.ns, "web", source)
		a.deployment.Labels, a.deployment.Annotations, a.deployment.Spec = plain.Labels, nil, plain.Spec
	})
	s.edit(a.cert, func() {
		a.cert.Labels, a.cert.Annotations, a.cert.Spec = nil, nil, harness.Certificate(s.ns, "web", "selfsigned").Spec
	})
	s.wantRollouts(history)
	if a.deployment.Labels[marks.Managed] != "true" || !marks.UsesGeneratedCA(a.cert) {
		t.Errorf("the Deployment's labels are %v, and the issuer is %v", a.deployment.Labels, a.cert.Spec.IssuerRef)
	}
}

func TestLeaving(t *testing.T) {
	t.Parallel()
	skip := func(s *scene, obj client.Object) {
		s.edit(obj, func() { obj.GetAnnotations()[marks.Skip] = "secret-hash" })
	}
	for name, leave := range map[string]func(*scene, app){
		"by label":                   func(s *scene, _ app) { s.setMode("") },
		"by skip on the workload":    func(s *scene, a app) { skip(s, a.deployment) },
		"by skip on the Certificate": func(s *scene, a app) { skip(s, a.cert) },
		"by skip on the Secret":      func(s *scene, _ app) { skip(s, s.mustSecret(source)) },
		"by restore, with the server": func(s *scene, _ app) {
			check(s, restore.Run(s.Context(), env.Client, restore.Options{Namespace: s.ns}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, marks.Enforce)
			a := s.installMoved()
			history, published, pod := s.history(a.deployment), named(a.deployment), s.pod(a.deployment, "old", corev1.PodRunning)

			leave(s, a)
			harness.Eventually(t, "the workload has left", s.names(a.deployment, source))
			s.awaitEvent("web", "Restored", "secret-hash")
			s.renew(a.cert)
			harness.Eventually(t, "the copy that a pod uses is still renewed", s.follows(published, source))
			check(t, s.signedBy(a.cert, generated)())
			s.delete(pod)
			harness.Eventually(t, "the copy is removed, and its record", func() error { return errors.Join(s.noCopies(), s.unmarked(a.deployment)()) })
			s.apply(harness.Deployment(s.ns, "web", source))
			s.wantRollouts(history, source)
		})
	}
}

func TestGeneratedCAServesUntilTheUsersIssuerIsAppliedAgain(t *testing.T) {
	t.Parallel()
	s := newScene(t, marks.Enforce)
	a := s.installMoved()
	revision := a.deployment.DeepCopy()
	s.setMode("")
	harness.Eventually(t, "the copy is removed", s.noCopies)
	check(t, s.signedBy(a.cert, generated)())

	// A GitOps tool applies at once, and the CA stays until the next issuance.
	applied := harness.Certificate(s.ns, "web", "selfsigned")
	if s.apply(applied); applied.Spec.IssuerRef.Name != generated {
		t.Errorf("the apply made its issuer %q", applied.Spec.IssuerRef.Name)
	}
	s.renew(a.cert)
	s.awaitIssuer(a.cert, "selfsigned")
	harness.Eventually(t, "nothing of certmend's is left", func() error {
		return errors.Join(s.unmarked(a.cert)(), s.gone(&cmapi.Issuer{ObjectMeta: s.meta(generated)})())
	})

	// The webhook no longer sees this Deployment, so only the controller can help.
	s.undo(a.deployment, revision)
	harness.Eventually(t, "an undo to a copy that is gone is mended", func() error {
		return errors.Join(s.names(a.deployment, source)(), s.unmarked(a.deployment)())
	})
}

func TestLeavingWaitsForASoundOriginal(t *testing.T) {
	t.Parallel()
	s := newScene(t, marks.Enforce).withCA()
	a := s.install("ca")
	published := s.mustSecret(named(a.deployment))
	s.delete(a.cert)
	harness.Eventually(t, "cert-manager has let go of the Secret", func() error {
		check(t, client.IgnoreNotFound(env.Client.Delete(t.Context(), &corev1.Secret{ObjectMeta: s.meta(source)})))
		return s.noSecret(source)()
	})
	err := restore.Run(t.Context(), env.Client, restore.Options{Namespace: s.ns})
	if err == nil || !strings.Contains(err.Error(), `since Secret "web-tls" is missing`) {
		t.Errorf("restore returned %v", err)
	}
	harness.Consistently(t, quiet, "the workload keeps its copy", func() error { return errors.Join(s.names(a.deployment, published.Name)(), s.holds(published)()) })

	s.create(&corev1.Secret{ObjectMeta: s.meta(source), Type: corev1.SecretTypeTLS, Data: published.Data})
	harness.Eventually(t, "the workload has left", s.names(a.deployment, source))
}
