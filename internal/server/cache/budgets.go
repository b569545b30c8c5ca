package cache

import (
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certmend/certmend/internal/core/workload"
)

// byLender finds the Argo Rollouts that take their template from a Deployment.
const byLender = "lender"

func (c *Cache) declareBudgets() {
	c.Budgets = newInformer(c, kind[*policyv1.PodDisruptionBudget]{
		empty:   &policyv1.PodDisruptionBudget{},
		newList: func() client.ObjectList { return &policyv1.PodDisruptionBudgetList{} },
		trim:    trimBudget,
		indexes: map[string]func(*policyv1.PodDisruptionBudget) []string{
			byNamespace: func(b *policyv1.PodDisruptionBudget) []string { return keys("", b.Namespace) },
		},
	})
}

func trimBudget(b *policyv1.PodDisruptionBudget) {
	trimMeta(b, ours)
	b.OwnerReferences, b.Spec = nil, policyv1.PodDisruptionBudgetSpec{Selector: b.Spec.Selector, MinAvailable: b.Spec.MinAvailable}
	b.Status.Conditions, b.Status.DisruptedPods = nil, nil
}

// BudgetsIn returns the namespace's PodDisruptionBudgets.
func (c *Cache) BudgetsIn(namespace string) []*policyv1.PodDisruptionBudget {
	return c.Budgets.by(byNamespace, "", namespace)
}

func lenderKeys(obj client.Object) []string {
	w, _ := workload.Of(obj)
	return keys(w.GetNamespace(), w.Lender())
}

// Borrowers returns the workloads that make their pods from this one's template.
func (c *Cache) Borrowers(lender workload.Workload) []workload.Workload {
	if lender.Kind != workload.Deployment {
		return nil
	}
	return c.workloadsBy(byLender, lender.GetNamespace(), lender.GetName())
}

func (v *view) Borrowers(lender workload.Workload) []workload.Workload {
	return v.cache.Borrowers(lender)
}
