package restart

import (
	"slices"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/certmend/certmend/internal/core/workload"
)

// BudgetsFor returns the budgets that cover an owner's pods, as they will be when no pod is missing. The workload
// is nil for another kind of owner, and all returns the namespace's.
//
// A budget whose minAvailable is a number expects only the pods that exist. So while one is being replaced,
// it looks like a budget that can never allow a disruption, which would not veto a rollout.
func BudgetsFor(
	w *workload.Workload, pods []*workload.Pod, budgets []*policyv1.PodDisruptionBudget, all func() []workload.Workload,
) []*policyv1.PodDisruptionBudget {
	covering := budgetsOf(w, pods, budgets)
	for i, b := range covering {
		if b.Spec.MinAvailable == nil || b.Spec.MinAvailable.Type != intstr.Int {
			continue
		}
		selector, expected := selectorOf(b), int32(0)
		for _, each := range all() {
			if wanted, _ := each.Pods(); selectsTemplate(selector, each) {
				expected += wanted
			}
		}
		if expected > b.Status.ExpectedPods {
			covering[i] = b.DeepCopy()
			covering[i].Status.ExpectedPods = expected
		}
	}
	return covering
}

// capacity returns how many disruptions the budget allows when all of its pods are Ready.
func capacity(b *policyv1.PodDisruptionBudget) int32 {
	return b.Status.ExpectedPods - b.Status.DesiredHealthy
}

// budgetsOf returns those that select any of the pods, in the order of their names.
func budgetsOf(
	w *workload.Workload, pods []*workload.Pod, budgets []*policyv1.PodDisruptionBudget,
) (covering []*policyv1.PodDisruptionBudget) {
	for _, b := range budgets {
		selector := selectorOf(b)
		selectsPod := slices.ContainsFunc(pods, func(pod *workload.Pod) bool { return selector.Matches(pod.Labels) })
		if selectsPod || w != nil && selectsTemplate(selector, *w) {
			covering = append(covering, b)
		}
	}
	slices.SortFunc(covering, func(a, b *policyv1.PodDisruptionBudget) int { return strings.Compare(a.Name, b.Name) })
	return covering
}

// Covers reports whether any of the budgets selects any of the pods.
func Covers(budgets []*policyv1.PodDisruptionBudget, pods []*workload.Pod) bool {
	return len(pods) > 0 && len(budgetsOf(nil, pods, budgets)) > 0
}

func selectorOf(b *policyv1.PodDisruptionBudget) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(b.Spec.Selector)
	if err != nil {
		return labels.Nothing() // the API server ignores such a budget too
	}
	return selector
}

func selectsTemplate(selector labels.Selector, w workload.Workload) bool {
	return len(w.Template.Labels) > 0 && selector.Matches(labels.Set(w.Template.Labels))
}
