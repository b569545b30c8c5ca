package workloads

import (
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certmend/certmend/internal/core/plan/copies"
	"github.com/certmend/certmend/internal/core/plan/plantest"
	"github.com/certmend/certmend/internal/core/plan/pods"
	"github.com/certmend/certmend/internal/core/plan/restart"
	"github.com/certmend/certmend/internal/core/rules"
	"github.com/certmend/certmend/internal/server/controller/runner"
	"github.com/certmend/certmend/internal/server/controller/runner/runnertest"
)

func TestGather(t *testing.T) {
	data := plantest.NewRoot(t, "root").Issue(t, 0)
	for name, c := range map[string]struct {
		objects []client.Object
		state   rules.State
	}{
		"a copy that is published": {[]client.Object{runnertest.Copy(plantest.PlainCopy, data)}, rules.Current},
		"one that is not":          {nil, rules.PodsWait},
	} {
		w := plantest.Deployment(plantest.PlainCopy)
		r := New(runnertest.Env(t, append(c.objects, w.Object, plantest.ReadyCertificate(), runnertest.Secret(plantest.Original, data))...))
		r.Results.Copies.Set(runner.Key("shop", plantest.Original), copies.Health{State: copies.Lagging})
		f, err := r.gather(t.Context(), w, memory{})
		if err != nil {
			t.Fatal(err)
		}
		published := f.Secrets[plantest.PlainCopy] != nil
		if f.Result.Uses[0].State != c.state || published != (c.objects != nil) || f.Health[plantest.Original].State != copies.Lagging {
			t.Errorf("%s: got %+v with the health %v", name, f.Result.Uses, f.Health)
		}
	}
}

func TestWhatQueuesAWorkload(t *testing.T) {
	w, pod, source := plantest.Deployment(plantest.Original), runnertest.Pod("a", plantest.Original), runner.Key("shop", plantest.Original)
	for name, change := range map[string]func(*Reconciler) error{
		"its Certificate": func(r *Reconciler) error { return r.Cache.Client.Delete(t.Context(), plantest.ReadyCertificate()) },
		"the health of its copies": func(r *Reconciler) error { //nolint:unparam // other rows can fail
			r.Results.Copies.Set(source, copies.Health{State: copies.Lagging})
			return nil
		},
		"a pod's need": func(r *Reconciler) error { //nolint:unparam // other rows can fail
			r.Results.Pods.Set(source, pods.Statuses{pod.UID: {Need: restart.Need{Cause: restart.Stale}}})
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := New(runnertest.Env(t, plantest.Deployment(plantest.Original).Object, pod.DeepCopy(), plantest.ReadyCertificate()))
			r.Watch(t.Context())
			runnertest.Queues(t, r.loop, runner.KeyOf(w), func() error { return change(r) })
		})
	}
}
