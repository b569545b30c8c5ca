package workloads_test

import (
	"cmp"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/plan"
	"github.com/certmend/certmend/internal/core/plan/copies"
	"github.com/certmend/certmend/internal/core/plan/plantest"
	"github.com/certmend/certmend/internal/core/plan/restart"
	"github.com/certmend/certmend/internal/core/plan/workloads"
	"github.com/certmend/certmend/internal/core/rules"
	"github.com/certmend/certmend/internal/core/workload"
)

type workloadFacts = *workloads.Facts

func protectedWorkload() workloadFacts {
	return &workloads.Facts{
		Now: plantest.Now, MaxWait: plantest.MaxWait, Restart: restart.Facts{Interval: 5 * time.Minute}, Workload: plantest.Deployment(plantest.PlainCopy),
		Result:  rules.Result{Uses: []rules.Use{{Source: plantest.Original, Name: plantest.PlainCopy, Target: plantest.PlainCopy, State: rules.Current}}},
		Secrets: map[string]*corev1.Secret{plantest.Original: {}, plantest.PlainCopy: {}},
	}
}

func ordered(order marks.Order) func(workloadFacts) {
	return func(f workloadFacts) { f.GetAnnotations()[marks.Orders] = order.String() }
}

func decided(d marks.Decision) func(workloadFacts) {
	return ordered(marks.Order{Serial: 1, Secrets: map[string]marks.Decision{plantest.Original: d}})
}

// sent returns the annotations of the plan's nudge.
func sent(p workloads.Plan) map[string]string {
	if len(p.Steps) == 0 {
		return nil
	}
	return p.Steps[0].Annotations
}

func TestWorkloadNet(t *testing.T) {
	var (
		waits   = func(f workloadFacts) { f.Secrets[plantest.PlainCopy], f.Result.Uses[0].State = nil, rules.PodsWait }
		lacking = func(d time.Duration) func(workloadFacts) {
			return func(f workloadFacts) { f.LackingSince = plantest.Now.Add(-d) }
		}
		lags = func(left time.Duration) func(workloadFacts) {
			return func(f workloadFacts) {
				f.Health = map[string]copies.Health{plantest.Original: {State: copies.Lagging, Lags: map[string]copies.Lag{plantest.PlainCopy: {Cause: "it lags", Deadline: plantest.Now.Add(left)}}}}
			}
		}
		starved = func(f workloadFacts) { f.Object.(*appsv1.Deployment).Status = appsv1.DeploymentStatus{} }
		trial   = func(t workloads.DryRun) func(workloadFacts) {
			return func(f workloadFacts) { t.Made = true; f.DryRun = t }
		}
		off = func(decision marks.Decision) func(workloadFacts) {
			return func(f workloadFacts) {
				f.Workload = plantest.Deployment(plantest.Original)
				f.Result.Uses[0].Name, f.Result.Uses[0].State = plantest.Original, rules.FellBack
				decided(decision)(f)
			}
		}
		recreates = func(f workloadFacts) {
			f.Object.(*appsv1.Deployment).Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
		}
		unusable = func(cause string) marks.Decision {
			return marks.Decision{Unusable: plantest.PlainCopy, Cause: cause, Since: plantest.Now}
		}
		offAndUnusable = func(cause string) marks.Decision {
			decision := unusable(cause)
			decision.Off = cause
			return decision
		}
		awaited = func(ago time.Duration) marks.Decision {
			return marks.Decision{Awaited: plantest.PlainCopy, Since: plantest.Now.Add(-ago)}
		}
		refusal = trial(workloads.DryRun{Refusal: "no"})
	)
	const refused, late = `a pod that names the copy is refused: "no"`, "that copy was not published within 2m0s"
	for name, c := range map[string]struct {
		changes []func(workloadFacts)
		outline string
		want    marks.Decision
	}{
		"a protected workload rests":      {},
		"new pods wait":                   {changes: plantest.Changes(waits), outline: "Waiting"},
		"a wait that lasts is noted":      {plantest.Changes(waits, lacking(15*time.Second)), "nudge web, Waiting", awaited(15 * time.Second)},
		"so that the next leader ends it": {plantest.Changes(waits, decided(awaited(plantest.MaxWait))), "nudge web", unusable(late)},
		"a refusal ends it at once":       {plantest.Changes(waits, lags(time.Minute)), "nudge web", unusable("it lags")},
		"it does not begin again":         {changes: plantest.Changes(waits, decided(unusable(late))), outline: "FellBack"},
		"with no original it goes on": {
			changes: plantest.Changes(waits, lacking(time.Hour), func(f workloadFacts) { f.Secrets[plantest.Original] = nil }), outline: "Waiting",
		},
		"a copy may lag until its deadline": {changes: plantest.Changes(lags(time.Second))},
		"and is then given up":              {plantest.Changes(lags(0)), "nudge web", unusable("it lags")},
		"until it works":                    {changes: plantest.Changes(decided(unusable("it lags"))), outline: "nudge web"},

		"a template goes back if pods are refused": {plantest.Changes(starved, refusal), "nudge web", marks.Decision{Off: refused}},
		"a costly rollout is not to try again":     {plantest.Changes(starved, refusal, recreates), "nudge web", offAndUnusable(refused)},
		"but not if they are refused anyway": {
			changes: plantest.Changes(starved, lacking(5*time.Second), trial(workloads.DryRun{Refusal: "no", OriginalAlsoRefused: true})),
		},
		"or if pods never come": {
			plantest.Changes(starved, lacking(plantest.MaxWait), trial(workloads.DryRun{})), "nudge web",
			marks.Decision{Off: "no pod that names the copy was created within 2m0s"},
		},
		"the note of that wait does not end it": {
			changes: plantest.Changes(starved, decided(awaited(15*time.Second)), func(f workloadFacts) { f.SetGeneration(2); f.AwaitedPods = true }),
		},
		"it never returns by itself": {
			changes: plantest.Changes(off(marks.Decision{Off: "it lags", Until: plantest.Now.Add(-time.Hour), Tries: 1})), outline: "FellBack",
		},
		"the refusal is checked again": {changes: plantest.Changes(off(offAndUnusable(refused)), recreates, refusal), outline: "FellBack"},
		"and its end frees the next rollout": {
			plantest.Changes(off(offAndUnusable(refused)), recreates, trial(workloads.DryRun{})), "nudge web, FellBack", marks.Decision{Off: refused},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := protectedWorkload()
			for _, change := range c.changes {
				change(f)
			}
			p := workloads.Decide(f)
			got := marks.ReadOrder(sent(p)).Secrets[plantest.Original]
			if plantest.Outline(p.Plan) != c.outline || got != c.want {
				t.Errorf("got %q, %+v; want %q, %+v", plantest.Outline(p.Plan), got, c.outline, c.want)
			}
		})
	}
}

func TestAPodThatWaitsForAnUnusableCopyIsReplaced(t *testing.T) {
	for name, c := range map[string]struct {
		givenUp, created time.Duration
		outline          string
	}{
		"at once":                           {0, time.Second, "delete waiting"},
		"one that the webhook has missed":   {10 * time.Second, time.Second, ""},
		"goes later, so that nothing loops": {10 * time.Second, 5 * time.Second, "delete waiting"},
	} {
		t.Run(name, func(t *testing.T) {
			f := protectedWorkload()
			decided(marks.Decision{Unusable: plantest.PlainCopy, Since: plantest.Now.Add(-c.givenUp)})(f)
			pod := &corev1.Pod{ObjectMeta: plantest.Meta("waiting", c.created), Spec: f.Template.Spec}
			pod.OwnerReferences, pod.Spec.NodeName = []metav1.OwnerReference{{Controller: new(true)}}, "node"
			pod.Status.Phase = corev1.PodPending
			p := workloads.Stuck(workloads.StuckFacts{Now: plantest.Now, MaxWait: plantest.MaxWait, Pod: pod, Workload: f.Workload})
			if got := plantest.Outline(p); got != c.outline || got == "" && p.RequeueAt.IsZero() {
				t.Errorf("got %q until %s, want %q", got, p.RequeueAt, c.outline)
			}
		})
	}
}

func TestWorkloadRestarts(t *testing.T) {
	const renewal = plantest.Original + "-0123456789"
	var (
		due = func(f workloadFacts) {
			f.Result.Uses[0].Target, f.Result.Uses[0].State = renewal, rules.RestartDue
			f.Secrets[renewal] = &corev1.Secret{ObjectMeta: plantest.Meta(renewal, time.Second)}
		}
		restarted = func(agos ...time.Duration) func(workloadFacts) {
			order := marks.Order{Serial: 1}
			for _, ago := range agos {
				order.Restarts = append(order.Restarts, plantest.Now.Add(-ago))
			}
			return ordered(order)
		}
		window = rules.ParseWindow("0 22 * * * 1h")
		closed = func(f workloadFacts) {
			f.Policies = map[string]rules.RestartPolicy{plantest.Original: {Window: window}}
			for _, pod := range f.Restart.Pods {
				pod.Needs[0].Policy.Window = window
			}
		}
		needs = func(need restart.Need) func(workloadFacts) {
			return func(f workloadFacts) {
				need.Cause, need.Since, need.Policy.When = cmp.Or(need.Cause, restart.Stale), plantest.Now.Add(-30*time.Second), rules.RestartIfStale
				pod := &workload.Pod{Owner: workload.Owner{Kind: "ReplicaSet"}, Always: true}
				f.Restart.Pods = []restart.Pod{{Pod: pod, Needs: []restart.Need{need}}}
			}
		}
	)
	const never = -1
	for name, c := range map[string]struct {
		changes []func(workloadFacts)
		// in is when the restart comes.
		in time.Duration
	}{
		"a renewal restarts at once":                {plantest.Changes(due), 0},
		"so does a second":                          {plantest.Changes(due, restarted(time.Second)), 0},
		"a third waits for the budget":              {plantest.Changes(due, restarted(2*time.Minute, time.Minute)), 3 * time.Minute},
		"a window is waited for":                    {plantest.Changes(due, closed), 10 * time.Hour},
		"a pod's need restarts":                     {plantest.Changes(needs(restart.Need{})), 0},
		"unless a later restart has met it":         {plantest.Changes(needs(restart.Need{}), restarted(time.Second)), never},
		"its window ends when the certificate does": {plantest.Changes(needs(restart.Need{Deadline: plantest.Now.Add(time.Hour)}), closed), time.Hour},
		"an urgent one waits for nothing":           {plantest.Changes(needs(restart.Need{Cause: restart.Distrusted}), closed, restarted(2*time.Minute, time.Minute)), 0},
		"a rollout waits for a slot":                {plantest.Changes(due, func(f workloadFacts) { f.Restart.Queue.Rollouts = 1 }), never},
		"other Secrets get time to renew too": {plantest.Changes(due, func(f workloadFacts) {
			f.Result.Uses = append(f.Result.Uses, rules.Use{Source: "other", Name: "other", Target: "other-0123456789", State: rules.AwaitsCopy})
		}), 9 * time.Second},
		"what pods serve expires before the window": {plantest.Changes(due, closed, func(f workloadFacts) {
			c := marks.Copy{Source: plantest.Original, Outgoing: plantest.Now.Add(26 * time.Hour).Format(time.RFC3339), Expires: plantest.Now.Add(60 * plantest.Day).Format(time.RFC3339)}
			f.Secrets[plantest.PlainCopy] = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: plantest.PlainCopy, Labels: c.Labels(), Annotations: c.Annotations()}}
		}), 2 * time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			f := protectedWorkload()
			f.Restart.RollsOut = true
			for _, change := range c.changes {
				change(f)
			}
			p := workloads.Decide(f)
			order, in := marks.ReadOrder(sent(p)), plantest.Lead(p.RequeueAt)
			if restarts := order.Secrets[plantest.Original].Permit == renewal || order.Restarted.Equal(plantest.Now); restarts {
				in = 0
			} else if in == 0 {
				in = never
			}
			if in != c.in || in > time.Minute && f.Restart.Pods == nil && plantest.Lead(order.NextRestart) != in {
				t.Errorf("it comes in %s, want %s; the order is %s", in, c.in, order)
			}
		})
	}
}

func TestAWorkloadWithoutARunningPodSwitchesUnlessThatMayRestartOne(t *testing.T) {
	const next = plantest.Original + "-0123456789"
	for name, c := range map[string]struct {
		when      rules.RestartWhen
		on        string
		secretAge time.Duration
		want      bool
	}{
		"restarts are allowed":          {rules.RestartLastResort, plantest.PlainCopy, time.Hour, true},
		"they are not, in a rollout":    {rules.RestartNever, plantest.PlainCopy, time.Hour, false},
		"nor on the original":           {rules.RestartNever, plantest.Original, time.Hour, false},
		"its Secret has only just come": {rules.RestartNever, plantest.Original, time.Second, true},
	} {
		f := protectedWorkload()
		f.Restart.RollsOut, f.Restart.Pods = true, []restart.Pod{{Pod: &workload.Pod{}}}
		f.SetCreationTimestamp(metav1.NewTime(plantest.Now.Add(-plantest.Day)))
		f.Result.Uses[0] = rules.Use{Source: plantest.Original, Name: c.on, Target: next, State: rules.NextRollout}
		f.Secrets[plantest.Original] = &corev1.Secret{ObjectMeta: plantest.Meta(plantest.Original, c.secretAge)}
		f.Policies = map[string]rules.RestartPolicy{plantest.Original: {When: c.when}}
		if order := marks.ReadOrder(sent(workloads.Decide(f))); (order.Secrets[plantest.Original].Permit == next) != c.want {
			t.Errorf("%s: the order is %s", name, order)
		}
	}
}

func TestStuck(t *testing.T) {
	type stuckFacts = *workloads.StuckFacts
	gaveUp := func(strategy appsv1.StatefulSetUpdateStrategy) func(stuckFacts) {
		return func(f stuckFacts) {
			set := &appsv1.StatefulSet{ObjectMeta: plantest.Meta("web", plantest.Day), Status: appsv1.StatefulSetStatus{Replicas: 1, CurrentRevision: "a", UpdateRevision: "b"}}
			set.Annotations = map[string]string{marks.Secrets: marks.Records{plantest.Original: {GaveUp: plantest.PlainCopy}}.String()}
			set.Spec.Template, set.Spec.UpdateStrategy = *plantest.Deployment(plantest.Original).Template, strategy
			f.Workload, _ = workload.Of(set)
			f.Secrets = nil
		}
	}
	onDelete := gaveUp(appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType})
	sandboxed := func(f stuckFacts) {
		f.Pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReadyToStartContainers, Status: corev1.ConditionTrue}}
	}
	for name, c := range map[string]struct {
		changes  []func(stuckFacts)
		replaced bool
	}{
		"a pod that waited for a late copy":   {nil, true},
		"not one that hardly waited":          {plantest.Changes(func(f stuckFacts) { f.Pod.CreationTimestamp.Time = plantest.Now.Add(-time.Second) }), false},
		"nor one that has its volumes":        {plantest.Changes(sandboxed), false},
		"nor one from a backup":               {plantest.Changes(func(f stuckFacts) { f.Pod.CreationTimestamp.Time = plantest.Now.Add(-101 * plantest.Day) }), false},
		"nor one that nothing would replace":  {plantest.Changes(func(f stuckFacts) { f.Pod.OwnerReferences = nil }), false},
		"a pod whose copy was given up":       {plantest.Changes(onDelete), true},
		"also where it takes it through env":  {plantest.Changes(onDelete, sandboxed), true},
		"but only by proof":                   {plantest.Changes(onDelete, func(f stuckFacts) { f.Workload.SetAnnotations(nil) }), false},
		"such as a name that can be computed": {plantest.Changes(onDelete, func(f stuckFacts) { f.Workload.SetAnnotations(nil); f.Unrecorded = []string{plantest.PlainCopy} }), true},
		"and not where it would come back so": {plantest.Changes(gaveUp(appsv1.StatefulSetUpdateStrategy{RollingUpdate: &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(1))}})), false},
	} {
		w, published := plantest.Deployment(plantest.PlainCopy), plantest.StoredCopy(plantest.PlainCopy, plantest.NewRoot(t, "root").Issue(t, 0)).Head
		published.CreationTimestamp.Time = plantest.Now
		pod := &corev1.Pod{ObjectMeta: plantest.Meta("web-0", time.Minute), Spec: w.Template.Spec, Status: corev1.PodStatus{Phase: corev1.PodPending}}
		pod.Spec.NodeName, pod.OwnerReferences = "node", []metav1.OwnerReference{{Controller: new(true)}}
		f := &workloads.StuckFacts{Pod: pod, Workload: w, Secrets: map[string]*corev1.Secret{plantest.PlainCopy: published}}
		for _, change := range c.changes {
			change(f)
		}
		if got := plantest.Outline(workloads.Stuck(*f)); (got == "delete web-0") != c.replaced {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestANudgeThatDoesNotGetThroughIsReported(t *testing.T) {
	nudge := plan.Step{Action: plan.Nudge, Object: plantest.ReadyCertificate()}
	for want, failure := range map[string]plan.Failure{
		"":             {Since: plantest.Now.Add(-time.Second)},
		"NudgeIgnored": {Since: plantest.Now.Add(-time.Minute)},
		"NudgeRefused": {Since: plantest.Now, Refused: true},
	} {
		if got := plantest.Outline(plan.Plan{Conditions: nudge.Failed(failure, plantest.Now)}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
