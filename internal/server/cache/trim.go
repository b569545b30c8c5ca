package cache

import (
	"maps"
	"slices"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certmend/certmend/internal/core/keypair"
	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/ownership"
	"github.com/certmend/certmend/internal/core/workload"
)

// A rule that starts to read another field must have it kept here.

func ours(key string) bool { return strings.HasPrefix(key, "certmend.io/") }

// only returns the entries whose keys pass, or nil. Maps do not shrink, so it makes a new one.
func only(entries map[string]string, keep func(key string) bool) map[string]string {
	var kept map[string]string
	for key, value := range entries {
		if keep(key) {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[workload.Intern(key)] = value
		}
	}
	return kept
}

// usualLabels are all that most cached objects have left. A map of one entry takes
// over 300 bytes, so those objects share these.
var usualLabels = []map[string]string{
	{marks.Managed: "true"},
	{cmapi.PartOfCertManagerControllerLabelKey: "true"},
	marks.Copy{}.Labels(),
}

func shared(labels map[string]string) map[string]string {
	if i := slices.IndexFunc(usualLabels, func(usual map[string]string) bool { return maps.Equal(usual, labels) }); i >= 0 {
		return usualLabels[i]
	}
	return labels
}

func trimMeta(obj client.Object, keep func(key string) bool) {
	obj.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	obj.SetManagedFields(nil)
	obj.SetNamespace(workload.Intern(obj.GetNamespace()))
	obj.SetLabels(shared(only(obj.GetLabels(), keep)))
	// The streaming list's last event is told by an annotation.
	obj.SetAnnotations(only(obj.GetAnnotations(), func(key string) bool { return keep(key) || key == metav1.InitialEventsAnnotationKey }))
}

func trimNamespace(namespace Head) { trimMeta(namespace, ours) }

func trimService(service Head) {
	trimMeta(service, func(key string) bool { return ours(key) || strings.Contains(key, ".openshift.io/serving-cert-") })
}

func trimInjectable(head Head) {
	trimMeta(head, func(key string) bool { return ours(key) || strings.HasPrefix(key, cmapi.WantInjectAnnotation) })
}

// trimSecret keeps the marks that a copy may get, and other tools' annotations only where cert-manager writes too, since
// only there can they show a conflict. kubectl's annotation holds the data.
func trimSecret(secret Head) {
	if _, issued := secret.Labels[cmapi.PartOfCertManagerControllerLabelKey]; !issued {
		secret.OwnerReferences = nil
		trimMeta(secret, func(key string) bool {
			_, label := secret.Labels[key]
			return label || ours(key) || key != corev1.LastAppliedConfigAnnotation && marks.Follows(key, secret.Annotations[key])
		})
		return
	}
	trimMeta(secret, func(key string) bool {
		if strings.HasPrefix(key, "cert-manager.io/") {
			return key == cmapi.CertificateNameKey || key == cmapi.CommonNameAnnotationKey
		}
		return key != corev1.LastAppliedConfigAnnotation
	})
}

func trimCopy(secret *corev1.Secret) {
	keypair.Condense(secret)
	secret.Namespace, secret.Annotations = workload.Intern(secret.Namespace), only(secret.Annotations, func(string) bool { return true })
	written := metav1.NewTime(ownership.LastWrite(secret))
	if secret.ManagedFields, secret.Labels = nil, shared(secret.Labels); written.After(secret.CreationTimestamp.Time) {
		secret.ManagedFields = []metav1.ManagedFieldsEntry{{Time: &written}}
	}
	if _, ok := secret.Annotations[corev1.LastAppliedConfigAnnotation]; ok {
		secret.Annotations[corev1.LastAppliedConfigAnnotation] = ""
	}
}

// trimTrust keeps no other data, since anyone can give the label to a Secret with a key.
func trimTrust(secret *corev1.Secret) {
	if _, has := secret.Data[cmmeta.TLSCAKey]; !has || len(secret.Data) > 1 {
		secret.Data = map[string][]byte{cmmeta.TLSCAKey: secret.Data[cmmeta.TLSCAKey], "other": nil}
	}
	secret.ManagedFields = nil
	delete(secret.Annotations, corev1.LastAppliedConfigAnnotation)
}

func trimCertificate(cert *cmapi.Certificate) {
	// Whether these two are there tells how the Certificate is deployed.
	_, applied := cert.Annotations[corev1.LastAppliedConfigAnnotation]
	if applied {
		cert.Annotations[corev1.LastAppliedConfigAnnotation] = "{}"
	}
	argo := slices.ContainsFunc(cert.ManagedFields, func(e metav1.ManagedFieldsEntry) bool { return e.Manager == "argocd-controller" })
	trimMeta(cert, func(key string) bool {
		return ours(key) || key == corev1.LastAppliedConfigAnnotation || key == "app.kubernetes.io/instance" && argo ||
			key == cmapi.IssueTemporaryCertificateAnnotation || strings.HasPrefix(key, "meta.helm.sh/") || strings.HasPrefix(key, "argocd.argoproj.io/") || strings.Contains(key, ".fluxcd.io/")
	})
	if argo {
		cert.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "argocd-controller"}}
	}
	if stores := cert.Spec.Keystores; stores != nil {
		if stores.JKS != nil {
			stores.JKS.Password = nil
		}
		if stores.PKCS12 != nil {
			stores.PKCS12.Password = nil
		}
	}
	cert.Status.ACME = nil
	for i := range cert.Status.Conditions {
		cert.Status.Conditions[i].Message = ""
	}
}

func trimIssuer(issuer cmapi.GenericIssuer) {
	trimMeta(issuer, ours)
	*issuer.GetStatus() = cmapi.IssuerStatus{}
}

func trimWorkload(obj client.Object) {
	keep := func(key string) bool { return ours(key) || marks.OfReloader(key) }
	trimMeta(obj, keep)
	w, _ := workload.Of(obj)
	meta := metav1.ObjectMeta{Annotations: only(w.Template.Annotations, keep)}
	spec := workload.SecretsOnly(&w.Template.Spec)
	if len(spec.Volumes) > 0 { // a PodDisruptionBudget may cover a pod that is missing
		meta.Labels = only(w.Template.Labels, func(string) bool { return true })
	}
	*w.Template = corev1.PodTemplateSpec{ObjectMeta: meta, Spec: spec}
	w.Trim()
	if w.Selector != nil { // the same selector, in a fraction of a map's memory
		for key, value := range w.Selector.MatchLabels {
			w.Selector.MatchExpressions = append(w.Selector.MatchExpressions,
				metav1.LabelSelectorRequirement{Key: workload.Intern(key), Operator: metav1.LabelSelectorOpIn, Values: []string{value}})
		}
		w.Selector.MatchLabels = nil
	}
}
