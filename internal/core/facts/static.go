package facts

import (
	"maps"
	"slices"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/workload"
)

// Static is a facts.Reader of objects in memory. The zero value is an empty
// cluster in which no namespace has opted in.
type Static struct {
	// DefaultMode is the mode of the namespaces that were not added.
	DefaultMode string
	// Partial says that the cluster may hold more than was added, as with manifests.
	// A service-ca annotation is then taken at its word, and an ExternalSecret
	// that was not added is assumed to exist.
	Partial bool
	// OpenShift says that the cluster has OpenShift's APIs.
	OpenShift bool

	modes           map[string]string
	certificates    table[*cmapi.Certificate]
	issuers         table[cmapi.GenericIssuer]
	secrets         table[*corev1.Secret]
	services        table[metav1.Object]
	workloads       table[runtime.Object]
	externalSecrets table[*ExternalSecret]
	serviceCASeen   bool
	around          surroundings
}

// What a table's objects are found by.
const (
	byNamespace = iota
	bySecret
	byIssuer
	byServiceName
	byLender
)

// Add stores the object, in place of one with the same kind and name. [Kinds] lists
// those that the rules ask for. The object must not be modified afterwards.
func (s *Static) Add(obj metav1.Object) {
	s.around.add(obj)
	namespace := obj.GetNamespace()
	id := types.NamespacedName{Namespace: namespace, Name: obj.GetName()}
	secretKey := func(name string) key { return key{bySecret, namespace, name} }
	switch o := obj.(type) {
	case *corev1.Namespace:
		if s.modes == nil {
			s.modes = map[string]string{}
		}
		s.modes[o.Name] = o.Labels[marks.Mode]
	case *cmapi.Certificate:
		keys := []key{{byNamespace, namespace, ""}, secretKey(o.Spec.SecretName)}
		for _, issuer := range IssuersOf(o) {
			keys = append(keys, key{byIssuer, issuer.Namespace, issuer.Name})
		}
		for _, name := range ServiceNamesOf(o) {
			keys = append(keys, key{byServiceName, "", name})
		}
		s.certificates.put(id, o, keys...)
	case cmapi.GenericIssuer:
		if _, ok := o.(*cmapi.ClusterIssuer); ok {
			namespace, id.Namespace = "", ""
		}
		var keys []key
		for _, name := range KeySecretsOf(o) {
			keys = append(keys, secretKey(name))
		}
		s.issuers.put(id, o, keys...)
	case *corev1.Secret:
		if c, ok := marks.ReadCopy(o); ok {
			s.secrets.put(id, o, secretKey(c.Source))
		} else {
			s.secrets.put(id, o)
		}
	case *corev1.Service:
		s.serviceCASeen = s.serviceCASeen || marks.SeenByServiceCA(o)
		s.services.put(id, o, secretKey(marks.ServiceCA(o, marks.ServiceCAClaim)))
	case *ExternalSecret:
		s.externalSecrets.put(id, o, secretKey(o.Target()))
	case runtime.Object:
		if w, ok := workload.Of(o); ok {
			id.Name = w.Kind + "/" + id.Name
			keys := []key{{byNamespace, namespace, ""}}
			if w.BorrowsTemplate() {
				keys = append(keys, key{byLender, namespace, workload.Deployment + "/" + w.Lender()})
			}
			for _, secret := range w.IndexedSecrets() {
				keys = append(keys, secretKey(secret))
			}
			s.workloads.put(id, o, keys...)
		}
	}
}

// Mode implements facts.Reader.
func (s *Static) Mode(namespace string) string {
	if mode, ok := s.modes[namespace]; ok {
		return mode
	}
	return s.DefaultMode
}

// Certificate implements facts.Reader.
func (s *Static) Certificate(namespace, name string) *cmapi.Certificate {
	return s.certificates.get(namespace, name)
}

// Certificates implements facts.Reader.
func (s *Static) Certificates(namespace string) []*cmapi.Certificate {
	return s.certificates.find(key{byNamespace, namespace, ""})
}

// CertificatesOfSecret implements facts.Reader.
func (s *Static) CertificatesOfSecret(namespace, secret string) []*cmapi.Certificate {
	return s.certificates.find(key{bySecret, namespace, secret})
}

// CertificatesOfIssuer implements facts.Reader.
func (s *Static) CertificatesOfIssuer(namespace, issuer string) []*cmapi.Certificate {
	return s.certificates.find(key{byIssuer, namespace, issuer})
}

// Issuer implements facts.Reader.
func (s *Static) Issuer(namespace, name string) cmapi.GenericIssuer {
	return s.issuers.get(namespace, name)
}

// IssuersOfSecret implements facts.Reader.
func (s *Static) IssuersOfSecret(namespace, secret string) []cmapi.GenericIssuer {
	return s.issuers.find(key{bySecret, namespace, secret})
}

// Secret implements facts.Reader.
func (s *Static) Secret(namespace, name string) *corev1.Secret { return s.secrets.get(namespace, name) }

// SecretHead implements facts.Reader.
func (s *Static) SecretHead(namespace, name string) *corev1.Secret { return s.Secret(namespace, name) }

// Copies implements facts.Reader.
func (s *Static) Copies(namespace, source string) []*corev1.Secret {
	return s.secrets.find(key{bySecret, namespace, source})
}

// ServicesOfSecret implements facts.Reader.
func (s *Static) ServicesOfSecret(namespace, secret string) []metav1.Object {
	return s.services.find(key{bySecret, namespace, secret})
}

// ServiceCARuns implements facts.Reader.
func (s *Static) ServiceCARuns() bool { return s.Partial || s.OpenShift || s.serviceCASeen }

// ExternalSecretWrites implements facts.Reader.
func (s *Static) ExternalSecretWrites(namespace, secret string) bool {
	writers := s.externalSecrets.find(key{bySecret, namespace, secret})
	return s.Partial && len(writers) == 0 || slices.ContainsFunc(writers, (*ExternalSecret).KeepsWriting)
}

// Workloads implements facts.Reader.
func (s *Static) Workloads(namespace string) []runtime.Object {
	return s.workloads.find(key{byNamespace, namespace, ""})
}

// WorkloadsOfSecret implements facts.Reader.
func (s *Static) WorkloadsOfSecret(namespace, secret string) []workload.Workload {
	return s.workloadsBy(key{bySecret, namespace, secret})
}

// Borrowers implements facts.Reader.
func (s *Static) Borrowers(lender workload.Workload) []workload.Workload {
	return s.workloadsBy(key{byLender, lender.GetNamespace(), lender.Kind + "/" + lender.GetName()})
}

func (s *Static) workloadsBy(k key) (found []workload.Workload) {
	for _, obj := range s.workloads.find(k) {
		w, _ := workload.Of(obj)
		found = append(found, w)
	}
	return found
}

// FreeSecrets implements facts.Reader. Only the server reads quotas.
func (*Static) FreeSecrets(string) (int64, bool) { return 0, false }

// Err implements facts.Reader. Memory always answers.
func (*Static) Err() error { return nil }

type key struct {
	by              int
	namespace, name string
}

// A table holds the objects of one kind, by name and by further keys.
type table[T any] struct {
	rows  map[types.NamespacedName]row[T]
	index map[key]map[types.NamespacedName]T
}

type row[T any] struct {
	obj  T
	keys []key
}

func (t *table[T]) put(id types.NamespacedName, obj T, keys ...key) {
	if t.rows == nil {
		t.rows, t.index = map[types.NamespacedName]row[T]{}, map[key]map[types.NamespacedName]T{}
	}
	for _, k := range t.rows[id].keys {
		delete(t.index[k], id)
	}
	t.rows[id] = row[T]{obj, keys}
	for _, k := range keys {
		if t.index[k] == nil {
			t.index[k] = map[types.NamespacedName]T{}
		}
		t.index[k][id] = obj
	}
}

func (t *table[T]) get(namespace, name string) T {
	return t.rows[types.NamespacedName{Namespace: namespace, Name: name}].obj
}

func (t *table[T]) find(k key) []T { return slices.Collect(maps.Values(t.index[k])) }
