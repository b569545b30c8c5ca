package cache

import (
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certmend/certmend/internal/core/facts"
	"github.com/certmend/certmend/internal/core/injection"
	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/workload"
)

// The indexes.
const (
	byNamespace   = "namespace"
	byOwned       = "owned"
	bySecret      = "secret"
	byIssuer      = "issuer"
	byCertificate = "certificate"
	byServiceCA   = "service-ca"
	byReloader    = "reloader"
)

var (
	namespaceKind = corev1.SchemeGroupVersion.WithKind("Namespace")
	serviceKind   = corev1.SchemeGroupVersion.WithKind("Service")
	secretKind    = corev1.SchemeGroupVersion.WithKind("Secret")
	crdKind       = apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition")
)

func (c *Cache) declareInformers() {
	namespaces := heads(namespaceKind, trimNamespace)
	namespaces.clusterScoped = true
	c.Namespaces = newInformer(c, namespaces)
	c.declareServices()
	c.declareCertManager()
	c.declareWorkloads()
	c.declareSecrets()
	c.declareInjectables()
	c.declarePodWebhooks()
	c.declareQuotas()
	c.declareBudgets()
	c.declareSurroundings()
	c.declarePods()
}

func heads(gvk schema.GroupVersionKind, trim func(Head)) kind[Head] {
	return kind[Head]{empty: &metav1.PartialObjectMetadata{}, newList: func() client.ObjectList { return headList(gvk) }, trim: trim}
}

func headList(gvk schema.GroupVersionKind) *metav1.PartialObjectMetadataList {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
	return list
}

// keys returns index keys for those of the names that are not empty.
func keys(namespace string, names ...string) []string {
	var result []string
	for _, name := range names {
		if name != "" {
			result = append(result, key(namespace, name))
		}
	}
	return result
}

func (c *Cache) declareServices() {
	services := heads(serviceKind, trimService)
	services.indexes = map[string]func(Head) []string{
		bySecret: func(s Head) []string { return keys(s.Namespace, marks.ServiceCA(s, marks.ServiceCAClaim)) },
		byServiceCA: func(s Head) []string {
			if marks.SeenByServiceCA(s) {
				return []string{byServiceCA}
			}
			return nil
		},
	}
	c.Services = newInformer(c, services)
}

func (c *Cache) declareCertManager() {
	c.Certificates = newInformer(c, kind[*cmapi.Certificate]{
		empty:   &cmapi.Certificate{},
		newList: func() client.ObjectList { return &cmapi.CertificateList{} },
		trim:    trimCertificate,
		indexes: map[string]func(*cmapi.Certificate) []string{
			byNamespace: func(cert *cmapi.Certificate) []string { return keys("", cert.Namespace) },
			bySecret:    func(cert *cmapi.Certificate) []string { return keys(cert.Namespace, cert.Spec.SecretName) },
			byIssuer: func(cert *cmapi.Certificate) (result []string) {
				for _, issuer := range facts.IssuersOf(cert) {
					result = append(result, key(issuer.Namespace, issuer.Name))
				}
				return result
			},
		},
	})
	issuers := func(empty cmapi.GenericIssuer, newList func() client.ObjectList) *Informer[cmapi.GenericIssuer] {
		_, clusterScoped := empty.(*cmapi.ClusterIssuer)
		return newInformer(c, kind[cmapi.GenericIssuer]{
			empty: empty, newList: newList, trim: trimIssuer, clusterScoped: clusterScoped,
			indexes: map[string]func(cmapi.GenericIssuer) []string{
				byNamespace: func(i cmapi.GenericIssuer) []string { return keys("", i.GetNamespace()) },
				byIssuer: func(i cmapi.GenericIssuer) []string {
					successor, _ := marks.ParseIssuerName(i.GetNamespace(), i.GetAnnotations()[marks.Successor])
					return keys(successor.Namespace, successor.Name)
				},
				bySecret: func(i cmapi.GenericIssuer) []string { return keys(i.GetNamespace(), facts.KeySecretsOf(i)...) },
			},
		})
	}
	c.Issuers = issuers(&cmapi.Issuer{}, func() client.ObjectList { return &cmapi.IssuerList{} })
	c.ClusterIssuers = issuers(&cmapi.ClusterIssuer{}, func() client.ObjectList { return &cmapi.ClusterIssuerList{} })
}

func (c *Cache) declareWorkloads() {
	c.Workloads = map[string]*Informer[client.Object]{}
	for _, k := range workload.Kinds() {
		c.Workloads[k.Kind] = newInformer(c, kind[client.Object]{
			crd:     crdOf(k),
			empty:   k.New(),
			newList: func() client.ObjectList { return k.NewList() },
			trim:    trimWorkload,
			indexes: map[string]func(client.Object) []string{
				byLender: lenderKeys,
				byNamespace: func(obj client.Object) []string {
					if w, _ := workload.Of(obj); len(w.Sources()) > 0 || w.Marked() {
						return keys("", w.GetNamespace())
					}
					return nil
				},
				byReloader: func(obj client.Object) []string {
					if w, _ := workload.Of(obj); workload.ReloadsAllByLabel(&w.Template.Spec) {
						return keys("", byReloader)
					}
					return nil
				},
				byOwned: func(obj client.Object) []string {
					if workload.OwnerOf(obj) == (workload.Owner{}) {
						return nil
					}
					return keys("", obj.GetNamespace())
				},
				bySecret: func(obj client.Object) []string {
					w, _ := workload.Of(obj)
					return keys(w.GetNamespace(), w.IndexedSecrets()...)
				},
			},
		})
	}
}

func (c *Cache) declareSecrets() {
	const (
		isCopy  = marks.SecretRole + "=" + marks.RoleCopy
		noCopy  = marks.SecretRole + "!=" + marks.RoleCopy
		tlsType = string(corev1.SecretTypeTLS)
	)
	tls, issued := heads(secretKind, trimSecret), heads(secretKind, trimSecret)
	tls.labels, tls.fields = noCopy, "type="+tlsType
	issued.labels, issued.fields = noCopy+","+cmapi.PartOfCertManagerControllerLabelKey+",!"+cmapi.IsNextPrivateKeySecretLabelKey, "type!="+tlsType
	c.TLSSecrets, c.IssuedSecrets = newInformer(c, tls), newInformer(c, issued)

	c.Trusts = newInformer(c, kind[*corev1.Secret]{
		empty:   &corev1.Secret{},
		newList: func() client.ObjectList { return &corev1.SecretList{} },
		labels:  marks.SecretRole + "=" + marks.RoleTrust,
		trim:    trimTrust,
	})
	c.Copies = newInformer(c, kind[*corev1.Secret]{
		empty:   &corev1.Secret{},
		newList: func() client.ObjectList { return &corev1.SecretList{} },
		labels:  isCopy,
		trim:    trimCopy,
		indexes: map[string]func(*corev1.Secret) []string{
			byNamespace: func(secret *corev1.Secret) []string { return keys("", secret.Namespace) },
			bySecret: func(secret *corev1.Secret) []string {
				published, _ := marks.ReadCopy(secret)
				return keys(secret.Namespace, published.Source)
			},
		},
	})
}

func (c *Cache) declareInjectables() {
	from := func(secret bool) func(Head) []string {
		return func(head Head) []string {
			if source, ok := injection.SourceOf(head); ok && source.IsSecret() == secret {
				return keys(source.Key.Namespace, source.Key.Name)
			}
			return nil
		}
	}
	c.Injectables = map[schema.GroupVersionKind]*Informer[Head]{}
	for _, gvk := range []schema.GroupVersionKind{
		mutatingConfiguration,
		admissionv1.SchemeGroupVersion.WithKind("ValidatingWebhookConfiguration"),
		apiregistrationv1.SchemeGroupVersion.WithKind("APIService"),
		crdKind,
	} {
		injectables := heads(gvk, trimInjectable)
		injectables.clusterScoped = true
		injectables.indexes = map[string]func(Head) []string{bySecret: from(true), byCertificate: from(false)}
		c.Injectables[gvk] = newInformer(c, injectables)
	}
}
