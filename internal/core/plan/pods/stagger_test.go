package pods_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/plan/pods"
	"github.com/certmend/certmend/internal/core/workload"
)

func TestOnePodOfAnOwnerIsRefreshedFirst(t *testing.T) {
	refresh := func(pod *pods.Pod, after time.Duration) {
		pod.Annotations, pod.Refreshed = workload.Pairs{{Key: marks.Refreshed, Value: "new"}}, renewedAt.Add(after)
	}
	restarted := func(all []pods.Pod) {
		refresh(&all[2], 0)
		all[2].Crashed, all[2].Restarted = true, renewedAt.Add(2*time.Second)
	}
	for name, c := range map[string]struct {
		after time.Duration
		given func([]pods.Pod)
		// held has the numbers of the pods that wait.
		held string
	}{
		"the last goes first":             {0, func([]pods.Pod) {}, "01"},
		"unless it is not Ready":          {0, func(all []pods.Pod) { all[2].Ready = time.Time{} }, "02"},
		"each owner has its own first":    {0, func(all []pods.Pod) { all[0].Owner.Name = "other" }, "1"},
		"the others wait for its trial":   {2 * time.Second, func(all []pods.Pod) { refresh(&all[2], 0) }, "01"},
		"and follow after three seconds":  {3 * time.Second, func(all []pods.Pod) { refresh(&all[2], 0) }, ""},
		"but not while it is down":        {time.Minute, func(all []pods.Pod) { refresh(&all[2], 0); all[2].Ready = time.Time{} }, "01"},
		"until the kubelet has done it":   {2 * time.Minute, func(all []pods.Pod) { refresh(&all[2], 0); all[2].Ready = time.Time{} }, ""},
		"after a restart they go singly":  {10 * time.Second, restarted, "0"},
		"and each has a trial of its own": {11 * time.Second, func(all []pods.Pod) { restarted(all); refresh(&all[1], 10*time.Second) }, "0"},
		"a handshake ends the trial": {2 * time.Second, func(all []pods.Pod) {
			refresh(&all[2], 0)
			all[2].History.Found, all[2].History.At = marks.Fresh, renewedAt.Add(time.Second)
		}, ""},
	} {
		f := &pods.Facts{Now: renewedAt.Add(c.after), Secret: "web-tls", Ours: true, Changed: renewedAt, Content: pods.Content{Digest: "new"}}
		all := make([]pods.Pod, 3)
		for i := range all {
			all[i].Pod = &workload.Pod{
				Owner: workload.Owner{Kind: "StatefulSet", Name: "web"}, Secrets: []workload.PodSecret{{Name: f.Secret, Mounted: true}},
				Created: renewedAt.Add(-oneDay), Ready: renewedAt.Add(-oneDay),
			}
			all[i].Name = fmt.Sprint("web-", i)
		}
		c.given(all)
		pods.Stagger(f, all)
		var held []byte
		for i, pod := range all {
			if p := pods.Decide(f, pod); p.State == pods.AwaitingRefresh && len(p.Steps) == 0 && p.RequeueAt.After(f.Now) {
				held = strconv.AppendInt(held, int64(i), 10)
			}
		}
		if string(held) != c.held {
			t.Errorf("%s: pods %q wait, want %q", name, held, c.held)
		}
	}
}

func TestThePodThatGoesFirstIsProbedEarly(t *testing.T) {
	const never = time.Hour
	for name, c := range map[string]struct {
		target pods.ProbeTarget
		// reloads is when the first pod serves the renewal, and follows when the second is refreshed.
		reloads, follows time.Duration
		probes           int
	}{
		"one that reloads ends the trial":  {pods.ProbeTarget{Port: 8443}, 500 * time.Millisecond, 600 * time.Millisecond, 3},
		"one that does not sits it out":    {pods.ProbeTarget{Port: 8443}, never, 3 * time.Second, 6},
		"a guessed port is not tried":      {pods.ProbeTarget{Port: 8443, Guessed: true}, 0, 3 * time.Second, 0},
		"nor MySQL's, which counts visits": {pods.ProbeTarget{Port: 3306, MySQL: true}, 0, 3 * time.Second, 0},
	} {
		f := newRenewal().Facts
		both := []pods.Pod{newRenewal().pod, newRenewal().pod}
		for i := range both {
			both[i].Name, both[i].Owner, both[i].Targets = fmt.Sprint("web-", i), workload.Owner{Kind: "StatefulSet", Name: "web"}, []pods.ProbeTarget{c.target}
		}
		first, probes := &both[1], 0
		for range 100 {
			round := slices.Clone(both)
			pods.Stagger(&f, round)
			if pods.Decide(&f, round[0]).Refreshes {
				break
			}
			p := pods.Decide(&f, round[1])
			first.History = p.History
			switch {
			case p.Refreshes:
				first.Annotations, first.Refreshed = workload.Pairs{{Key: marks.Refreshed, Value: f.Digest}}, f.Now
				first.History.Refreshed(f.Now)
			case p.Probe && f.Now.Sub(renewedAt) >= c.reloads:
				probes++
				first.History.Add(round[1], pods.ProbeResult{Found: marks.Fresh}, f.Now)
			case p.Probe:
				probes++
				first.History.Add(round[1], lasting(oneDay), f.Now)
			default:
				f.Now = p.RequeueAt
			}
		}
		if follows := f.Now.Sub(renewedAt); follows != c.follows || probes != c.probes || first.History.Found == marks.Stale {
			t.Errorf("%s: the second follows after %s and %d probes, which found %q; want %s and %d", name, follows, probes, first.History.Found, c.follows, c.probes)
		}
	}
}

func TestATrialSparesAListedPortToWhichAServiceForwardsMySQLs(t *testing.T) {
	service := workload.ServiceOf(&corev1.Service{Spec: corev1.ServiceSpec{
		Selector: map[string]string{"app": "db"}, Ports: []corev1.ServicePort{{Port: 3306, TargetPort: intstr.FromInt32(6033)}},
	}})
	pod := pods.Pod{Pod: &workload.Pod{}, OnTrial: true}
	pod.Targets = pods.ProbeTargets(pod.Pod, []*workload.Service{service}, nil, "6033,8443")
	if got := pod.ProbedTargets(); len(pod.Targets) != 2 || len(got) != 1 || got[0].Port != 8443 {
		t.Errorf("of %v it probes %v, want only 8443", pod.Targets, got)
	}
}
