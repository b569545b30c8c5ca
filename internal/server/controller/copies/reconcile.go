// Package copies keeps the copies of each source Secret: it publishes those that
// workloads need, gives all of them each new content, and removes the rest.
package copies

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"github.com/certmend/certmend/internal/core/plan"
	"github.com/certmend/certmend/internal/core/plan/copies"
	"github.com/certmend/certmend/internal/core/rules"
	"github.com/certmend/certmend/internal/server/controller/runner"
)

// A Reconciler has one loop by source, and one by namespace that lists pods before a copy is deleted.
type Reconciler struct {
	*runner.Env
	loop   *runner.Loop[types.NamespacedName]
	usages *usages
	memory runner.Memory[types.NamespacedName, memory]
	// allReloaded never turns false in a term. Anyone can run what looks like a Reloader,
	// and must not be able to have the labels of all copies written back and forth.
	allReloaded atomic.Bool
}

// memory is what one pass hands to the next. A new leader reads each unsettled source
// again, starts each deletion's delay afresh, and needs a proof for each copy again.
type memory struct {
	copies.Memory
	delays map[types.UID]copies.DeletionDelay
	// own are the copies that were proven to be certmend's.
	own []ownCopy
	// heldForBundle is true while the source counts in the metric of holds.
	heldForBundle bool
}

type ownCopy struct {
	uid types.UID
	// proof is the strongest that it has had.
	proof rules.Proof
	// used is true once a workload has had it on record, or a pod has named it.
	used bool
}

// New returns the feature.
func New(env *runner.Env) *Reconciler {
	r := &Reconciler{Env: env, loop: runner.NewLoop[types.NamespacedName](env, "sources", runner.Foreground)}
	r.usages = &usages{Env: env, loop: runner.NewLoop[string](env, "censuses", runner.Background), listed: r.queueCopiesIn}
	r.allReloaded.Store(env.Cache.ReloadsAllByLabel())
	return r
}

// Run implements [runner.Feature].
func (r *Reconciler) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return r.loop.Run(ctx, r.reconcile) })
	group.Go(func() error { return r.usages.loop.Run(ctx, r.usages.reconcile) })
	return group.Wait()
}

func (r *Reconciler) reconcile(ctx context.Context, key types.NamespacedName) (time.Time, error) {
	cached, before := r.Cache.Cached(ctx), r.memory.Get(key)
	f, own := r.gather(cached, key, before)
	demand := f.Demand()
	if cached.Err() != nil {
		return time.Time{}, cached.Err()
	}
	if len(f.Copies)+len(f.CAKeys)+len(demand.Missing) == 0 || r.Cache.Terminating(key.Namespace) {
		r.publish(f, copies.Plan{}, before, memory{})
		return r.loop.Execute(ctx, key, plan.Plan{}).Result()
	}
	quotaChanges := r.gatherYielding(cached, f)
	var readErr error
	if !f.Settled(demand) {
		readErr = cmp.Or(r.gatherContent(ctx, cached, f, demand), cached.Err())
	}
	if runner.Routine(readErr) {
		return time.Time{}, readErr
	} else if readErr != nil {
		f.Unreadable = readErr.Error()
	}
	gatherCAKeys(cached, f, own)

	p, cleanUp := copies.Decide(f), copies.CleanUp(f, r.gatherCleanUp(f, own, before))
	p.Merge(cleanUp.Plan)
	p.RequeueBy(quotaChanges)
	if cleanUp.NeedsList {
		r.usages.ask(key.Namespace)
	}
	r.publish(f, p, before, memory{Memory: p.Memory, delays: cleanUp.Delays, own: own})
	outcome := r.loop.Execute(ctx, key, p.Plan)
	return outcome.RequeueAt, errors.Join(readErr, outcome.Err)
}

// publish tells the metrics, the other features and the next pass how the source's copies stand.
func (r *Reconciler) publish(f *copies.Facts, p copies.Plan, before, after memory) {
	after.heldForBundle = p.State == copies.Untrusted
	runner.Count(r.Metrics.Holds, before.heldForBundle, after.heldForBundle)
	r.memory.Set(f.NamespacedName, after)
	if len(f.Copies) > 0 && p.State != "" {
		r.Metrics.Copies.Set(f.NamespacedName, p.Expires, !p.Memory.DiffersSince.IsZero())
	} else {
		r.Metrics.Copies.Delete(f.NamespacedName)
	}
	if matters := len(p.Lags) > 0 || p.State == copies.Examining; !matters {
		p.Health = copies.Health{}
	}
	r.Results.Copies.Set(f.NamespacedName, p.Health)
}
