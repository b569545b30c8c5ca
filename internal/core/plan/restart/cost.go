package restart

import (
	"fmt"
	"slices"

	policyv1 "k8s.io/api/policy/v1"

	"github.com/certmend/certmend/internal/core/workload"
)

// A Cost is what a restart takes from an owner. The zero Cost is nothing: new pods come first, or none is Ready.
type Cost struct {
	// Removes is how many Ready pods go before their replacements are Ready.
	Removes int32
	// Downtime is true if no Ready pod stays.
	Downtime bool
	// Staged is true if the new pods would be of a release that the owner holds back.
	Staged bool
	// Budgets names the PodDisruptionBudgets that cover the pods.
	Budgets []string
	// Exceeds is one of those that does not allow the restart even when all of its pods are Ready.
	Exceeds string
	// Awaits is one that will allow it, but does not now.
	Awaits string
}

// Gentle reports whether the owner has accepted that much. Any other restart is costly.
func (c Cost) Gentle() bool {
	return !c.Staged && c.Exceeds == "" && (!c.Downtime || len(c.Budgets) > 0)
}

// String is a clause about the restart.
func (c Cost) String() string {
	switch {
	case c.Staged:
		return "it would deploy a template that is staged"
	case c.Downtime:
		return "it would leave no pod Ready"
	case c.Exceeds != "":
		return fmt.Sprintf("PodDisruptionBudget %q does not allow it", c.Exceeds)
	case c.Removes > 0:
		return "other pods stay Ready"
	}
	return "no Ready pod goes before its replacement is Ready"
}

// Warning is what a dry run adds to the line of a restart, which is nothing for a gentle one.
func (c Cost) Warning() string {
	if c.Gentle() {
		return ""
	}
	return "; COSTLY: " + c.String()
}

// CostOf returns the Cost of restarting an owner's pods in the way that certmend would. The workload is nil for
// another kind of owner. Without pods, the workload's status and template stand in. The budgets are the namespace's.
func CostOf(w *workload.Workload, pods []*workload.Pod, budgets []*policyv1.PodDisruptionBudget) Cost {
	if w == nil {
		return costOf(1, countServing(pods), budgetsOf(nil, pods, budgets))
	}
	if RollsOut(*w, pods, budgets) {
		return CostOfRollout(*w, pods, budgets)
	}
	cost := costOf(1, readyPods(*w, pods), budgetsOf(w, pods, budgets))
	cost.Staged = slices.ContainsFunc(pods, w.Staged) || len(pods) == 0 && w.OnDelete() && w.Replacing()
	return cost
}

// CostOfRollout is [CostOf] for a change of the template, which an adoption and a restore make in any case.
func CostOfRollout(w workload.Workload, pods []*workload.Pod, budgets []*policyv1.PodDisruptionBudget) Cost {
	removes, ready := w.Unavailable(), readyPods(w, pods)
	if wanted, _ := w.Pods(); removes > 0 && removes >= wanted { // pods beyond that number go too
		removes = ready
	}
	return costOf(removes, ready, budgetsOf(&w, pods, budgets))
}

func readyPods(w workload.Workload, pods []*workload.Pod) int32 {
	if _, ready := w.Pods(); len(pods) == 0 {
		return ready
	}
	return countServing(pods)
}

// RollsOut reports whether a change of the template is the way to restart the workload. If not, its pods are evicted.
// A rollout ignores budgets, so it is not the way if it would remove more pods than one that allows an eviction.
func RollsOut(w workload.Workload, pods []*workload.Pod, budgets []*policyv1.PodDisruptionBudget) bool {
	onlyEvictionsFit := func(b *policyv1.PodDisruptionBudget) bool {
		return capacity(b) > 0 && capacity(b) < w.Unavailable()
	}
	exceedsOne := w.Unavailable() > 1 && slices.ContainsFunc(budgetsOf(&w, pods, budgets), onlyEvictionsFit)
	return w.RollsItself() && !exceedsOne
}

func costOf(removes, ready int32, covering []*policyv1.PodDisruptionBudget) Cost {
	if removes = min(removes, ready); removes == 0 {
		return Cost{}
	}
	cost := Cost{Removes: removes, Downtime: removes == ready}
	for _, b := range covering {
		cost.Budgets = append(cost.Budgets, b.Name)
		switch {
		case b.Status.ObservedGeneration < b.Generation:
			cost.Awaits = b.Name
		case capacity(b) < removes:
			cost.Exceeds = b.Name
		case b.Status.DisruptionsAllowed < removes:
			cost.Awaits = b.Name
		}
	}
	return cost
}

func countServing(pods []*workload.Pod) (n int32) {
	for _, pod := range pods {
		if pod.Serving() {
			n++
		}
	}
	return n
}
