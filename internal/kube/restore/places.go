package restore

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certmend/certmend/internal/core/plan/restart"
	"github.com/certmend/certmend/internal/core/workload"
)

// placeLease frees the place of a rollout that is stuck. It is a Deployment's default progress deadline.
const placeLease = 10 * time.Minute

// A place is taken by one rollout, of the few that may run at once.
type place struct {
	workload.Workload
	claim restart.Claim
	until time.Time
}

// holdsUp reports whether a rollout of the workload has to wait for this one. That never holds
// for one that rests at a partition or at a manual step, which only its owner can end.
func (p place) holdsUp(w workload.Workload, claim restart.Claim) bool {
	wanted, ready := p.Pods()
	rests := !p.RollsAll() && p.Observed() && ready >= wanted
	return p.GetNamespace() == w.GetNamespace() && p.claim.Overlaps(claim) && !rests
}

// needsPlace reports whether a change of the template would start a rollout. One
// that is under way is not ours, and a workload that is broken must not wait.
func needsPlace(w workload.Workload) bool { return !w.Rolling() && !w.Paused() && w.Replicas > 0 }

// cost is that of putting the names back.
func (l leaver) cost() restart.Cost {
	if l.Paused() {
		return restart.Cost{}
	}
	return restart.CostOfRollout(l.Workload, nil, l.budgets)
}

// claim is what its rollout takes from others.
func (l leaver) claim() restart.Claim {
	var secrets []string
	for _, use := range l.undo().Uses {
		if !workload.Names(&l.Template.Spec, use.Source) {
			secrets = append(secrets, use.Source)
		}
	}
	return restart.ClaimOf(l.cost(), secrets)
}

// resumedClaim is that of a rollout which is under way already. One that is the user's own holds up nobody.
func (l leaver) resumedClaim() restart.Claim {
	if !isHeld(l.Workload) && !l.Managed() {
		return restart.Claim{}
	}
	return restart.Resumed(l.Workload, l.budgets)
}

func (r *restorer) takePlace(w workload.Workload, claim restart.Claim) {
	own, _ := workload.Of(w.DeepCopyObject())
	r.places = append(r.places, place{own, claim, time.Now().Add(placeLease)})
}

// awaitPlace returns when there is room for another rollout. If it is not the workload's
// turn, it queues that for the next pass instead, so that others are not held up.
func (r *restorer) awaitPlace(ctx context.Context, w workload.Workload, claim restart.Claim) (granted bool, err error) {
	isAhead := func(p place) bool { return p.holdsUp(w, claim) }
	for first := true; ; first = false {
		if len(r.places) >= r.MaxRollouts || slices.ContainsFunc(r.places, isAhead) {
			if err := r.freePlaces(ctx); err != nil {
				return false, err
			}
		}
		if i := slices.IndexFunc(r.places, isAhead); i >= 0 {
			r.queued = append(r.queued, fmt.Sprintf("%s waits for the rollout of %s, which shares a Certificate or a PodDisruptionBudget",
				describe(w), describe(r.places[i].Workload)))
			return false, nil
		}
		if len(r.places) < r.MaxRollouts {
			return true, nil
		}
		if first {
			r.report("waiting for one of %d rollouts to end", len(r.places))
		}
		var running []string
		for _, p := range r.places {
			running = append(running, describe(p.Workload))
		}
		if err := pause(ctx, "these rollouts have not ended: "+strings.Join(running, ", ")); err != nil {
			return false, err
		}
	}
}

// freePlaces drops those whose rollout is over.
func (r *restorer) freePlaces(ctx context.Context) error {
	var taken []place
	for _, p := range r.places {
		err := r.client.Get(ctx, client.ObjectKeyFromObject(p), p.Object)
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("follow the rollout of %s: %w", describe(p.Workload), err)
		}
		if err == nil && p.Rolling() && !p.Paused() && time.Now().Before(p.until) {
			taken = append(taken, p)
		}
	}
	r.places = taken
	return nil
}
