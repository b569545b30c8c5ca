package model

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/cert-manager/cert-manager/pkg/util/pki"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/test/harness"
)

// A site is one test's namespace, in which workloads get pods and pods get files.
type site struct {
	*testing.T
	ns string
	// lazyKubelet makes a pod's files change only when the pod does. A real
	// kubelet takes a minute or two otherwise, far more than any deadline here.
	lazyKubelet atomic.Bool
	tally       tally

	mu       sync.Mutex
	mounts   map[types.UID]mount
	rollouts []rollout
}

// A rollout is a change of a Deployment's template.
type rollout struct {
	*appsv1.Deployment
	seen time.Time
}

func newSite(t *testing.T, mode string) *site {
	t.Helper()
	s := &site{T: t, ns: env.Namespace(t, mode), mounts: map[types.UID]mount{}}
	sites.Store(s.ns, s)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(s.describe())
		}
		s.clear()
	})
	s.awaitEnforced(mode == marks.Enforce)
	return s
}

// clear empties the namespace, so that it costs the tests after it nothing.
func (s *site) clear() {
	sites.Delete(s.ns)
	for _, kind := range kinds {
		check(s, env.Client.DeleteAllOf(context.Background(), kind.object, client.InNamespace(s.ns)))
	}
}

func (s *site) setMode(mode string) {
	s.Helper()
	check(s, env.SetMode(s.Context(), s.ns, mode))
	s.awaitEnforced(mode == marks.Enforce)
}

func (s *site) awaitEnforced(want bool) {
	s.Helper()
	harness.Eventually(s, "the mode has arrived", func() error {
		probe := harness.Certificate(s.ns, "probe", "none")
		err := env.Client.Create(s.Context(), probe, client.DryRunAll)
		return errors.Join(err, expect((probe.Annotations[marks.Adopted] != "") == want, "a Certificate gets %v", probe.Annotations))
	})
}

func (s *site) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.ns, Name: name}
}

// apply is a GitOps tool's.
func (s *site) apply(objects ...client.Object) {
	s.Helper()
	for _, object := range objects {
		check(s, harness.Apply(s.Context(), env.Client, "gitops", object, client.ForceOwnership))
	}
}

// remove deletes what exists of the objects.
func (s *site) remove(objects ...client.Object) {
	s.Helper()
	for _, object := range objects {
		check(s, client.IgnoreNotFound(env.Client.Delete(s.Context(), object)))
	}
}

// put writes a TLS Secret by hand.
func (s *site) put(name string, content files) {
	s.Helper()
	s.apply(&corev1.Secret{ObjectMeta: s.meta(name), Type: corev1.SecretTypeTLS, Data: content})
}

// withCA adds the Issuer "ca", whose root is in the Secret "ca-tls" and gets a new key at each renewal.
func (s *site) withCA() *site {
	s.Helper()
	ca := harness.CACertificate(s.ns, "ca", "root")
	ca.Spec.PrivateKey.RotationPolicy = cmapi.RotationPolicyAlways
	s.apply(harness.SelfSignedIssuer(s.ns, "root"), ca)
	s.awaitIssued("ca")
	s.apply(harness.CAIssuer(s.ns, "ca", "ca-tls"))
	return s
}

// importCA is withCA for a root that comes from elsewhere, which is quicker.
func (s *site) importCA() *site {
	s.Helper()
	key, err := pki.GenerateECPrivateKey(pki.ECCurve256)
	check(s, err)
	template, err := pki.CertificateTemplateFromCertificate(harness.CACertificate(s.ns, "ca", ""))
	check(s, err)
	root, _, err := pki.SignCertificate(template, template, key.Public(), key)
	check(s, err)
	keyPEM, err := pki.EncodeECPrivateKey(key)
	check(s, err)
	s.put("ca-tls", files{"tls.crt": root, "tls.key": keyPEM})
	s.apply(harness.CAIssuer(s.ns, "ca", "ca-tls"))
	return s
}

// statefulSet returns a StatefulSet with the Deployment's pods.
func statefulSet(d *appsv1.Deployment, strategy appsv1.StatefulSetUpdateStrategyType) *appsv1.StatefulSet {
	return &appsv1.StatefulSet{ObjectMeta: d.ObjectMeta, Spec: appsv1.StatefulSetSpec{
		Replicas: d.Spec.Replicas, Selector: d.Spec.Selector, Template: d.Spec.Template, UpdateStrategy: appsv1.StatefulSetUpdateStrategy{Type: strategy},
	}}
}

func restarting(d *appsv1.Deployment) *appsv1.Deployment {
	metav1.SetMetaDataAnnotation(&d.ObjectMeta, marks.RestartOnRenewal, "true")
	return d
}

// renew returns the new content of the Certificate's Secret.
func (s *site) renew(name string) files {
	s.Helper()
	s.awaitIssued(name)
	check(s, env.Renew(s.Context(), harness.Certificate(s.ns, name, "")))
	return s.awaitIssued(name)
}

func (s *site) record(old, current client.Object) {
	if pod, ok := current.(*corev1.Pod); ok {
		s.tally.record(pod)
	}
	before, _ := old.(*appsv1.Deployment)
	if d, ok := current.(*appsv1.Deployment); ok && before != nil && revision(&before.Spec.Template) != revision(&d.Spec.Template) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.rollouts = append(s.rollouts, rollout{d, time.Now()})
	}
}

// webRollouts returns the rollouts of the Deployment web since it was created.
func (s *site) webRollouts() []rollout {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.rollouts), func(r rollout) bool { return r.Name != web })
}

func (r rollout) String() string { return r.seen.Format("04:05.0 ") + mounted(&r.Spec.Template.Spec) }

// describe lists what is needed to understand a failure.
func (s *site) describe() string {
	ctx := context.Background()
	now, err := read(ctx, env.Client, s.ns)
	var events corev1.EventList
	err = errors.Join(err, env.Client.List(ctx, &events, client.InNamespace(s.ns), client.MatchingFields{"source": marks.Manager}))
	var text strings.Builder
	fmt.Fprintf(&text, "namespace %s (error: %v)\n", s.ns, err)
	for _, object := range now {
		fmt.Fprintf(&text, "%T %s", object, object.GetName())
		if pod, ok := object.(*corev1.Pod); ok {
			fmt.Fprintf(&text, " %s on %s, terminating=%t", pod.Status.Phase, mounted(&pod.Spec), pod.DeletionTimestamp != nil)
		}
		for key, value := range object.GetAnnotations() {
			if name, ours := strings.CutPrefix(key, "certmend.io/"); ours {
				fmt.Fprintf(&text, " %s=%.200s", name, value)
			}
		}
		text.WriteByte('\n')
	}
	for _, e := range events.Items {
		fmt.Fprintf(&text, "%s %s on %s: %s\n", e.LastTimestamp.Format("04:05"), e.Reason, e.InvolvedObject.Name, e.Message)
	}
	return text.String()
}
