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

// A Claim is what a restart takes while it runs. The zero Claim is nothing.
type Claim struct {
	// Slot is true if it counts against the cap on rollouts.
	Slot bool
	// Shares names the Certificates' Secrets and the budgets for which no other workload may be restarted meanwhile.
	Shares []string
	// Overdue is true if it holds up others for those, but no longer waits for them.
	Overdue bool
}

// Empty reports whether the Claim takes nothing.
func (c Claim) Empty() bool { return !c.Slot && len(c.Shares) == 0 }

// A Running restart is one whose Claim was granted.
type Running struct {
	Namespace string
	// Owner is its kind and quoted name.
	Owner string
	Claim
}

// A Queue says why a Claim is not granted. It is zero if it is.
type Queue struct {
	// Rollouts is how many slots are taken, if there is none for this Claim.
	Rollouts int
	// Behind is the Owner of a restart that has to end first.
	Behind string
}

// Overlaps reports whether two restarts in one namespace must go one after the other.
func (c Claim) Overlaps(other Claim) bool {
	return slices.ContainsFunc(other.Shares, func(name string) bool { return slices.Contains(c.Shares, name) })
}

// Queue answers a Claim in the namespace. A namespace gets a slot only while it has fewer than are free.
// So it gets half of them at most, and one whose rollouts are stuck leaves room for the others.
func (c Claim) Queue(namespace string, others []Running, slots int) Queue {
	taken, own := 0, 0
	for _, other := range others {
		if other.Namespace == namespace && c.Overlaps(other.Claim) && !c.Overdue {
			return Queue{Behind: other.Owner}
		}
		if other.Slot {
			taken++
		}
		if other.Slot && other.Namespace == namespace {
			own++
		}
	}
	if c.Slot && own >= slots-taken {
		return Queue{Rollouts: max(taken, 1)}
	}
	return Queue{}
}

// ClaimOf returns the Claim of an ordinary restart for the sake of these Secrets.
func ClaimOf(cost Cost, secrets []string) Claim {
	claim := Claim{Slot: true}
	if cost.Removes == 0 {
		return claim
	}
	for _, name := range cost.Budgets {
		claim.Shares = append(claim.Shares, "PodDisruptionBudget/"+name)
	}
	for _, name := range secrets {
		source, _ := marks.Unhashed(name)
		if name != "" && !marks.LooksLikeTrust(name) {
			claim.Shares = append(claim.Shares, "Secret/"+cmp.Or(source, name))
		}
	}
	slices.Sort(claim.Shares)
	claim.Shares = slices.Compact(claim.Shares)
	return claim
}

// claim returns the Claim of a restart for these Needs.
func (f *Facts) claim(needs []Need, cost Cost) Claim {
	var secrets []string
	for _, need := range needs {
		secrets = append(secrets, need.Secret)
	}
	claim := ClaimOf(cost, secrets)
	claim.Slot, claim.Overdue = !f.anyPressing(needs), reached(lastChance(needs), f.Now)
	return claim
}

// queued returns the Wait for a Claim that was not granted. Its Blocker is zero if there is none.
func (f *Facts) queued(needs []Need) Wait {
	switch {
	case f.Queue.Behind != "":
		return Wait{Blocker: Turn, Until: lastChance(needs), Need: needs[0], Detail: f.Queue.Behind}
	case f.Queue.Rollouts > 0:
		return Wait{Blocker: NoSlot, Until: lastResortAt(needs), Need: needs[0]}
	}
	return Wait{}
}

// lastResortAt returns the first moment at which one of the Needs becomes a last resort. Zero is never.
func lastResortAt(needs []Need) (first time.Time) {
	for _, need := range needs {
		first = plan.Earlier(first, need.LastResortAt())
	}
	return first
}

// Resumed returns the Claim of a rollout that an earlier leader or restore may have started.
func Resumed(w workload.Workload, budgets []*policyv1.PodDisruptionBudget) Claim {
	return ClaimOf(costOf(w.Unavailable(), w.Unavailable(), budgetsOf(&w, nil, budgets)), w.Sources())
}
