// Package workloads keeps each workload as admission would make it, under the safety net, and starts
// its rollouts. It is the only feature that writes the annotation certmend.io/order.
package workloads

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/certmend/certmend/internal/core/plan"
	"github.com/certmend/certmend/internal/core/plan/restart"
	"github.com/certmend/certmend/internal/core/plan/workloads"
	"github.com/certmend/certmend/internal/core/workload"
	"github.com/certmend/certmend/internal/server/controller/runner"
)

// A Reconciler has one loop by workload, and one that replaces a workload's pods that are stuck.
type Reconciler struct {
	*runner.Env
	loop   *runner.Loop[runner.OwnerKey]
	stuck  *runner.Loop[stuckKey]
	memory runner.Memory[runner.OwnerKey, memory]
}

// memory is what one pass hands to the next. A new leader finds a wait that has lasted in the Order.
type memory struct {
	awaitsCopy   bool
	awaitsPods   bool
	lackingSince time.Time
	rollout      rollout
}

// A rollout is one that holds a slot.
type rollout struct {
	generation int64
	deadline   time.Time
}

// New returns the feature.
// It cannot tell which rollouts the last leader started, so it counts all of adopted workloads.
func New(env *runner.Env) *Reconciler {
	r := &Reconciler{
		Env: env, loop: runner.NewLoop[runner.OwnerKey](env, "workloads", runner.Foreground),
		stuck: runner.NewLoop[stuckKey](env, "stuck", runner.Foreground),
	}
	for _, informer := range env.Cache.Workloads {
		for _, obj := range informer.List() {
			if w, _ := workload.Of(obj); w.Marked() && w.RollsItself() && w.Replacing() {
				r.Slots.Hold(slotOf(runner.KeyOf(w)), restart.Resumed(w, env.Cache.BudgetsIn(w.GetNamespace())))
				deadline := r.Clock.Now().Add(restart.RolloutDeadline)
				r.memory.Set(runner.KeyOf(w), memory{rollout: rollout{w.GetGeneration(), deadline}})
			}
		}
	}
	return r
}

func slotOf(key runner.OwnerKey) runner.Slot { return runner.Slot{Owner: key, Action: restart.Rollout} }

// Run implements [runner.Feature].
func (r *Reconciler) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return r.loop.Run(ctx, r.reconcile) })
	group.Go(func() error { return r.stuck.Run(ctx, r.replaceStuck) })
	return group.Wait()
}

func (r *Reconciler) reconcile(ctx context.Context, key runner.OwnerKey) (time.Time, error) {
	before := r.memory.Get(key)
	w, exists := r.Workload(key)
	after := memory{rollout: before.rollout}
	if !exists || r.isOver(before.rollout, w) {
		after.rollout = rollout{}
	}
	var (
		p   workloads.Plan
		err error
	)
	if exists && r.concerns(w) {
		p, err = r.plan(ctx, w, before)
	}
	outcome := runner.Outcome{Err: err}
	if err == nil {
		outcome = r.loop.Execute(ctx, key, p.Plan)
		after.awaitsCopy, after.awaitsPods, after.lackingSince = p.AwaitsCopy, p.AwaitsPods, p.LackingSince
	} else {
		after.awaitsCopy, after.awaitsPods, after.lackingSince = before.awaitsCopy, before.awaitsPods, before.lackingSince
	}
	if !p.Claim.Empty() && outcome.Err == nil {
		after.rollout = rollout{w.GetGeneration() + 1, r.Clock.Now().Add(restart.RolloutDeadline)}
	}
	if after.rollout == (rollout{}) && !p.Queued {
		r.Slots.Release(slotOf(key))
	}
	runner.Count(r.Metrics.Waiting, before.awaitsCopy, after.awaitsCopy)
	r.memory.Set(key, after)
	return plan.Earlier(after.rollout.deadline, outcome.RequeueAt), outcome.Err
}

func (r *Reconciler) isOver(started rollout, w workload.Workload) bool {
	running := w.GetGeneration() < started.generation || w.Rolling()
	return !running || w.Paused() || !r.Clock.Now().Before(started.deadline)
}

func (r *Reconciler) concerns(w workload.Workload) bool {
	going := w.GetDeletionTimestamp() != nil || r.Cache.Terminating(w.GetNamespace())
	return !going && (r.Cache.Mode(w.GetNamespace()) != "" || w.Marked())
}

// plan reserves a slot if the plan needs one, and plans again if there is none.
func (r *Reconciler) plan(ctx context.Context, w workload.Workload, before memory) (workloads.Plan, error) {
	key := runner.KeyOf(w)
	f, err := r.gather(ctx, w, before)
	if err != nil {
		return workloads.Plan{}, err
	}
	if w.Marked() && w.Replacing() && !w.ReplacesPending() || workloads.GaveUpMissingCopy(f) {
		r.stuck.Add(stuckKey{OwnerKey: key})
	}
	p := workloads.Decide(f)
	if p.Claim.Empty() {
		return p, nil
	}
	f.Restart.Queue = r.Slots.Reserve(slotOf(key), p.Claim, func() { r.loop.Add(key) })
	if f.Restart.Queue != (restart.Queue{}) {
		return workloads.Decide(f), nil
	}
	return p, nil
}
