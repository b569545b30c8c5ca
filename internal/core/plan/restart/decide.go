package restart

import (
	"cmp"
	"slices"
	"time"

	policyv1 "k8s.io/api/policy/v1"

	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/plan"
	"github.com/certmend/certmend/internal/core/workload"
)

// budget is how many restarts an owner may have in one interval.
const budget = 2

// A Pod is one pod of an owner, with what the other features say of it.
type Pod struct {
	*workload.Pod
	Needs []Need
	// Stale is true if it serves an earlier certificate than its Secret has.
	Stale bool
	// Unprobed is true while its first probe is to come.
	Unprobed bool
	// SawRenewal is true if it has lived through a renewal.
	SawRenewal bool
	// Staged is true if its replacement would be of a release that its owner holds back.
	Staged bool
}

// Facts are what is known of the topmost owner of some pods.
type Facts struct {
	Now   time.Time
	Owner workload.Object
	// Workloads are the owner itself, if it is one, and then those that it controls.
	Workloads []workload.Workload
	// RollsOut is what [RollsOut] says of the owner.
	RollsOut bool
	// Template holds the Needs of that template.
	Template []Need
	Pods     []Pod
	// Unlisted is true while the pods are not known yet.
	Unlisted bool
	// Budgets are what [BudgetsFor] returns.
	Budgets []*policyv1.PodDisruptionBudget

	// Recent holds the starts of its last restarts, oldest first. The budget counts those within the Interval.
	Recent   []time.Time
	Interval time.Duration
	// Queue is the answer to the Claim of an earlier Decision on these Facts. It is zero at first.
	Queue Queue
	// Progress is that of its evictions.
	Progress Progress
}

// An Action is a way of replacing pods.
type Action int

// The actions. The zero Action is to do nothing now.
const (
	Rollout Action = iota + 1
	Evict
)

// A Blocker is what keeps a Need from being met now.
type Blocker int

// The blockers.
const (
	// NotPermitted is a policy that forbids the restart.
	NotPermitted Blocker = iota + 1
	// Early is a restart whose time has not come.
	Early
	NoOwner
	// RunsOnce is a pod whose restartPolicy is not Always.
	RunsOnce
	// BundleLags is a caBundle that would reject the new certificate.
	BundleLags
	Window
	Budget
	NoSlot
	// Turn is the restart of another workload that shares a Certificate or a PodDisruptionBudget.
	Turn
	// DisruptionBudget is one that allows no rollout now.
	DisruptionBudget
	// Costly is a restart that takes more than the Need justifies so far.
	Costly
	// Staged is a pod whose replacement would be of a release that its owner holds back.
	Staged
	// RollingOut is a rollout under way, which may replace the pod.
	RollingOut
	// PeerNotReady is another of the owner's pods that is not Ready.
	PeerNotReady
	// Refused is an eviction that the API server has turned down, as for a PodDisruptionBudget.
	Refused
	// Replacing is the wait for the replacement of the pod that was evicted last.
	Replacing
	// BadReplacement is one that has crashed, is stale too, or does not come.
	BadReplacement
)

// A Wait is one reason for which a restart does not start.
type Wait struct {
	Blocker Blocker
	// Until is when to decide again. It is zero if only a change can end the Wait.
	Until time.Time
	Need  Need
	// Pod is nil unless the Wait is about one.
	Pod *workload.Pod
	// Detail is what some blockers name, such as the pod that is not Ready.
	Detail string
}

// A Decision is what to do about an owner now, and what waits.
type Decision struct {
	Action Action
	// Need is one that the Action meets, and Pod has it unless it is the template's. [Evict] is for that Pod.
	Need Need
	Pod  *workload.Pod
	// Waits may come beside an Action, for other Needs.
	Waits []Wait
	// Claim is what must be granted before the Action is taken.
	Claim Claim
	// Evicting is true if the Decision is about evictions, and false if it is about a rollout.
	Evicting bool
	// KeepsClaim is true while the pod that was evicted last is being replaced.
	KeepsClaim bool
	// Pressed is since when a rollout has been due for a pressing Need, or zero.
	Pressed time.Time
	// Round is the round of evictions that is under way, or that the Action starts.
	Round marks.Round
	// Unmarked are the pods that are still to go in that round, and do not say so yet.
	Unmarked []*workload.Pod
}

type decider struct {
	*Facts
	Decision
}

// Decide is the only code that starts a restart.
func Decide(f *Facts) Decision {
	d := &decider{Facts: f}
	due := d.duePods()
	switch {
	case !f.RollsOut:
		d.evict(due)
	case !f.round(f.pressing(due)).Since.IsZero(): // a rollout has stalled, and evictions have taken over
		d.evict(d.pressing(due))
	default:
		d.rollOut(due)
	}
	return d.Decision
}

func (d *decider) wait(w Wait) { d.Waits = append(d.Waits, w) }

// due returns the Needs whose time has come, and notes what the others wait for.
func (d *decider) due(needs []Need, pod *workload.Pod) (due []Need) {
	for _, need := range needs {
		need, needed := d.besideReloader(need, pod)
		if !needed {
			continue
		}
		if w := need.Wait(pod, d.Now); w.Blocker != 0 {
			d.wait(w)
		} else if !need.Unconfirmed {
			due = append(due, need)
		}
	}
	return due
}

// duePods returns the pods that are due, each with only those of its Needs. They come in the order
// in which they go: one that is not Ready, and then from the last name to the first, as in a StatefulSet.
func (d *decider) duePods() (due []Pod) {
	for _, pod := range d.Pods {
		if !pod.Live() || pod.UID != "" && pod.UID == d.Progress.Last {
			continue
		}
		pod.Needs = d.due(pod.Needs, pod.Pod)
		if len(pod.Needs) > 0 {
			due = append(due, pod)
		}
	}
	ready := func(pod Pod) int { return pod.Ready.Compare(time.Time{}) }
	slices.SortFunc(due, func(a, b Pod) int {
		return cmp.Or(ready(a)-ready(b), len(b.Name)-len(a.Name), cmp.Compare(b.Name, a.Name))
	})
	return due
}

func needsOf(pods []Pod) (needs []Need) {
	for _, pod := range pods {
		needs = append(needs, pod.Needs...)
	}
	return needs
}

// pressing returns those of the pods that have a pressing Need, each with only those.
func (f *Facts) pressing(pods []Pod) []Pod {
	return filterNeeds(pods, func(_ Pod, n Need) bool { return n.pressing(f.Now) })
}

// filterNeeds returns the pods that have a Need to keep, each with only those.
func filterNeeds(pods []Pod, keep func(Pod, Need) bool) (kept []Pod) {
	for _, pod := range pods {
		pod.Needs = slices.DeleteFunc(slices.Clone(pod.Needs), func(n Need) bool { return !keep(pod, n) })
		if len(pod.Needs) > 0 {
			kept = append(kept, pod)
		}
	}
	return kept
}

func (f *Facts) pods() (pods []*workload.Pod) {
	for _, pod := range f.Pods {
		pods = append(pods, pod.Pod)
	}
	return pods
}

// affordable reports whether the Need justifies the Cost, and notes what it waits for if not.
func (d *decider) affordable(need Need, pod *workload.Pod, cost Cost) bool {
	from, ok := need.affords(cost, d.Now)
	if !ok {
		d.wait(Wait{Blocker: Costly, Until: from, Need: need, Pod: pod, Detail: cost.String()})
	}
	return ok
}

func (f *Facts) anyPressing(needs []Need) bool {
	return slices.ContainsFunc(needs, func(n Need) bool { return n.pressing(f.Now) })
}

// lastChance returns the first moment at which one of the Needs stops waiting for others. Zero is never.
func lastChance(needs []Need) (first time.Time) {
	for _, need := range needs {
		first = plan.Earlier(first, need.lastChance())
	}
	return first
}

// overBudget returns until when the budget keeps these Needs waiting, or zero.
func (f *Facts) overBudget(needs []Need) time.Time {
	exempt := func(n Need) bool { return n.pressing(f.Now) && !n.Repeated }
	if len(f.Recent) < budget || slices.ContainsFunc(needs, exempt) {
		return time.Time{}
	}
	if free := f.Recent[len(f.Recent)-budget].Add(f.Interval); f.Now.Before(free) {
		return free
	}
	return time.Time{}
}

// Counted returns Recent with a restart that starts now.
func (f *Facts) Counted() []time.Time {
	return slices.Concat(f.Recent[max(0, len(f.Recent)-budget+1):], []time.Time{marks.Moment(f.Now)})
}

// lastRestart returns zero if none is known.
func (f *Facts) lastRestart() (last time.Time) {
	for _, at := range f.Recent {
		last = plan.Later(last, at)
	}
	return last
}

// besideReloader lets Reloader go first where it would restart a pod for the same renewal.
// A pod from the second of the renewal is of Reloader's rollout, or will be replaced by that.
func (f *Facts) besideReloader(need Need, pod *workload.Pod) (Need, bool) {
	if need.Cause != Renewed || pod == nil || !f.RollsOut || !f.Workloads[0].Reloaded() {
		return need, true
	}
	need.NotBefore = plan.Later(need.NotBefore, need.Since.Add(f.Quiet()))
	return need, pod.Created.Before(need.Since.Truncate(time.Second))
}

// Quiet returns how long a restart for a renewal waits for other causes that may come with it.
func (f *Facts) Quiet() time.Duration { return f.Interval / 30 }
