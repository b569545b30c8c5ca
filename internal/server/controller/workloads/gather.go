package workloads

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/certmend/certmend/internal/core/facts"
	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/plan/copies"
	"github.com/certmend/certmend/internal/core/plan/workloads"
	"github.com/certmend/certmend/internal/core/rules"
	"github.com/certmend/certmend/internal/core/workload"
	"github.com/certmend/certmend/internal/server/controller/runner"
)

func (r *Reconciler) gather(ctx context.Context, w workload.Workload, before memory) (f *workloads.Facts, err error) {
	cached, namespace := r.Cache.Cached(ctx), w.GetNamespace()
	f = &workloads.Facts{
		Now: r.Clock.Now(), MaxWait: r.MaxWait, Workload: w, Result: r.Mutate(cached, w.Object),
		LackingSince: before.lackingSince, AwaitedPods: before.awaitsPods,
		Secrets: map[string]*corev1.Secret{}, Health: map[string]copies.Health{},
		Policies: map[string]rules.RestartPolicy{}, Restart: r.RestartFacts(runner.KeyOf(w)),
	}
	for _, use := range f.Result.Uses {
		f.Health[use.Source] = r.Results.Copies.Get(runner.Key(namespace, use.Source))
		if marks.LooksLikeTrust(use.Target) {
			f.Health[use.Source] = r.Results.TrustSecrets.Get(runner.Key(namespace, use.Target))
		}
		if use.State == rules.RestartDue || use.State == rules.Leaving || use.State == rules.NextRollout {
			subject := rules.TemplateSubject(w, facts.Writer(cached, namespace, use.Source))
			f.Policies[use.Source] = rules.WrittenPolicy(cached, subject)
		}
		if leftAlone := use.Name == use.Source && use.Target == ""; leftAlone {
			continue
		}
		for _, name := range []string{use.Name, use.Target, use.Source} {
			if name != "" {
				f.Secrets[name] = cached.SecretHead(namespace, name)
			}
		}
	}
	if cached.Err() == nil && f.NeedsDryRun() {
		f.DryRun, err = r.dryRun(ctx, w, f.Result.Uses)
	}
	return f, cmp.Or(cached.Err(), err)
}

// dryRun finds out whether the workload's pods are admitted with their copies, and if not, whether they are without.
func (r *Reconciler) dryRun(ctx context.Context, w workload.Workload, uses []rules.Use) (workloads.DryRun, error) {
	refusalWith := func(pick func(rules.Use) string) (string, error) {
		return r.DryRunPod(ctx, w, func(name string) string {
			for _, use := range uses {
				if name == use.Source || w.Recorded(name, use.Source) {
					return pick(use)
				}
			}
			return name
		})
	}
	refusal, err := refusalWith(func(use rules.Use) string {
		if use.State == rules.FellBack {
			return use.Target
		}
		return use.Name
	})
	if err != nil || refusal == "" {
		return workloads.DryRun{Made: true}, err
	}
	ofOriginal, err := refusalWith(func(use rules.Use) string { return use.Source })
	return workloads.DryRun{Made: true, Refusal: refusal, OriginalAlsoRefused: ofOriginal != ""}, err
}
