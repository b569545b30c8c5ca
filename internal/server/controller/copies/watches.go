package copies

import (
	"cmp"
	"context"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certmend/certmend/internal/core/facts"
	"github.com/certmend/certmend/internal/core/plan/copies"
	"github.com/certmend/certmend/internal/core/workload"
	"github.com/certmend/certmend/internal/server/cache"
	"github.com/certmend/certmend/internal/server/controller/runner"
)

// Watch implements [runner.Feature]. At the start it queues the source of every copy and of every workload.
func (r *Reconciler) Watch(ctx context.Context) {
	cached := r.Cache.Cached(ctx)
	r.WatchNamespaces(ctx, func(namespace string) {
		r.queueCopiesIn(namespace)
		for _, w := range r.Cache.WorkloadsIn(namespace) {
			r.queueSourcesOf(w)
		}
	})
	r.WatchIssuers(ctx, runner.OnChange(func(change cache.Change[cmapi.GenericIssuer]) {
		r.queueMembers(cached, client.ObjectKeyFromObject(change.Versions[0]))
	}))
	r.Results.Trust.Subscribe(func(issuer types.NamespacedName, _, _ *copies.Trust) { r.trustChanged(cached, issuer) })
	r.WatchInjected(ctx, r.loop.Add)
	r.Cache.Pods.Watch(ctx, r.podChanged)
	r.WatchSources(ctx, r.loop.Add)
	r.WatchWorkloads(ctx, func(_ workload.Workload, change cache.Change[client.Object]) {
		for _, obj := range change.Versions {
			w, _ := workload.Of(obj)
			r.queueSourcesOf(w)
			r.noteReloader(w)
			if lender, borrows := r.LenderOf(w); borrows {
				r.queueSourcesOf(lender)
			}
		}
	})
}

// noteReloader queues every source when the first Reloader appears for which copies need their labels.
func (r *Reconciler) noteReloader(w workload.Workload) {
	if workload.ReloadsAllByLabel(&w.Template.Spec) && !r.allReloaded.Swap(true) {
		for _, secret := range r.Cache.Copies.List() {
			r.loop.Add(runner.Key(secret.Namespace, copies.Of(secret).Source))
		}
	}
}

func (r *Reconciler) queueSourcesOf(w workload.Workload) {
	for _, source := range w.Sources() {
		r.loop.Add(runner.Key(w.GetNamespace(), source))
	}
}

func (r *Reconciler) queueCopiesIn(namespace string) {
	for _, secret := range r.Cache.CopiesIn(namespace) {
		r.loop.Add(runner.Key(namespace, copies.Of(secret).Source))
	}
}

func (r *Reconciler) queueMembers(cached facts.Reader, issuer types.NamespacedName) {
	for _, cert := range cached.CertificatesOfIssuer(issuer.Namespace, issuer.Name) {
		r.loop.Add(runner.Key(cert.Namespace, cert.Spec.SecretName))
	}
}

// trustChanged queues the members of the issuer's line.
// Copies that are widened or held may have been its members before.
func (r *Reconciler) trustChanged(cached facts.Reader, key types.NamespacedName) {
	if issuer := cached.Issuer(key.Namespace, key.Name); issuer != nil {
		line, _ := facts.Succession(cached, issuer) // rotation reports the problem
		for _, cert := range facts.Members(cached, line) {
			r.loop.Add(runner.Key(cert.Namespace, cert.Spec.SecretName))
		}
	}
	for _, secret := range r.CopiesUnder(key) {
		if c := copies.Of(secret); c.Trust != "" || c.Hold.State != "" {
			r.loop.Add(runner.Key(secret.Namespace, c.Source))
		}
	}
}

// podChanged queues the copies that a pod has come to name, or has let go of.
func (r *Reconciler) podChanged(old, now *workload.Pod) {
	if old != nil && now != nil && now.UID == old.UID {
		return
	}
	pod := cmp.Or(old, now)
	for _, secret := range pod.Secrets {
		if head := r.Cache.Copies.Get(pod.Namespace, secret.Name); head != nil {
			r.loop.Add(runner.Key(pod.Namespace, copies.Of(head).Source))
		}
	}
}
