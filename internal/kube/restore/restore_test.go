package restore_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/certmend/certmend/internal/core/facts"
	"github.com/certmend/certmend/internal/core/keypair"
	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/kube/cluster"
	"github.com/certmend/certmend/internal/kube/restore"
)

const (
	source   = "web-tls"
	copyName = "web-tls-0123456789"
)

type objects = []client.Object

func meta(name string, annotations ...string) metav1.ObjectMeta {
	m := metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(name)}
	for pair := range slices.Chunk(annotations, 2) {
		metav1.SetMetaDataAnnotation(&m, pair[0], pair[1])
	}
	return m
}

func mounting(secret string) corev1.PodSpec {
	return corev1.PodSpec{Volumes: []corev1.Volume{{
		Name: "tls", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret}},
	}}}
}

func adopted(annotations ...string) *appsv1.Deployment {
	records := marks.Records{source: {Copy: copyName}}
	d := &appsv1.Deployment{ObjectMeta: meta("web", append(annotations, marks.Secrets, records.String())...)}
	d.Labels = map[string]string{marks.Managed: "true"}
	d.Spec.Template.Spec = mounting(copyName)
	return d
}

func published(digest string) *corev1.Secret {
	c := marks.Copy{Source: source, Hash: "0123456789", Digest: digest}
	secret := &corev1.Secret{ObjectMeta: meta(copyName)}
	secret.Labels, secret.Annotations = c.Labels(), c.Annotations()
	return secret
}

func trustSecret(issuer string, distrusted ...string) *corev1.Secret {
	record := marks.Rotation{Issuer: issuer + "/ca", Distrusted: distrusted}
	secret := &corev1.Secret{ObjectMeta: meta(marks.TrustName("ca"), marks.Rotating, record.String())}
	secret.Labels = map[string]string{marks.SecretRole: marks.RoleTrust}
	return secret
}

func movedLeaf() *cmapi.Certificate {
	leaf := &cmapi.Certificate{ObjectMeta: meta("web", marks.OriginalIssuer, `{"name":"selfsigned"}`)}
	leaf.Annotations[marks.Adopted] = "ca-chain"
	leaf.Spec.SecretName, leaf.Spec.IssuerRef.Name = source, marks.CAName("web")
	return leaf
}

// summary has a line for each object: what it refers to, and certmend's marks on all but Secrets.
func summary(t *testing.T, c client.Client) (lines []string) {
	t.Helper()
	for _, list := range []client.ObjectList{
		&corev1.NamespaceList{}, &appsv1.DeploymentList{}, &corev1.SecretList{},
		&cmapi.CertificateList{}, &cmapi.IssuerList{}, &cmapi.ClusterIssuerList{},
	} {
		err := cluster.Each(t.Context(), c, list, func(obj client.Object) {
			line := facts.KindOf(obj) + " " + obj.GetName()
			switch typed := obj.(type) {
			case *corev1.Secret:
				lines = append(lines, line)
				return
			case *appsv1.Deployment:
				line += " on " + typed.Spec.Template.Spec.Volumes[0].Secret.SecretName
			case *cmapi.Certificate:
				line += " from " + typed.Spec.IssuerRef.Name
			}
			keys := slices.AppendSeq(slices.Sorted(maps.Keys(obj.GetLabels())), maps.Keys(obj.GetAnnotations()))
			for _, key := range slices.Sorted(slices.Values(keys)) {
				line += " +" + strings.TrimPrefix(key, marks.Prefix)
			}
			if _, isNamespace := obj.(*corev1.Namespace); !isNamespace || len(keys) > 0 {
				lines = append(lines, line)
			}
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return lines
}

func TestRun(t *testing.T) {
	var (
		original = &corev1.Secret{ObjectMeta: meta(source)}
		intact   = published(keypair.Digest(nil))
		rotated  = meta("ca", marks.Rotate, marks.RotateRequest{Distrust: []string{"old"}}.String())
		company  = &cmapi.ClusterIssuer{ObjectMeta: metav1.ObjectMeta{Name: "ca", Annotations: rotated.Annotations}}
		root     = &corev1.Secret{ObjectMeta: meta(marks.CAName("web"))}
		shop     = restore.Options{Namespace: "shop"}
		running  = adopted()
	)
	running.Status.Replicas = 1
	root.Labels = map[string]string{marks.SecretRole: marks.RoleRoot}

	for name, c := range map[string]struct {
		options restore.Options
		objects objects
		want    []string
		err     string
	}{
		"a workload goes back, and its copy is removed": {
			options: shop, objects: objects{adopted(), original, intact},
			want: []string{"Deployment web on web-tls", "Secret web-tls"},
		},
		"the user's own skip stays": {
			options: shop, objects: objects{adopted(marks.Skip, "stale-pod"), original, intact},
			want: []string{"Deployment web on web-tls +skip", "Secret web-tls"},
		},
		"a copy stays while a pod uses it": {
			options: shop,
			objects: objects{adopted(), original, intact, &corev1.Pod{ObjectMeta: meta("web-0"), Spec: mounting(copyName)}},
			want:    []string{"Deployment web on web-tls", "Secret web-tls", "Secret " + copyName},
		},
		"and so does its record": {
			options: shop,
			objects: objects{running, original, intact, &corev1.Pod{ObjectMeta: meta("web-0"), Spec: mounting(copyName)}},
			want:    []string{"Deployment web on web-tls +former-copies +managed", "Secret web-tls", "Secret " + copyName},
		},
		"the record goes with the copy": {
			options: shop, objects: objects{running, original, intact},
			want: []string{"Deployment web on web-tls", "Secret web-tls"},
		},
		"a workload without an original keeps its copy": {
			options: shop, objects: objects{adopted(), intact}, err: `since Secret "web-tls" is missing`,
			want: []string{"Deployment web on " + copyName + " +managed +secrets", "Secret " + copyName},
		},
		"a Secret that only has a copy's marks stays": {
			options: shop, objects: objects{original, published("forged")},
			want: []string{"Secret web-tls", "Secret " + copyName},
		},
		"a dry run changes nothing": {
			options: restore.Options{Namespace: "shop", DryRun: true}, objects: objects{adopted(), original, intact},
			want: []string{
				"Namespace shop +mode", "Deployment web on " + copyName + " +managed +secrets",
				"Secret web-tls", "Secret " + copyName,
			},
		},
		"a generated CA stays in service": {
			options: shop, objects: objects{movedLeaf(), root, &cmapi.Issuer{ObjectMeta: meta(root.Name)}},
			want: []string{
				"Secret web-certmend-ca", "Certificate web from web-certmend-ca +original-issuer", "Issuer web-certmend-ca",
			},
		},
		"a leaf whose CA is missing goes back to its issuer": {
			options: shop, objects: objects{movedLeaf()}, want: []string{"Certificate web from selfsigned"},
		},
		"an Issuer loses the request to rotate, and its trust Secret": {
			options: shop, objects: objects{&cmapi.Issuer{ObjectMeta: rotated}, trustSecret("Issuer")},
			want: []string{"Issuer ca"},
		},
		"the record of a distrust stays": {
			options: shop, objects: objects{&cmapi.Issuer{ObjectMeta: rotated}, trustSecret("Issuer", "old")},
			want: []string{"Secret ca-certmend-trust", "Issuer ca"},
		},
		"one namespace leaves a ClusterIssuer alone": {
			options: shop, objects: objects{company, trustSecret("ClusterIssuer")},
			want: []string{"Secret ca-certmend-trust", "ClusterIssuer ca +rotate"},
		},
		"all namespaces do not": {objects: objects{company, trustSecret("ClusterIssuer")}, want: []string{"ClusterIssuer ca"}},
	} {
		t.Run(name, func(t *testing.T) {
			builder := fake.NewClientBuilder().WithScheme(cluster.Scheme()).WithObjects(&corev1.Namespace{
				ObjectMeta: metav1.ObjectMeta{Name: "shop", Labels: map[string]string{marks.Mode: marks.Enforce}},
			})
			for _, obj := range c.objects {
				builder.WithRuntimeObjects(obj.DeepCopyObject())
			}
			stored := builder.Build()
			for _, run := range []string{"first", "second"} {
				err := restore.Run(t.Context(), stored, c.options)
				if (err != nil) != (c.err != "") || !strings.Contains(fmt.Sprint(err), c.err) {
					t.Fatalf("the %s run ends with %v, want %q", run, err, c.err)
				}
				if diff := cmp.Diff(c.want, summary(t, stored)); diff != "" {
					t.Fatalf("after the %s run (-want +got):\n%s", run, diff)
				}
			}
		})
	}
}

func TestADryRunMarksACostlyRestart(t *testing.T) {
	for strategy, costly := range map[appsv1.DeploymentStrategyType]bool{
		appsv1.RecreateDeploymentStrategyType: true, appsv1.RollingUpdateDeploymentStrategyType: false,
	} {
		d := adopted()
		d.Spec.Strategy.Type, d.Status.ReadyReplicas = strategy, 1
		stored := fake.NewClientBuilder().WithScheme(cluster.Scheme()).WithObjects(
			&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}, d, &corev1.Secret{ObjectMeta: meta(source)}, published(keypair.Digest(nil)),
		).Build()
		var said []string
		err := restore.Run(t.Context(), stored, restore.Options{Namespace: "shop", DryRun: true, Report: func(line string) { said = append(said, line) }})
		const marked = `would put the original Secret names back in Deployment "shop/web"; COSTLY: it would leave no pod Ready`
		if err != nil || slices.Contains(said, marked) != costly {
			t.Errorf("under %s it says %q, and ends with %v", strategy, said, err)
		}
	}
}

func TestARestoreInMidRotationWarnsOfTheSplitAndGoesOn(t *testing.T) {
	for trust, warns := range map[string]bool{"": false, "both roots": true} {
		copied := published(keypair.Digest(nil))
		marked, _ := marks.ReadCopy(copied)
		marked.Trust = trust
		copied.Annotations = marked.Annotations()
		stored := fake.NewClientBuilder().WithScheme(cluster.Scheme()).WithObjects(
			&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}, adopted(), &corev1.Secret{ObjectMeta: meta(source)}, copied,
		).Build()

		var said strings.Builder
		err := restore.Run(t.Context(), stored, restore.Options{Namespace: "shop", Report: func(line string) { said.WriteString(line) }})
		if err != nil || strings.Contains(said.String(), "will not trust each other") != warns {
			t.Errorf("with the trust %q it ends with %v, and says: %s", trust, err, said.String())
		}
		if diff := cmp.Diff([]string{"Deployment web on web-tls", "Secret web-tls"}, summary(t, stored)); diff != "" {
			t.Errorf("with the trust %q (-want +got):\n%s", trust, diff)
		}
	}
}
