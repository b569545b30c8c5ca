// Package cache mirrors what the rules need of a cluster, and fills their
// snapshots from that or from live reads.
//
// It is built to stay small. Objects are trimmed as they arrive. Only Secrets
// that may hold a certificate are watched at all, and no Secret's data is kept.
// Only the leader watches pods, and keeps just those that use such a Secret.
// ReplicaSets are not watched.
package cache

import (
	"fmt"
	"slices"
	"sync/atomic"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certmend/certmend/internal/core/facts"
	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/workload"
	"github.com/certmend/certmend/internal/kube/cluster"
)

// Head is an object's metadata.
type Head = *metav1.PartialObjectMetadata

// A Cache is one replica's mirror of the cluster.
type Cache struct {
	// Client reads live, and writes as certmend.
	Client client.Client

	Namespaces     *Informer[Head]
	Services       *Informer[Head]
	Certificates   *Informer[*cmapi.Certificate]
	Issuers        *Informer[cmapi.GenericIssuer]
	ClusterIssuers *Informer[cmapi.GenericIssuer]
	// Workloads has an Informer for each kind.
	Workloads map[string]*Informer[client.Object]
	// TLSSecrets are those of type kubernetes.io/tls, without the copies.
	TLSSecrets *Informer[Head]
	// IssuedSecrets are cert-manager's of any other type.
	IssuedSecrets *Informer[Head]
	// Copies hold a digest in place of their data. See [keypair.Condense].
	Copies *Informer[*corev1.Secret]
	// Trusts are the trust Secrets, whole, since they hold nothing secret.
	Trusts *Informer[*corev1.Secret]
	// Quotas keep only what they say of Secrets.
	Quotas *Informer[*corev1.ResourceQuota]
	// Budgets keep only their selector and their counts.
	Budgets *Informer[*policyv1.PodDisruptionBudget]
	// Injectables has an Informer for each kind of object that holds a caBundle.
	Injectables map[schema.GroupVersionKind]*Informer[Head]
	// podWebhooks has an Informer for each kind of webhook configuration. Only those that fail closed on pods keep their entries.
	podWebhooks []*Informer[client.Object]
	surroundings
	pods

	namespace, name string
	scope           facts.Scope
	synced          atomic.Bool
	wasLeaving      atomic.Bool
	watcher         client.WithWatch
	discovery       rest.Interface
	informers       []runner
}

var mutatingConfiguration = admissionv1.SchemeGroupVersion.WithKind("MutatingWebhookConfiguration")

// An Option changes a Cache before it declares its informers.
type Option func(*Cache)

// Within limits a Cache to the scope. Other namespaces count as unlabelled, and a live read there fails.
func Within(scope facts.Scope) Option { return func(c *Cache) { c.scope = scope } }

// New returns a Cache that fills once it runs. The namespace and name are those
// of certmend's own installation.
func New(config *rest.Config, mapper meta.RESTMapper, namespace, name string, options ...Option) (*Cache, error) {
	config = rest.CopyConfig(config)
	config.WarningHandlerWithContext = rest.NoWarnings{} // they are our own webhook's, meant for people
	live, err := client.NewWithWatch(config, client.Options{Scheme: cluster.Scheme(), Mapper: mapper})
	if err != nil {
		return nil, fmt.Errorf("make a client: %w", err)
	}
	groups, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("make a discovery client: %w", err)
	}
	return NewFromClients(live, groups.RESTClient(), namespace, name, options...), nil
}

// NewFromClients is [New] for a caller that has the clients. The discovery client is used for raw GET requests.
func NewFromClients(
	live client.WithWatch, discovery rest.Interface, namespace, name string, options ...Option,
) *Cache {
	c := &Cache{
		Client:    client.WithFieldOwner(live, marks.Manager),
		namespace: namespace, name: name, watcher: live, discovery: discovery,
	}
	for _, option := range options {
		option(c)
	}
	c.declareInformers()
	return c
}

// Mode returns the namespace's mode, which is empty if it has not opted in.
func (c *Cache) Mode(namespace string) string {
	return c.modeOf(c.Namespaces.Get("", namespace))
}

func (c *Cache) modeOf(namespace Head) string {
	if namespace == nil || namespace.Name == c.namespace || !c.scope.Covers(namespace.Name) || c.leaving(namespace.Name) {
		return ""
	}
	return namespace.Labels[marks.Mode]
}

// Home returns the namespace and the name of certmend's own installation.
func (c *Cache) Home() types.NamespacedName {
	return types.NamespacedName{Namespace: c.namespace, Name: c.name}
}

// Uninstalling reports whether an uninstall has told certmend to stop.
func (c *Cache) Uninstalling() bool {
	if configuration := c.Injectables[mutatingConfiguration].Get("", c.name); configuration != nil {
		return configuration.Annotations[marks.Leaving] == "true"
	}
	return c.wasLeaving.Load()
}

// leaving reports whether an uninstall or an upgrade is taking the namespace away from certmend.
//
// An uninstall's mark still counts when the configuration is deleted, which Helm does
// while the server still runs. One that is deleted unmarked changes nothing.
func (c *Cache) leaving(namespace string) bool {
	configuration := c.Injectables[mutatingConfiguration].Get("", c.name)
	if configuration == nil {
		return c.wasLeaving.Load()
	}
	uninstalling := configuration.Annotations[marks.Leaving] == "true"
	c.wasLeaving.Store(uninstalling)
	return uninstalling || !stayingScope(configuration).Covers(namespace)
}

// stayingScope returns the namespaces that certmend's webhook configuration keeps. A replica from before an upgrade
// must obey that, or it would make copies again in a namespace that has just been restored.
func stayingScope(configuration Head) facts.Scope {
	if mark, narrowing := marks.ReadNarrowing(configuration); narrowing {
		return facts.Only(mark.Staying...)
	}
	return facts.ScopeOf(marks.List(configuration.Annotations[marks.Namespaces]))
}

// IsLeaving reports whether the object is certmend's own webhook configuration, marked by an uninstall
// or by an upgrade that takes namespaces away. When that changes, so may the mode of any namespace.
func (c *Cache) IsLeaving(configuration Head) bool {
	if configuration == nil || configuration.Name != c.name {
		return false
	}
	staying := stayingScope(configuration)
	drops := func(namespace string) bool { return !staying.Covers(namespace) }
	narrowing := staying.Limited && (!c.scope.Limited || slices.ContainsFunc(c.scope.Namespaces, drops))
	return narrowing || configuration.Annotations[marks.Leaving] == "true"
}

// Terminating reports whether the namespace is being deleted.
func (c *Cache) Terminating(namespace string) bool {
	head := c.Namespaces.Get("", namespace)
	return head != nil && head.DeletionTimestamp != nil
}

// WorkloadsIn returns the namespace's workloads that name any Secret or bear a mark.
func (c *Cache) WorkloadsIn(namespace string) []workload.Workload {
	return c.workloadsBy(byNamespace, "", namespace)
}

// OwnedWorkloadsIn returns the namespace's workloads that another object controls.
func (c *Cache) OwnedWorkloadsIn(namespace string) []workload.Workload {
	return c.workloadsBy(byOwned, "", namespace)
}

// WorkloadsOf returns the workloads that name the Secret or a copy of it.
func (c *Cache) WorkloadsOf(namespace, source string) []workload.Workload {
	return c.workloadsBy(bySecret, namespace, source)
}

// ReloadsAllByLabel reports whether any workload is such a Reloader as [workload.ReloadsAllByLabel] finds.
func (c *Cache) ReloadsAllByLabel() bool { return len(c.workloadsBy(byReloader, "", byReloader)) > 0 }

func (c *Cache) workloadsBy(index, namespace, name string) []workload.Workload {
	var found []workload.Workload
	for _, informer := range c.Workloads {
		for _, obj := range informer.by(index, namespace, name) {
			if w, ok := workload.Of(obj); ok {
				found = append(found, w)
			}
		}
	}
	return found
}

// An Injectable names an object whose caBundle cainjector fills.
type Injectable struct {
	Kind schema.GroupVersionKind
	Name string
}

// InjectablesOf returns the objects that take their caBundle from the Secret or
// from the Certificate, whose name may be empty.
func (c *Cache) InjectablesOf(namespace, secret, certificate string) []Injectable {
	var found []Injectable
	for kind, informer := range c.Injectables {
		for _, head := range slices.Concat(informer.by(bySecret, namespace, secret), informer.by(byCertificate, namespace, certificate)) {
			found = append(found, Injectable{kind, head.Name})
		}
	}
	return found
}

// SourceHead returns the head of a Secret that is watched and is no copy, or nil.
func (c *Cache) SourceHead(namespace, name string) *corev1.Secret {
	if head := c.TLSSecrets.Get(namespace, name); head != nil {
		return &corev1.Secret{ObjectMeta: head.ObjectMeta, Type: corev1.SecretTypeTLS}
	}
	if head := c.IssuedSecrets.Get(namespace, name); head != nil {
		return &corev1.Secret{ObjectMeta: head.ObjectMeta, Type: corev1.SecretTypeOpaque}
	}
	return nil
}

// IssuersIn returns the namespace's Issuers.
func (c *Cache) IssuersIn(namespace string) []cmapi.GenericIssuer {
	return c.Issuers.by(byNamespace, "", namespace)
}

// Predecessors returns the issuers that name this one as their successor.
func (c *Cache) Predecessors(issuer types.NamespacedName) []cmapi.GenericIssuer {
	return slices.Concat(c.Issuers.by(byIssuer, issuer.Namespace, issuer.Name), c.ClusterIssuers.by(byIssuer, issuer.Namespace, issuer.Name))
}
