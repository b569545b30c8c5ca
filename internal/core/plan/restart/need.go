package restart

import (
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/plan"
	"github.com/certmend/certmend/internal/core/rules"
	"github.com/certmend/certmend/internal/core/workload"
)

// A Cause is why pods must be replaced.
type Cause int

// The causes.
const (
	// Renamed is a pod template that is to name another Secret, where that is known to cost nothing or cannot wait.
	Renamed Cause = iota + 1
	// Adopted is a pod template that "certmend adopt" has ordered to name a copy.
	Adopted
	// Leaving is a pod template that is to name the original again, since certmend is to leave it alone.
	Leaving
	// Renewed is a renewal under restart-on-renewal: "true".
	Renewed
	// Stale is a pod that serves the certificate from before a renewal.
	Stale
	// SpecChanged is a stale pod whose Certificate has another spec than the pod's copy is named for.
	SpecChanged
	// Behind is a pod whose copy cannot be given the renewal.
	Behind
	// BundleRejects is a stale pod whose certificate a caBundle no longer accepts.
	BundleRejects
	// NewRoot is a root that the pod loads only when it starts.
	NewRoot
	// Distrusted is a root that the pod may have loaded, and that must no longer be accepted.
	Distrusted
)

// A Need says that a pod, or all pods of a template, must be replaced. The zero Need says nothing.
type Need struct {
	Cause Cause
	// Secret is the one that it is about.
	Secret string
	Policy rules.RestartPolicy
	// Since is when the Need arose. A rollout that starts later meets it.
	Since time.Time
	// NotBefore lets changes that come together share one restart.
	NotBefore time.Time
	// Serves is the validity of the certificate that the pod has, as far as that is known.
	Serves marks.Validity
	// Deadline is when the last resort begins, and the window stops counting. If it is zero, that follows from Serves.
	Deadline time.Time
	// RejectedBy names the holder of the caBundle for [BundleRejects].
	RejectedBy string
	// LaggingBundle names the holder of a caBundle that would reject the pod's replacement.
	LaggingBundle string
	// AllowDowntime is true if someone has accepted a costly restart for this Need.
	AllowDowntime bool
	// Repeated is true if an earlier restart may have failed to help, so that the budget holds even for a last resort.
	Repeated bool
	// Unconfirmed is true until a probe has shown that the pod is still stale, now that its restart is due.
	Unconfirmed bool
}

// Needs are all that one reconciler sees for one of its keys, by the pod's UID.
type Needs map[types.UID]PodNeed

// Equal reports whether each restart would be decided alike.
func (n Needs) Equal(other Needs) bool { return maps.Equal(n, other) }

// A PodNeed is a Need with the pod that has it.
type PodNeed struct {
	Pod types.NamespacedName
	Need
}

const (
	// lastMinute is how long before its expiry a pod leaves a copy that is behind, whatever that costs.
	lastMinute = time.Minute
	// urgentPatience is how long an urgent Need waits for another workload's restart.
	urgentPatience = 2 * time.Minute
)

// urgent Needs wait for no window, whatever the restart costs.
func (n Need) urgent() bool { return n.Cause == BundleRejects || n.Cause == Distrusted }

// Unconditional reports whether the Need waits for nothing but its turn, and is outside the budget of restarts.
func (n Need) Unconditional() bool { return n.Cause == Renamed || n.Cause == Adopted }

// asked reports whether the policy accepts a costly restart.
func (n Need) asked() bool {
	return n.Policy.When == rules.RestartAlways || n.Policy.When == rules.RestartIfStale
}

// lastResort reports whether even a gentle restart comes only when the certificate nearly ends.
func (n Need) lastResort() bool {
	return n.Cause == Stale && n.Policy.When == rules.RestartLastResort ||
		n.Cause == Behind && n.Policy.When == rules.RestartNever
}

func (n Need) nearExpiry() time.Duration {
	return plan.NearExpiry(n.Serves.NotAfter.Sub(n.Serves.NotBefore))
}

// LastResortAt returns when the last resort begins. It is zero if the certificate's end is not known.
func (n Need) LastResortAt() time.Time {
	if !n.Deadline.IsZero() || n.Serves.NotAfter.IsZero() {
		return n.Deadline
	}
	return plan.Earlier(n.Serves.NotAfter.Add(-n.nearExpiry()), n.lastChance())
}

// lastChance returns when the Need stops waiting for other pods and workloads. Zero is never.
func (n Need) lastChance() time.Time {
	switch {
	case n.urgent():
		return n.Since.Add(urgentPatience)
	case n.Cause == Behind && !n.Serves.NotAfter.IsZero():
		return n.Serves.NotAfter.Add(-lastMinute)
	}
	return plan.Earlier(n.Deadline, n.Serves.NotAfter)
}

// pressing Needs take no slot, ignore the budget of restarts, and turn to eviction if their rollout stalls.
func (n Need) pressing(now time.Time) bool { return n.urgent() || reached(n.LastResortAt(), now) }

// reached reports whether the time has come, where zero is never.
func reached(at, now time.Time) bool { return !at.IsZero() && !now.Before(at) }

// affords reports whether the Need justifies that Cost now. If not, it returns from when on it does, or zero.
func (n Need) affords(cost Cost, now time.Time) (from time.Time, ok bool) {
	switch {
	case cost.Gentle(), n.urgent(), n.Unconditional():
		return from, true
	case n.Cause == Leaving:
		return from, false
	case n.Cause != Behind && (n.asked() || n.AllowDowntime):
		return from, true
	case cost.Downtime:
		from = n.lastChance()
	default:
		from = n.LastResortAt()
	}
	return from, reached(from, now)
}

// Permitted reports whether the policy lets certmend meet the Need at all.
func (n Need) Permitted() bool {
	switch {
	case n.Cause == Distrusted:
		return true
	case n.lastResort():
		return !n.LastResortAt().IsZero()
	}
	return n.Cause != 0 && n.Policy.When != rules.RestartNever
}

// Wait returns what the Need itself waits for, whatever its owner's state. The Blocker is zero once the restart is due.
// The pod is nil for a Need of a template.
func (n Need) Wait(pod *workload.Pod, now time.Time) Wait {
	wait := func(blocker Blocker, until time.Time) Wait {
		return Wait{Blocker: blocker, Until: until, Need: n, Pod: pod}
	}
	from, ends := n.NotBefore, n.Serves.NotAfter
	if n.lastResort() {
		from = plan.Later(from, n.LastResortAt())
	}
	opens, expired := n.opens(now), !ends.IsZero() && !now.Before(ends)
	switch {
	case !n.Permitted():
		return wait(NotPermitted, time.Time{})
	case now.Before(from):
		return wait(Early, from)
	case pod != nil && Unrestartable(pod) != 0:
		return wait(Unrestartable(pod), time.Time{})
	case n.urgent():
		return Wait{}
	case n.LaggingBundle != "" && !expired:
		return wait(BundleLags, ends)
	case !opens.IsZero() && !now.Before(opens):
		return Wait{}
	}
	return wait(Window, opens)
}

// opens returns when the window opens, or stops counting if that comes first. Zero is never.
func (n Need) opens(now time.Time) time.Time {
	opens, ever := n.Policy.Window.Opens(now)
	if !ever {
		opens = time.Time{}
	}
	ends := n.Serves.NotAfter
	if !n.Deadline.IsZero() || ends.IsZero() {
		return plan.Earlier(opens, n.Deadline)
	}
	// A window that opens in the first half of the last resort is still waited for.
	if ever && opens.Before(plan.Earlier(ends.Add(-n.nearExpiry()/2), n.lastChance())) {
		return opens
	}
	return n.LastResortAt()
}

// Unrestartable returns why certmend never restarts the pod, or zero if it may.
func Unrestartable(pod *workload.Pod) Blocker {
	switch {
	case pod.Owner == workload.Owner{}:
		return NoOwner
	case !pod.Always:
		return RunsOnce
	}
	return 0
}
