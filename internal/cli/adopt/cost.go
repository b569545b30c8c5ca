package adopt

import (
	"context"
	"fmt"

	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certmend/certmend/internal/cli/report"
	"github.com/certmend/certmend/internal/core/plan/restart"
	"github.com/certmend/certmend/internal/core/workload"
	"github.com/certmend/certmend/internal/kube/cluster"
)

// A restarted is a workload that an adoption rolls out.
type restarted struct{ kind, namespace, name string }

// A bill prices the restarts of a dry run. A workload that switches several Secrets counts once.
type bill struct {
	client client.Reader
	// marks holds what is said of each workload's restart, which is nothing for a gentle one.
	marks           map[restarted]string
	costly, unknown int
}

// mark returns what to add to the line of a step.
func (b *bill) mark(ctx context.Context, w restarted) string {
	if mark, priced := b.marks[w]; priced || w == (restarted{}) {
		return mark
	}
	switch cost, err := b.costOf(ctx, w); {
	case err != nil:
		b.unknown++
		b.marks[w] = fmt.Sprintf("; its cost is unknown: %v", err)
	case cost.Gentle():
		b.marks[w] = ""
	default:
		b.costly++
		b.marks[w] = cost.Warning()
	}
	return b.marks[w]
}

func (b *bill) costOf(ctx context.Context, key restarted) (restart.Cost, error) {
	stored := workload.KindNamed(key.kind).New()
	if err := b.client.Get(ctx, client.ObjectKey{Namespace: key.namespace, Name: key.name}, stored); err != nil {
		return restart.Cost{}, err
	}
	inNamespace := client.InNamespace(key.namespace)
	budgets, err := cluster.List[*policyv1.PodDisruptionBudget](ctx, b.client, &policyv1.PodDisruptionBudgetList{}, inNamespace)
	w, _ := workload.Of(stored)
	return restart.CostOfRollout(w, nil, budgets), err
}

func (b *bill) String() string {
	total := fmt.Sprintf("%s would restart, %d at a cost", report.Count(len(b.marks), "workload"), b.costly)
	if b.unknown > 0 {
		total += fmt.Sprintf(" and %d at an unknown one", b.unknown)
	}
	return total + "."
}
