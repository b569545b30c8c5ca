package rules

import (
	"slices"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/certmend/certmend/internal/core/facts"
	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/workload"
)

// HasLeftovers reports whether the cluster shows that certmend has worked on the
// request's object: a workload names or has named a copy or a trust Secret that exists, a pod names one
// that a stored workload has on record, or a Certificate has a generated CA. What the request says of itself is no proof.
func HasLeftovers(cluster facts.Reader, request Request) bool {
	if cert, ok := request.Object.(*cmapi.Certificate); ok {
		stored := cluster.Certificate(cert.Namespace, cert.Name)
		return stored != nil && marks.UsesGeneratedCA(stored) || rootSecret(cluster, cert) != nil
	}
	if pod, ok := request.Object.(*corev1.Pod); ok {
		return slices.ContainsFunc(workload.Refs(&pod.Spec), func(ref workload.Ref) bool {
			source, _ := recordsOf(cluster, pod.Namespace, *ref.Name)
			return source != ""
		})
	}
	return namesPublishedSecret(cluster, request.Object) || namesPublishedSecret(cluster, request.Old)
}

func namesPublishedSecret(cluster facts.Reader, obj runtime.Object) bool {
	w, ok := workload.Of(obj)
	if !ok {
		return false
	}
	var names []string
	for _, ref := range workload.Refs(&w.Template.Spec) {
		names = append(names, *ref.Name)
	}
	records, _ := marks.ReadRecords(w.GetAnnotations()) // bad-input reports it
	for _, record := range records {
		names = append(names, record.Previous)
	}
	former := marks.List(w.GetAnnotations()[marks.FormerCopies])
	names = append(names, former[max(0, len(former)-formerCopiesKept):]...)
	return slices.ContainsFunc(names, func(name string) bool {
		worthReading := marks.LooksHashed(name) || marks.LooksLikeTrust(name)
		return worthReading && isPublished(cluster.SecretHead(w.GetNamespace(), name))
	})
}

// isPublished reports whether the Secret, which may be nil, is marked as a copy or as a trust Secret.
func isPublished(secret *corev1.Secret) bool {
	if secret == nil {
		return false
	}
	_, isCopy := marks.ReadCopy(secret)
	_, isTrust := marks.ReadRotation(secret)
	return isCopy || isTrust
}
