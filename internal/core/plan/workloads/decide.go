package workloads

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/plan"
	"github.com/certmend/certmend/internal/core/plan/copies"
	"github.com/certmend/certmend/internal/core/plan/restart"
	"github.com/certmend/certmend/internal/core/rules"
	"github.com/certmend/certmend/internal/core/workload"
)

// Facts are what is known of one workload.
type Facts struct {
	Now time.Time
	// MaxWait bounds each wait.
	MaxWait time.Duration
	workload.Workload
	// Result is what admission would make of it now.
	Result rules.Result
	// Secrets holds the heads of those of its sources and copies that exist.
	Secrets map[string]*corev1.Secret
	// Health is that of its sources' copies, by source, where that is known and matters.
	Health map[string]copies.Health
	// Policies are by source, for the uses whose change of name waits for the controller.
	Policies map[string]rules.RestartPolicy
	// LackingSince is since when this leader has seen it lack pods for want of a copy.
	LackingSince time.Time
	// AwaitedPods is the last plan's AwaitsPods.
	AwaitedPods bool
	// DryRun is made only if [Facts.NeedsDryRun].
	DryRun DryRun
	// Restart has its pods and their Needs. The plan adds the template's.
	Restart restart.Facts
}

// A Plan has at most one nudge.
type Plan struct {
	plan.Plan
	// Claim must be granted before the step starts a rollout. Queued is true if it was not.
	Claim  restart.Claim
	Queued bool
	// AwaitsCopy is true if the workload names a copy that does not exist.
	AwaitsCopy bool
	// AwaitsPods is true if it gets no pods, although it has not been found out why.
	AwaitsPods bool
	// LackingSince is for the next plan's facts.
	LackingSince time.Time
}

type planner struct {
	*Facts
	result Plan
	order  marks.Order
	// renames is true if what is decided so far changes a name in the pod template.
	renames bool
	// unusable are the copies that are so in this plan.
	unusable []string
	// done is what to say once the nudge has succeeded.
	done []plan.Event
}

// Decide keeps a workload as admission would make it, gives up a copy that
// fails it, and starts the rollouts that package restart decides on.
func Decide(f *Facts) Plan {
	stored := f.GetAnnotations()
	p := &planner{Facts: f, order: marks.ReadOrder(stored), renames: f.Result.Restarts}
	order := p.order.String()
	for _, use := range f.Result.Uses {
		p.guard(use)
	}
	if !p.restart() {
		return p.result
	}

	annotations := map[string]string{}
	if p.order.String() != order {
		p.order.Serial++
		annotations[marks.Orders] = p.order.String()
	}
	if len(annotations)+len(f.Result.Patch) > 0 {
		p.result.Do(plan.Step{Action: plan.Nudge, Object: f.Object, Annotations: annotations, Done: p.done})
	}
	return p.result
}
