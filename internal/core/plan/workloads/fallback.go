package workloads

import (
	"fmt"
	"slices"
	"time"

	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/plan"
	"github.com/certmend/certmend/internal/core/rules"
	"github.com/certmend/certmend/internal/core/workload"
)

// The pod webhook gives new pods the original in place of a copy that fails them. This file decides
// what that webhook cannot see for itself, and tells it in the Order: which copy is unusable. Only
// where no pod can be created at all does it send the template back.

// waitPoll is how often a waiting workload is reconciled. A Secret that is not
// watched may appear under its copy's name, or as its source.
const waitPoll = 10 * time.Second

// A DryRun is the API server's answer to a dry run of one of the workload's pods.
type DryRun struct {
	Made bool
	// Refusal is that of a pod with the copies.
	Refusal             string
	OriginalAlsoRefused bool
}

// blames reports whether pods are refused for naming a copy.
func (t DryRun) blames() bool { return t.Refusal != "" && !t.OriginalAlsoRefused }

func (t DryRun) cause() string {
	return fmt.Sprintf("a pod that names the copy is refused: %.300q", t.Refusal)
}

// NeedsDryRun reports whether the plan depends on whether a pod that names the copies is admitted.
func (f *Facts) NeedsDryRun() bool {
	order := marks.ReadOrder(f.GetAnnotations())
	return f.Replicas > 0 && slices.ContainsFunc(f.Result.Uses, func(use rules.Use) bool {
		switch named := workload.Names(&f.Template.Spec, use.Name); {
		case use.State == rules.FellBack:
			return order.Secrets[use.Source].Unusable != "" && !f.KeepsServing()
		case use.Name == use.Source:
			return false
		case !named: // an old pod would go before the refusal shows
			return !f.KeepsServing()
		default:
			return f.Starved() && !f.LackingSince.IsZero() && !f.Now.Before(f.LackingSince.Add(min(PodPatience, f.MaxWait)))
		}
	})
}

// guard is the safety net under one use. It looks at outcomes, and not at their causes.
func (p *planner) guard(use rules.Use) {
	named, hasOriginal := workload.Names(&p.Template.Spec, use.Name), p.Secrets[use.Source] != nil
	switch {
	case use.State == rules.FellBack:
		p.stayOff(use)
	case use.Name == use.Source:
	case hasOriginal && p.DryRun.blames():
		p.fallBack(use, p.DryRun.cause())
	case named:
		p.watchCopy(use)
		// Noting the wait raises a Deployment's generation, and must not end it.
		if hasOriginal && (p.Starved() || p.AwaitedPods && !p.Observed()) {
			p.awaitPods(use)
		}
	}
	if use.State == rules.GaveUp {
		p.result.Report(plan.FellBack.On(p.Object,
			"The workload uses Secret %q until its next rollout, as %q was late.", use.Name, use.Target))
	}

	decision := p.order.Secrets[use.Source]
	if decision.Awaited != "" && p.result.LackingSince.IsZero() {
		decision.Awaited = ""
	}
	if decision.Unusable != "" && !slices.Contains(p.unusable, decision.Unusable) && p.isLastUseOfSource(use) {
		decision.Unusable, decision.Cause = "", ""
	}
	if decision.Awaited == "" && decision.Unusable == "" {
		decision.Since = time.Time{}
	}
	p.order.Decide(use.Source, decision)
}

// isLastUseOfSource is false for the first of a source's two uses, which share a Decision.
func (p *planner) isLastUseOfSource(use rules.Use) bool {
	later := p.Result.Uses[slices.Index(p.Result.Uses, use)+1:]
	return !slices.ContainsFunc(later, func(other rules.Use) bool { return other.Source == use.Source && other != use })
}

// whyUnusable returns what is known to be wrong with a copy, if anything. One that is missing stays
// unusable until it appears, also for a new leader that has yet to try it.
func (p *planner) whyUnusable(source, name string) string {
	lag, lags := p.Health[source].Lags[name]
	decision, missing := p.order.Secrets[source], p.Secrets[name] == nil
	switch {
	case decision.Unusable == name && (missing || lags):
		return decision.Cause
	case lags && (missing || !p.Now.Before(lag.Deadline)):
		return lag.Cause
	}
	p.result.RequeueBy(lag.Deadline)
	return ""
}

// giveUp notes a copy as unusable, and reports whether that is news.
func (p *planner) giveUp(source, name, cause string) bool {
	p.unusable = append(p.unusable, name)
	decision := p.order.Secrets[source]
	if decision.Unusable == name {
		return false
	}
	decision.Unusable, decision.Cause, decision.Since = name, cause, marks.Moment(p.Now)
	p.order.Decide(source, decision)
	return true
}

// watchCopy gives up the copy that the template names, if it is refused, behind or late.
func (p *planner) watchCopy(use rules.Use) {
	cause := p.whyUnusable(use.Source, use.Name)
	if cause == "" && p.Secrets[use.Name] == nil {
		cause = p.awaitCopy(use)
	}
	if cause == "" {
		return
	}
	fellBack := plan.FellBack.On(p.Object,
		"New pods get the original Secret %q in place of %q, because %s.", use.Source, use.Name, cause)
	if p.giveUp(use.Source, use.Name, cause) {
		p.result.LackingSince, p.done = time.Time{}, append(p.done, fellBack)
	} else {
		p.result.Report(fellBack)
	}
}

// awaitCopy lets new pods wait for a copy that is yet to be published. It returns a cause once that is late.
func (p *planner) awaitCopy(use rules.Use) string {
	// Without the original, pods would wait without certmend too.
	if hasOriginal := p.Secrets[use.Source] != nil; hasOriginal && !p.Now.Before(p.deadline(use)) {
		return fmt.Sprintf("that copy was not published within %s", p.MaxWait)
	}
	p.result.AwaitsCopy = true
	p.result.Report(plan.Waiting.On(p.Object,
		"New pods wait for Secret %q, which is published once %q is issued for its current spec.", use.Name, use.Source))
	p.result.RequeueBy(p.Now.Add(waitPoll))
	return ""
}

// deadline returns the end of the workload's wait for a copy's sake. Most waits are
// over in a moment. One that is not is noted on the workload, for the next leader.
func (p *planner) deadline(use rules.Use) time.Time {
	decision, since := p.order.Secrets[use.Source], plan.Earlier(p.LackingSince, p.Now)
	switch note := since.Add(p.MaxWait / 10); {
	case decision.Awaited == use.Name:
		since = decision.Since
	case decision.Awaited != "": // a wait for another copy starts afresh
		since = p.Now
		fallthrough
	case !p.Now.Before(note):
		decision.Awaited, decision.Since = use.Name, marks.Moment(since)
		p.order.Decide(use.Source, decision)
	default:
		p.result.RequeueBy(note)
	}
	p.result.LackingSince = plan.Earlier(p.result.LackingSince, since)
	if deadline := since.Add(p.MaxWait); p.Now.Before(deadline) {
		p.result.RequeueBy(deadline)
	}
	return since.Add(p.MaxWait)
}

// awaitPods watches a workload that gets no pods, while a dry run does not blame its copy.
func (p *planner) awaitPods(use rules.Use) {
	p.result.AwaitsPods = true
	switch deadline := p.deadline(use); {
	case !p.Observed(): // its next status tells
	case !p.DryRun.Made:
		p.result.RequeueBy(p.result.LackingSince.Add(min(PodPatience, p.MaxWait)))
	case p.DryRun.OriginalAlsoRefused || p.Now.Before(deadline):
		p.result.RequeueBy(p.Now.Add(plan.Recheck))
	default:
		p.fallBack(use, fmt.Sprintf("no pod that names the copy was created within %s", p.MaxWait))
	}
}

// fallBack sends the template to the original, where it stays until a rollout of the workload's own.
func (p *planner) fallBack(use rules.Use, cause string) {
	if p.order.Secrets[use.Source].Off != "" {
		return // by its other use of this Secret
	}
	// A rollout that keeps serving can try the copy again for nothing. Any other would lose a pod first.
	if p.DryRun.blames() && !p.KeepsServing() && use.Target != "" {
		p.giveUp(use.Source, use.Target, cause)
	}
	decision := p.order.Secrets[use.Source]
	decision.Off = cause
	p.order.Decide(use.Source, decision)
	p.renames, p.result.LackingSince = !workload.Names(&p.Template.Spec, use.Source), time.Time{}
	p.done = append(p.done, p.offEvent(use, cause))
}

// stayOff keeps up the word on whether the workload's next rollout may take the copy again.
func (p *planner) stayOff(use rules.Use) {
	p.result.Report(p.offEvent(use, use.Detail))
	cause := p.whyUnusable(use.Source, use.Target)
	if p.DryRun.blames() {
		cause = p.DryRun.cause()
		p.result.RequeueBy(p.Now.Add(min(p.MaxWait, plan.Recheck)))
	}
	if cause != "" {
		p.giveUp(use.Source, use.Target, cause)
	}
}

func (p *planner) offEvent(use rules.Use, cause string) plan.Event {
	return plan.FellBack.On(p.Object,
		"The workload uses the original Secret %q until its next rollout, because %s.", use.Source, cause)
}
