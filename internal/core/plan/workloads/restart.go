package workloads

import (
	"cmp"
	"slices"
	"time"

	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/plan"
	"github.com/certmend/certmend/internal/core/plan/copies"
	"github.com/certmend/certmend/internal/core/plan/restart"
	"github.com/certmend/certmend/internal/core/rules"
	"github.com/certmend/certmend/internal/core/workload"
)

// copyPatience is how long pods that are to be restarted for a renewal wait for the copy that is named for it.
const copyPatience = 30 * time.Second

// restart puts the template's Needs to [restart.Decide], and turns its answer into the Order.
// It reports false if the workload must not be nudged now.
func (p *planner) restart() bool {
	p.noteEvictions()
	p.switchIfIdle()
	p.replaceUnstarted()

	f := p.Restart
	f.Now, f.Owner, f.Workloads, f.RollsOut = p.Now, p.Object, []workload.Workload{p.Workload}, true
	f.Template, f.Pods, f.Recent = p.templateNeeds(), p.podNeeds(), p.order.Restarts
	decision := restart.Decide(&f)
	if decision.Evicting {
		return true // that is for the feature restart
	}
	p.result.Merge(decision.Plan(&f))
	p.result.Claim = decision.Claim

	p.order.NextRestart = time.Time{}
	for _, wait := range decision.Waits {
		switch {
		case wait.Blocker == restart.NoSlot, wait.Blocker == restart.Turn:
			p.result.Queued = true
			return false
		case wait.Blocker == restart.Budget, wait.Blocker == restart.Window && wait.Pod == nil:
			p.order.NextRestart = plan.Earlier(p.order.NextRestart, marks.Moment(wait.Until))
		}
	}
	if decision.Action != restart.Rollout {
		return true
	}
	if !decision.Need.Unconditional() || len(p.usesIn(rules.AdoptionDue)) > 0 {
		p.orderRollout()
	}
	if !decision.Need.Unconditional() {
		p.order.Restarts, p.order.NextRestart = f.Counted(), time.Time{}
		reason := decision.Need.Reason(decision.Pod)
		p.done = append(p.done, plan.Restarted.On(p.Object, "Restarted, because %s.", reason))
	}
	return true
}

func (p *planner) usesIn(states ...rules.State) []rules.Use {
	return slices.DeleteFunc(slices.Clone(p.Result.Uses), func(use rules.Use) bool {
		return !slices.Contains(states, use.State)
	})
}

// orderRollout permits each change of name that waits. If there is none, a stamp in the template is the restart.
func (p *planner) orderRollout() {
	waiting := p.usesIn(rules.RestartDue, rules.AdoptionDue, rules.Leaving, rules.NextRollout)
	for _, use := range waiting {
		p.permit(use)
	}
	if len(waiting) == 0 {
		p.order.Restarted = marks.Moment(p.Now)
	}
}

func (p *planner) permit(use rules.Use) {
	permitted := p.order.Secrets[use.Source]
	permitted.Permit = cmp.Or(use.Target, use.Source)
	p.order.Decide(use.Source, permitted)
}

// noteEvictions tells admission, which sees no budgets, that it is not to expect a rollout for a renewal.
func (p *planner) noteEvictions() {
	if p.Restart.RollsOut {
		p.order.Evicts = false
	} else if len(p.usesIn(rules.RestartDue)) > 0 {
		p.order.Evicts = true
	}
}

// switchIfIdle changes names at once while that restarts nothing, as when the workload came before its Certificate.
func (p *planner) switchIfIdle() {
	pods := p.Restart.Pods
	podsKnown := len(pods) > 0 || !p.HasPods()
	if (p.Restart.RollsOut || p.OnDelete()) && podsKnown && !slices.ContainsFunc(pods, hasRun) {
		for _, use := range p.usesIn(rules.NextRollout) {
			if p.mayRiskRestart(use) {
				p.permit(use)
			}
		}
	}
}

// mayRiskRestart reports whether to switch although a pod may start before the switch arrives, as in the gap of a
// Recreate rollout. Where restarts are restricted, only pods that have waited for a first issuance are worth that.
func (p *planner) mayRiskRestart(use rules.Use) bool {
	if wanted, _ := p.Pods(); wanted == 0 || p.Policies[use.Source].Unrestricted() {
		return true
	}
	source := p.Secrets[use.Source]
	cameLater := source != nil && !source.CreationTimestamp.Time.Before(p.GetCreationTimestamp().Time)
	return cameLater && use.Name == use.Source && p.Now.Before(source.CreationTimestamp.Add(p.MaxWait))
}

func hasRun(pod restart.Pod) bool { return !pod.Started.IsZero() || pod.Crashed }

// replaceUnstarted follows up on [planner.switchIfIdle] where the workload's controller would let a pod of the
// earlier template start first, and only then replace it.
func (p *planner) replaceUnstarted() {
	replacesLater := !p.ReplacesPending() && !p.MakesOldPods() && p.Observed() && p.Replacing()
	if !replacesLater || slices.ContainsFunc(p.Restart.Pods, hasRun) {
		return
	}
	for _, pod := range p.Restart.Pods {
		left := func(use rules.Use) bool {
			return use.Name == p.order.Secrets[use.Source].Permit && pod.Secret(use.Source).Name != ""
		}
		if pod.Live() && p.Outdated(pod.Pod) && slices.ContainsFunc(p.usesIn(rules.Current), left) {
			replaced := plan.PodReplaced.On(p.Object,
				"Pod %q has not started, and is replaced by one that has its copy.", pod.Name)
			p.result.Do(plan.Step{Action: plan.Delete, Object: pod.Head(), Done: []plan.Event{replaced}})
		}
	}
}

func (p *planner) templateNeeds() (needs []restart.Need) {
	if p.renames {
		needs = append(needs, restart.Need{Cause: restart.Renamed})
	}
	adopted, renewed, leaving := p.usesIn(rules.AdoptionDue), p.usesIn(rules.RestartDue), p.usesIn(rules.Leaving)
	if !p.Restart.RollsOut {
		renewed, leaving = nil, nil
	}
	if p.Restart.Unlisted && len(adopted)+len(renewed)+len(leaving) > 0 { // what a rollout costs is not known yet
		p.result.RequeueBy(p.Now.Add(time.Second))
		return needs
	}
	for _, use := range adopted {
		needs = append(needs, restart.Need{Cause: restart.Adopted, Secret: use.Source})
	}
	for _, use := range renewed {
		needs = append(needs, restart.Need{
			Cause: restart.Renewed, Secret: use.Source,
			Policy:    rules.RestartPolicy{When: rules.RestartAlways, Window: p.Policies[use.Source].Window},
			NotBefore: p.debounce(renewed), Deadline: p.windowDeadline(use),
		})
	}
	for _, use := range leaving {
		needs = append(needs, restart.Need{Cause: restart.Leaving, Secret: use.Source, Policy: p.Policies[use.Source]})
	}
	return needs
}

// podNeeds returns the pods with the Needs that a rollout is to meet. Where a renewal gets a
// copy of its own, the template has that Need, and the pods have it only if the copy does not come.
func (p *planner) podNeeds() []restart.Pod {
	pods := slices.Clone(p.Restart.Pods)
	for i, pod := range pods {
		pods[i].Needs = nil
		for _, need := range pod.Needs {
			concerns := func(use rules.Use) bool { return need.Cause == restart.Renewed && use.Name == need.Secret }
			if slices.ContainsFunc(p.usesIn(rules.AwaitsCopy), concerns) {
				need.NotBefore = plan.Later(need.NotBefore, need.Since.Add(copyPatience))
			}
			if p.Restart.RollsOut && !slices.ContainsFunc(p.usesIn(rules.RestartDue), concerns) {
				pods[i].Needs = append(pods[i].Needs, need)
			}
		}
	}
	return pods
}

// debounce lets renewals that come together share a rollout. It waits a thirtieth of the restart interval after
// the last, and at most six times that after the first. Reloader's own restart counts as one that may come.
func (p *planner) debounce(renewed []rules.Use) time.Time {
	othersMayFollow := slices.ContainsFunc(p.Result.Uses, func(use rules.Use) bool {
		return use.Target != "" && !slices.ContainsFunc(renewed, func(u rules.Use) bool { return u.Source == use.Source })
	})
	if !othersMayFollow && !p.Reloaded() {
		return time.Time{}
	}
	var first, last time.Time
	for _, use := range renewed {
		if target := p.Secrets[use.Target]; target != nil {
			first, last = plan.Earlier(first, target.CreationTimestamp.Time), plan.Later(last, target.CreationTimestamp.Time)
		}
	}
	quiet := p.Restart.Quiet()
	return plan.Earlier(last.Add(quiet), first.Add(6*quiet))
}

// windowDeadline returns when a restart can wait no longer, since what the pods serve is about to end.
func (p *planner) windowDeadline(use rules.Use) time.Time {
	if p.Secrets[use.Name] == nil {
		return time.Time{}
	}
	c := copies.Of(p.Secrets[use.Name])
	outgoing := plan.ParseTime(c.Outgoing)
	if outgoing.IsZero() {
		return outgoing
	}
	return outgoing.Add(-plan.NearExpiry(max(c.Expiry().Sub(outgoing), 0)))
}
