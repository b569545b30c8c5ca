package status_test

import (
	"strings"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	it "github.com/certmend/certmend/internal/cli/inventory/inventorytest"
	"github.com/certmend/certmend/internal/cli/status"
	"github.com/certmend/certmend/internal/core/keypair"
	"github.com/certmend/certmend/internal/core/keypair/keypairtest"
	"github.com/certmend/certmend/internal/core/marks"
)

func TestRotation(t *testing.T) {
	old, next := keypairtest.NewNode(t, "root", nil, inDays(-9), inDays(200)), keypairtest.NewNode(t, "root#2", nil, inDays(-1), inDays(300))
	oldID, nextID := keypair.RootID(old.Certificate), keypair.RootID(next.Certificate)
	web, site := keypairtest.NewNode(t, "web", old, inDays(-2), inDays(88)), keypairtest.NewNode(t, "site", next, inDays(-1), inDays(89))

	for kind, namespace := range map[string]string{cmapi.IssuerKind: it.Namespace, cmapi.ClusterIssuerKind: ""} {
		t.Run(kind, func(t *testing.T) {
			trust := &corev1.Secret{ObjectMeta: it.Meta(marks.TrustName("ca")), Data: map[string][]byte{"ca.crt": keypair.EncodePEM(next.Certificate, old.Certificate)}}
			trust.Labels = map[string]string{marks.SecretRole: marks.RoleTrust}
			trust.Annotations = map[string]string{marks.Rotating: marks.Rotation{Issuer: kind + "/ca", Step: marks.Widening, Awaited: []string{"Pod shop/web-0"}}.String()}
			issuer := it.Objects{it.CAIssuer("ca"), trust}
			if namespace == "" {
				issuer[0], trust.Namespace = &cmapi.ClusterIssuer{ObjectMeta: metav1.ObjectMeta{Name: "ca"}, Spec: it.CAIssuer("ca").Spec}, "cert-manager"
			}
			ofKind := func(c *cmapi.Certificate) { c.Spec.IssuerRef.Kind = kind }
			issued := it.Issued("web", "ca", web.Data(nil, old), ofKind)
			report := read(t, issuer, issued, adopted("web", it.Copy(issued, web.Data(nil, old, next), marks.Hold{}), nil), it.Issued("site", "ca", site.Data(nil, next), ofKind))

			want := []status.Issuer{{
				Kind: kind, Namespace: namespace, Name: "ca", Step: marks.Widening, Awaited: []string{"Pod shop/web-0"},
				Roots: []status.Root{{ID: nextID, Subject: "CN=root", Expires: next.NotAfter}, {ID: oldID, Subject: "CN=root", Expires: old.NotAfter}},
				Members: []status.Member{
					{Namespace: "shop", Name: "site", Root: nextID, Reason: "no workload uses a copy of it"}, {Namespace: "shop", Name: "web", Root: oldID, Inside: true},
				},
			}}
			if diff := cmp.Diff(want, report.Issuers); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			var out strings.Builder
			if err := report.WriteTable(&out, time.Now(), false); err != nil {
				t.Fatal(err)
			}
			for _, text := range []string{
				"Step: Widening: waiting until the pods have the new root", `"CN=root", earlier, with 1 member, until 20`,
				"Inside: shop/web Outside: shop/site (no workload uses a copy of it) Awaited: Pod shop/web-0", "1 of 1 workload protected",
			} {
				if !strings.Contains(strings.Join(strings.Fields(out.String()), " "), text) {
					t.Errorf("%q is missing from:\n%s", text, out.String())
				}
			}
		})
	}
}

// The step on the trust Secret is then out of date.
func TestAnIssuersWarningShowsWhileItsTrustSecretCannotBeWritten(t *testing.T) {
	trust := &corev1.Secret{ObjectMeta: it.Meta(marks.TrustName("ca"))}
	trust.Labels = map[string]string{marks.SecretRole: marks.RoleTrust}
	trust.Annotations = map[string]string{marks.Rotating: marks.Rotation{Issuer: "Issuer/ca", Step: marks.Steady}.String()}
	event := func(kind, reason string) *corev1.Event {
		return &corev1.Event{
			ObjectMeta: it.Meta(reason), InvolvedObject: corev1.ObjectReference{Kind: cmapi.IssuerKind, Namespace: it.Namespace, Name: "ca"},
			Type: kind, Reason: reason, LastTimestamp: metav1.Now(),
		}
	}
	report := read(t, it.Objects{it.CAIssuer("ca"), trust, event(corev1.EventTypeWarning, "TrustSplit"), event(corev1.EventTypeNormal, "Rotating")},
		it.Issued("web", "ca", keypairtest.SelfSigned(t, time.Hour)))
	var out strings.Builder
	if err := report.WriteTable(&out, time.Now(), false); err != nil {
		t.Fatal(err)
	}
	if text := out.String(); !strings.Contains(text, "TrustSplit") || strings.Contains(text, "Rotating") {
		t.Errorf("it prints:\n%s", text)
	}
}
