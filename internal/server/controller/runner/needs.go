package runner

import (
	"cmp"
	"context"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/plan/pods"
	"github.com/certmend/certmend/internal/core/plan/restart"
	"github.com/certmend/certmend/internal/core/workload"
	"github.com/certmend/certmend/internal/server/cache"
)

// RestartFacts gathers an owner's workloads and pods, each pod with the Needs that are published for it.
// It has no pods for a workload that is gone.
func (e *Env) RestartFacts(key OwnerKey) restart.Facts {
	head := &metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: key.APIVersion, Kind: key.Kind},
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, UID: key.UID},
	}
	f := restart.Facts{
		Now: e.Clock.Now(), Owner: head, Interval: e.RestartInterval, Unlisted: !e.Cache.Pods.Synced(),
	}
	own, isWorkload := e.Workload(key)
	if isWorkload {
		f.Owner, f.Workloads, f.RollsOut = own.Object, []workload.Workload{own}, e.RollsOut(own)
	} else if key.InTable() {
		return f
	}
	// An Event needs the owner's whole API version, which only the references to it have.
	takeVersion := func(ref workload.Owner) {
		if ref.UID == key.UID {
			head.APIVersion = ref.APIVersion
		}
	}
	holders := []workload.Owner{key.Owner}
	for _, w := range e.Cache.OwnedWorkloadsIn(key.Namespace) {
		if !f.RollsOut && e.top(KeyOf(w)) == key {
			f.Workloads, holders = append(f.Workloads, w), append(holders, w.AsOwner())
			takeVersion(workload.OwnerOf(w))
		}
	}
	var pods []*workload.Pod
	rotations := e.Results.RotationNeeds.All()
	for _, holder := range holders {
		for _, pod := range e.Cache.Pods.HeldBy(key.Namespace, holder) {
			if e.OwnerOf(pod) == key { // its holder may be a namesake of another group
				pods, f.Pods = append(pods, pod), append(f.Pods, e.withNeeds(pod, rotations))
				takeVersion(pod.Owner)
			}
		}
	}
	if isWorkload {
		f.Budgets = e.budgetsFor(key.Namespace, &own, pods)
	} else {
		f.Budgets = e.budgetsFor(key.Namespace, nil, pods)
	}
	return f
}

func (e *Env) budgetsFor(namespace string, w *workload.Workload, pods []*workload.Pod) []*policyv1.PodDisruptionBudget {
	all := func() []workload.Workload { return e.Cache.WorkloadsIn(namespace) }
	return restart.BudgetsFor(w, pods, e.Cache.BudgetsIn(namespace), all)
}

// RollsOut reports whether certmend restarts the workload by a change of its template, and not by eviction.
func (e *Env) RollsOut(w workload.Workload) bool {
	pods := e.Cache.Pods.HeldBy(w.GetNamespace(), w.AsOwner())
	return restart.RollsOut(w, pods, e.budgetsFor(w.GetNamespace(), &w, pods)) && len(e.Cache.Borrowers(w)) == 0
}

func (e *Env) withNeeds(pod *workload.Pod, rotations []restart.Needs) restart.Pod {
	p := restart.Pod{Pod: pod}
	for _, secret := range pod.Secrets {
		statuses := e.Results.Pods.Get(Key(pod.Namespace, secret.Name))
		status, judged := statuses[pod.UID]
		if status.Need.Cause != 0 {
			p.Needs = append(p.Needs, status.Need)
		}
		awaitsJudgement := statuses != nil && !judged
		p.Stale, p.SawRenewal = p.Stale || status.State == pods.Stale, p.SawRenewal || status.SawRenewal
		p.Unprobed = p.Unprobed || status.State == pods.Probing || awaitsJudgement
	}
	for _, needs := range rotations {
		if need, has := needs[pod.UID]; has {
			p.Needs = append(p.Needs, need.Need)
		}
	}
	if e.Cache.Mode(pod.Namespace) != marks.Enforce { // a copy that fails a pod is certmend's fault in any mode
		p.Needs = slices.DeleteFunc(p.Needs, func(n restart.Need) bool { return n.Cause != restart.Behind })
	}
	return p
}

// WatchNeeds calls queue for each owner for which [restart.Decide] may now come out otherwise because of its pods.
func (e *Env) WatchNeeds(ctx context.Context, queue func(OwnerKey)) {
	e.Results.Pods.Subscribe(func(secret types.NamespacedName, old, now pods.Statuses) {
		for _, pod := range e.Cache.Pods.Of(secret.Namespace, secret.Name) {
			if old[pod.UID].Need.Cause != 0 || now[pod.UID].Need.Cause != 0 {
				queue(e.OwnerOf(pod))
			}
		}
	})
	e.Results.RotationNeeds.Subscribe(func(_ types.NamespacedName, old, now restart.Needs) {
		for _, needs := range []restart.Needs{old, now} {
			for uid, need := range needs {
				if pod := e.Cache.Pods.Get(need.Pod.Namespace, need.Pod.Name); pod != nil && old[uid] != now[uid] {
					queue(e.OwnerOf(pod))
				}
			}
		}
	})
	e.Cache.Budgets.Watch(ctx, OnChange(func(change cache.Change[*policyv1.PodDisruptionBudget]) {
		for _, w := range e.Cache.WorkloadsIn(change.Versions[0].Namespace) {
			if restart.Covers(change.Versions, e.Cache.Pods.HeldBy(w.GetNamespace(), w.AsOwner())) {
				queue(e.top(KeyOf(w)))
			}
		}
	}))
	e.Cache.Pods.Watch(ctx, func(old, now *workload.Pod) {
		if p := e.withNeeds(cmp.Or(old, now), e.Results.RotationNeeds.All()); len(p.Needs) > 0 || p.Unprobed {
			queue(e.OwnerOf(p.Pod))
		}
	})
}
