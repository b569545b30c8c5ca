package restore

import (
	"context"
	"fmt"
	"slices"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certmend/certmend/internal/core/facts"
	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/rules"
	"github.com/certmend/certmend/internal/core/workload"
	"github.com/certmend/certmend/internal/kube/cluster"
)

// contents is what one namespace holds.
type contents struct {
	workloads []leaver
	copies    []published
}

// published is a Secret that certmend has provably made: a copy, or an issuer's trust Secret.
type published struct {
	*corev1.Secret
	// source is empty for a trust Secret.
	source string
}

func (r *restorer) read(ctx context.Context, namespace string) (c contents, err error) {
	workloads, err := cluster.Workloads(ctx, r.client, namespace)
	if err != nil {
		return c, err
	}
	budgets, err := r.readBudgets(ctx, namespace, workloads)
	if err != nil {
		return c, err
	}
	undone, sources := &facts.Static{}, sets.New[string]()
	for _, w := range workloads {
		c.workloads = append(c.workloads, leaver{w, undone, budgets})
		undone.Add(w.Object)
		records, _ := marks.ReadRecords(w.GetAnnotations()) // the copies still tell their sources
		sources = sources.Union(sets.KeySet(records))
	}
	labelled, err := cluster.List[*corev1.Secret](ctx, r.client, &corev1.SecretList{}, client.InNamespace(namespace), client.HasLabels{marks.SecretRole})
	if err != nil {
		return c, fmt.Errorf("list the copies in namespace %q: %w", namespace, err)
	}
	for _, secret := range labelled {
		undone.Add(secret)
		if marked, ok := marks.ReadCopy(secret); ok {
			sources.Insert(marked.Source)
		}
	}
	if len(sources) > 0 {
		if err := r.readSources(ctx, namespace, sources, undone); err != nil {
			return c, err
		}
	}

	// The proof may rest on a record or a label that a later pass no longer finds.
	asItWas := facts.WithMode(undone, func(name string) string { return r.modes[name] })
	for _, secret := range labelled {
		if recordsDistrust(secret) {
			continue
		}
		if r.isTrustSecret(secret) || r.proven.Has(secret.UID) || rules.OwnCopy(asItWas, secret) {
			marked, _ := marks.ReadCopy(secret)
			c.copies = append(c.copies, published{secret, marked.Source})
			r.proven.Insert(secret.UID)
		}
	}
	return c, nil
}

// readBudgets finds none for a user who may not list them, who must be able to leave all the same.
func (r *restorer) readBudgets(ctx context.Context, namespace string, workloads []workload.Workload) ([]*policyv1.PodDisruptionBudget, error) {
	if !slices.ContainsFunc(workloads, workload.Workload.Marked) {
		return nil, nil
	}
	budgets, err := cluster.List[*policyv1.PodDisruptionBudget](ctx, r.client, &policyv1.PodDisruptionBudgetList{}, client.InNamespace(namespace))
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("list the PodDisruptionBudgets in namespace %q: %w", namespace, err)
	}
	return budgets, nil
}

// readSources adds the Secrets, and the Certificates that may write them.
func (r *restorer) readSources(ctx context.Context, namespace string, names sets.Set[string], into *facts.Static) error {
	for name := range names {
		source := &corev1.Secret{}
		switch err := r.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, source); {
		case err == nil:
			into.Add(source)
		case !apierrors.IsNotFound(err):
			return fmt.Errorf("read Secret %q: %w", namespace+"/"+name, err)
		}
	}
	err := cluster.Each(ctx, r.client, &cmapi.CertificateList{}, func(cert *cmapi.Certificate) { into.Add(cert) }, client.InNamespace(namespace))
	if client.IgnoreNotFound(err) != nil { // cert-manager may have left first
		return fmt.Errorf("list Certificates: %w", err)
	}
	return nil
}

// isTrustSecret reports whether the Secret is that of an issuer whose namespaces all leave.
func (r *restorer) isTrustSecret(secret *corev1.Secret) bool {
	record, ok := marks.ReadRotation(secret)
	issuer, _ := marks.ParseIssuerName(secret.Namespace, record.Issuer)
	return ok && (issuer.Namespace != "" || r.allLeave())
}

// recordsDistrust reports whether a trust Secret must stay, so that a leaked key is still refused if certmend returns.
func recordsDistrust(secret *corev1.Secret) bool {
	record, _ := marks.ReadRotation(secret)
	return len(record.Distrusted) > 0
}
