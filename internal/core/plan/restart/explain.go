package restart

import (
	"fmt"

	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/plan"
	"github.com/certmend/certmend/internal/core/rules"
	"github.com/certmend/certmend/internal/core/workload"
)

// Reason completes "because". The pod is nil for a Need of a template.
func (n Need) Reason(pod *workload.Pod) string {
	switch {
	case n.Unconditional():
		return "its template names another Secret"
	case n.Cause == Leaving:
		return fmt.Sprintf("it is to use the original Secret %q again", n.Secret)
	case n.Cause == Behind:
		return fmt.Sprintf("Secret %q cannot be given the renewal", n.Secret)
	case n.Cause == SpecChanged:
		return fmt.Sprintf("pod %q still has the certificate from before its Certificate was changed", pod.Name)
	case n.Cause == Renewed:
		return fmt.Sprintf("Secret %q was renewed", n.Secret)
	case n.Cause == BundleRejects:
		return fmt.Sprintf("%s no longer trusts the certificate that pod %q serves", n.RejectedBy, pod.Name)
	case n.Cause == NewRoot:
		return "its CA has a new root"
	case n.Cause == Distrusted:
		return "its CA is distrusted"
	case n.lastResort():
		expiry := plan.FormatTime(n.Serves.NotAfter)
		return fmt.Sprintf("the certificate that pod %q still has expires at %s", pod.Name, expiry)
	}
	return fmt.Sprintf("pod %q still has the certificate from before the renewal of Secret %q", pod.Name, n.Secret)
}

// Outlook is a sentence that tells the owner of a stale pod what will come of its Need.
func (n Need) Outlook(pod *workload.Pod) string {
	switch {
	case n.Policy.When == rules.RestartNever && n.Cause != Behind:
		return "certmend is told never to restart it."
	case !n.Permitted():
		return "Its end is not known, so restart the pod yourself."
	case Unrestartable(pod) != 0:
		return fmt.Sprintf("certmend cannot restart it: %s.", Unrestartable(pod).Clause())
	case n.lastResort() && n.Cause == Behind:
		return fmt.Sprintf("certmend restarts it as a last resort, from %s.", plan.FormatTime(n.LastResortAt()))
	case n.lastResort():
		return fmt.Sprintf("certmend restarts it as a last resort, from %s. To have that done now, set %s=if-stale.",
			plan.FormatTime(n.LastResortAt()), marks.RestartOnRenewal)
	case n.Cause == Behind, n.Cause == SpecChanged && !n.asked():
		return "certmend restarts it now if that is gentle, and otherwise as a last resort."
	}
	return "certmend restarts it."
}

// Clause puts an answer of [Unrestartable] into words.
func (b Blocker) Clause() string {
	if b == NoOwner {
		return "it has no owner that would replace it"
	}
	return "its restartPolicy is not Always"
}

// Plan returns what a Decision has to write and report, apart from its Action.
func (d Decision) Plan(f *Facts) (p plan.Plan) {
	for _, pod := range d.Unmarked {
		head := pod.Head()
		head.ResourceVersion = ""
		p.Do(plan.Step{
			Action: plan.AnnotatePod, Object: head, FieldManager: marks.ProbeManager,
			Annotations: map[string]string{marks.Evicting: d.Round.String()},
		})
	}
	for _, w := range d.Waits {
		p.RequeueBy(w.Until)
		if condition, worthSaying := w.condition(f); worthSaying {
			p.Report(condition)
		}
	}
	return p
}

// Eviction returns the step for the Action [Evict].
func (d Decision) Eviction(f *Facts) plan.Step {
	evicted := plan.Evicted.On(f.Owner, "Evicted pod %q, because %s.", d.Pod.Name, d.Need.Reason(d.Pod))
	return plan.Step{Action: plan.Evict, Object: d.Pod.Head(), Done: []plan.Event{evicted}}
}

func (w Wait) condition(f *Facts) (plan.Event, bool) {
	switch w.Blocker {
	case NotPermitted, Early, Replacing:
		return plan.Event{}, false
	case RollingOut:
		return plan.NotRestarted.On(f.Owner,
			"A restart is due, as %s. But a rollout is under way, and has been stuck for %s.",
			w.Need.Reason(w.Pod), RolloutDeadline), w.Until.IsZero()
	case RunsOnce:
		return w.ofPod(), w.Need.Cause != Renewed // a Job's pod ends by itself
	case NoOwner, BundleLags, Staged:
		return w.ofPod(), true
	case Costly:
		return w.ofCost(f), true
	case Window:
		if w.Pod != nil {
			return w.ofPod(), true
		}
	}
	return w.ofOwner(f), true
}

func (w Wait) ofPod() plan.Event {
	pod, reason := w.Pod.Head(), w.Need.Reason(w.Pod)
	switch w.Blocker {
	case BundleLags:
		return plan.NotRestarted.On(pod, "A restart is due, but %s does not trust the new certificate in Secret %q. "+
			"Is cainjector running?", w.Need.LaggingBundle, w.Need.Secret)
	case Staged:
		return plan.NotRestarted.On(pod, "A restart is due, as %s. But the new pod would run the template "+
			"that is staged in %s %q. Delete the pod when that may be deployed.",
			reason, w.Pod.Holder().Kind, w.Pod.Holder().Name)
	case Window:
		if err := w.Need.Policy.Window.Err(); err != nil {
			return plan.NotRestarted.On(pod, "A restart is due, but waits until the certificate is about to expire, "+
				`because %s never opens: %v. Write it like "0 2 * * * 3h".`, marks.RestartWindow, err)
		}
		return plan.RestartPending.On(pod, "A restart is due, as %s. It waits for its window, until %s.",
			reason, plan.FormatTime(w.Until))
	}
	return plan.NotRestarted.On(pod, "A restart is due, as %s. But %s.", reason, w.Blocker.Clause())
}

func (w Wait) ofCost(f *Facts) plan.Event {
	if w.Pod == nil {
		return plan.RestartPending.On(f.Owner, "It keeps its copy of Secret %q until its next rollout. "+
			`certmend starts none, because %s. "certmend restore" does.`, w.Need.Secret, w.Detail)
	}
	waits := "so it is not made"
	if !w.Until.IsZero() {
		waits = "so it waits until " + plan.FormatTime(w.Until)
	}
	remedy := fmt.Sprintf("To allow it, set %s=if-stale.", marks.RestartOnRenewal)
	if w.Need.Cause == Behind {
		remedy = "A new pod would get the original Secret."
	}
	return plan.NotRestarted.On(w.Pod.Head(), "A restart is due, as %s. But %s, %s. %s",
		w.Need.Reason(w.Pod), w.Detail, waits, remedy)
}

func (w Wait) ofOwner(f *Facts) plan.Event {
	switch w.Blocker {
	case NoSlot:
		if f.RollsOut {
			return plan.Waiting.On(f.Owner,
				"Waiting to roll out: %d rollouts that certmend started are running.", f.Queue.Rollouts)
		}
		return plan.RestartPending.On(f.Owner,
			"Waiting to evict: %d rollouts that certmend started are running.", f.Queue.Rollouts)
	case Turn:
		return plan.RestartPending.On(f.Owner,
			"A restart waits for that of %s, which shares a Certificate or a PodDisruptionBudget.", w.Detail)
	case DisruptionBudget:
		return plan.NotRestarted.On(f.Owner,
			"A restart is due, as %s. It waits until PodDisruptionBudget %q allows it.",
			w.Need.Reason(w.Pod), w.Detail)
	case PeerNotReady:
		return plan.EvictionBlocked.On(f.Owner,
			"Pod %q is due for a restart, but is not evicted while %s.", w.Pod.Name, w.Detail)
	case Refused:
		return plan.EvictionBlocked.On(f.Owner,
			"Pod %q is due for a restart, but its eviction is refused, and will be retried: %q", w.Pod.Name, w.Detail)
	case BadReplacement:
		return plan.EvictionStopped.On(f.Owner, "No more pods are evicted, because %s.", w.Detail)
	}
	return w.ofPacing(f)
}

// ofPacing is for the window of a template's Need, and for the budget of restarts.
func (w Wait) ofPacing(f *Facts) plan.Event {
	switch {
	case !f.RollsOut:
		return plan.RestartPending.On(f.Owner,
			"Its pods were restarted twice lately, so the next evictions wait until %s.",
			plan.FormatTime(w.Until))
	case w.Until.IsZero():
		return plan.NotRestarted.On(f.Owner, "A restart is due, as %s. But %s never opens: %v.",
			w.Need.Reason(w.Pod), marks.RestartWindow, w.Need.Policy.Window.Err())
	}
	return plan.RestartWaiting.On(f.Owner,
		"A restart is due because %s, and waits until %s for its window or its budget of %d in %s.",
		w.Need.Reason(w.Pod), plan.FormatTime(w.Until), budget, f.Interval)
}
