package restart

import (
	"slices"
	"time"

	"github.com/certmend/certmend/internal/core/plan"
	"github.com/certmend/certmend/internal/core/workload"
)

const (
	// stallTime is how long a pressing Need waits for its rollout to make a pod.
	stallTime = 15 * time.Second
	// RolloutDeadline is how long a rollout may take before it counts as stuck. It is a Deployment's default.
	RolloutDeadline = 10 * time.Minute
)

// rollOut meets all Needs that are due with one rollout.
func (d *decider) rollOut(due []Pod) {
	w := d.Workloads[0]
	template := d.due(d.Template, nil)
	if len(template)+len(due) == 0 {
		return
	}
	cost := CostOf(&w, d.pods(), d.Budgets)
	template = slices.DeleteFunc(template, func(n Need) bool { return !d.affordable(n, nil, cost) })
	due = filterNeeds(due, func(pod Pod, n Need) bool { return d.affordable(n, pod.Pod, cost) })

	unanswered := d.unanswered(w, due)
	needs := d.withinBudgets(slices.Concat(needsOf(unanswered), template), cost)
	if len(needs) > 0 {
		d.start(w, needs, cost)
	}
	if startedOrRunning := d.Action == Rollout || len(unanswered) == 0; startedOrRunning {
		d.evictIfStalled(d.pressing(due))
	}
}

// unanswered returns those of the pods that no rollout is replacing, or has been started for.
func (d *decider) unanswered(w workload.Workload, due []Pod) []Pod {
	if len(due) > 0 && d.rollingOut(w) {
		stuckAt := plan.Later(d.lastPodChange(), due[0].Needs[0].Since).Add(RolloutDeadline)
		if reached(stuckAt, d.Now) {
			stuckAt = time.Time{}
		}
		d.wait(Wait{Blocker: RollingOut, Until: stuckAt, Need: due[0].Needs[0], Pod: due[0].Pod})
		return nil
	}
	// The cache may not show yet the rollout that was started last.
	last := d.lastRestart()
	return filterNeeds(due, func(_ Pod, n Need) bool { return !last.After(n.Since) })
}

// rollingOut also asks the pods, whose cache may be behind that of the workloads.
func (f *Facts) rollingOut(w workload.Workload) bool {
	owners := map[workload.Owner]bool{}
	for _, pod := range f.Pods {
		if pod.Live() {
			owners[pod.Owner] = true
		}
	}
	return !w.Observed() || w.Replacing() || len(owners) > 1
}

// withinBudgets returns the Needs for which a rollout may start now.
func (d *decider) withinBudgets(needs []Need, cost Cost) []Need {
	paced := slices.DeleteFunc(slices.Clone(needs), Need.Unconditional)
	if len(paced) == 0 {
		return needs
	}
	wait := Wait{Need: paced[0], Pod: d.podWith(paced[0])}
	switch free, last := d.overBudget(paced), lastChance(paced); {
	case !free.IsZero():
		wait.Blocker, wait.Until = Budget, free
	case cost.Awaits != "" && !reached(last, d.Now):
		wait.Blocker, wait.Until, wait.Detail = DisruptionBudget, last, cost.Awaits
	default:
		return paced
	}
	d.wait(wait)
	return slices.DeleteFunc(needs, func(n Need) bool { return !n.Unconditional() })
}

// podWith returns a pod that has the Need, or nil if it is the template's.
func (f *Facts) podWith(need Need) *workload.Pod {
	same := func(n Need) bool { n.NotBefore = need.NotBefore; return n == need }
	if i := slices.IndexFunc(f.Pods, func(pod Pod) bool { return slices.ContainsFunc(pod.Needs, same) }); i >= 0 {
		return f.Pods[i].Pod
	}
	return nil
}

func (d *decider) start(w workload.Workload, needs []Need, cost Cost) {
	claim := d.claim(needs, cost)
	// A rollout that is under way is not certmend's, and has its place already.
	claim.Slot = claim.Slot && !w.Rolling() && !w.Paused() && w.Replicas > 0
	if wait := d.queued(needs); wait.Blocker != 0 {
		d.wait(wait)
		return
	}
	d.Action, d.Need, d.Pod, d.Claim = Rollout, needs[0], d.podWith(needs[0]), claim
}

// evictIfStalled takes over from a rollout that is refused or makes no pods, as under a full quota.
func (d *decider) evictIfStalled(pressing []Pod) {
	if len(pressing) == 0 {
		return
	}
	d.Pressed = plan.Earlier(d.Progress.Pressed, d.Now)
	stalledAt := plan.Later(d.Pressed, d.lastPodChange()).Add(stallTime)
	for _, pod := range d.Pods {
		if !pod.Serving() && !slices.ContainsFunc(pressing, func(p Pod) bool { return p.UID == pod.UID }) {
			// The rollout waits for this pod to start or to stop.
			patience := plan.Later(d.Pressed, pod.Created).Add(RolloutDeadline)
			stalledAt = plan.Later(stalledAt, plan.Earlier(patience, lastChance(needsOf(pressing))))
		}
	}
	if !reached(stalledAt, d.Now) {
		d.wait(Wait{Blocker: RollingOut, Until: stalledAt, Need: pressing[0].Needs[0], Pod: pressing[0].Pod})
		return
	}
	d.Decision = Decision{Pressed: d.Pressed}
	d.evict(pressing)
}

// lastPodChange returns when a pod was last created or became Ready.
func (f *Facts) lastPodChange() (last time.Time) {
	for _, pod := range f.Pods {
		last = plan.Later(last, plan.Later(pod.Created, pod.Ready))
	}
	return last
}
