package facts

import (
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/certmend/certmend/internal/core/workload"
)

// A Reader is what the rules may know of a cluster, for one judgement.
//
// A nil or empty answer means that the object is absent. A Reader that cannot
// tell answers the same, and reports it from Err. The rules never modify an
// answer. Lists may come in any order. An empty namespace stands for the
// cluster scope: it selects ClusterIssuers.
type Reader interface {
	// Mode returns the namespace's certmend.io/mode label.
	Mode(namespace string) string

	Certificate(namespace, name string) *cmapi.Certificate
	Certificates(namespace string) []*cmapi.Certificate
	// CertificatesOfSecret returns those whose spec.secretName is the Secret.
	CertificatesOfSecret(namespace, secret string) []*cmapi.Certificate
	// CertificatesOfIssuer returns those that name the issuer, or did so before
	// certmend moved them.
	CertificatesOfIssuer(namespace, issuer string) []*cmapi.Certificate

	Issuer(namespace, name string) cmapi.GenericIssuer
	// IssuersOfSecret returns those whose ACME account key or signing key is the Secret.
	IssuersOfSecret(namespace, secret string) []cmapi.GenericIssuer

	// Secret returns the whole Secret.
	Secret(namespace, name string) *corev1.Secret
	// SecretHead is Secret for callers that need only the metadata and the type.
	SecretHead(namespace, name string) *corev1.Secret
	// Copies returns the heads of certmend's copies of the source Secret.
	Copies(namespace, source string) []*corev1.Secret

	// ServicesOfSecret returns those that ask OpenShift's service-ca to write the Secret.
	ServicesOfSecret(namespace, secret string) []metav1.Object
	// ServiceCARuns reports whether anything shows that service-ca runs in the cluster.
	ServiceCARuns() bool
	// ExternalSecretWrites reports whether an ExternalSecret may write the Secret
	// again. It is false only if each is known to be gone or to write only once.
	ExternalSecretWrites(namespace, secret string) bool

	// Workloads returns those of every kind that certmend adopts.
	Workloads(namespace string) []runtime.Object
	// WorkloadsOfSecret returns those that name the Secret or a copy of it. One that has
	// dropped a Secret from its template is found by the names of its former copies.
	WorkloadsOfSecret(namespace, secret string) []workload.Workload
	// Borrowers returns the Argo Rollouts that make their pods from this workload's template.
	Borrowers(lender workload.Workload) []workload.Workload
	// FreeSecrets returns how many more Secrets the namespace's quotas allow, and whether any limits them.
	FreeSecrets(namespace string) (int64, bool)

	Surroundings
	Dependents

	// Err returns the first question that had no answer, if any.
	Err() error
}
