package model

import (
	"errors"
	"fmt"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certmend/certmend/test/harness"
)

// rounds are what one service went through in each twin.
type rounds struct{ with, without round }

// settle waits until both twins run the same builds, with the certificates of now. It returns what happened on the way.
func (m *fleet) settle() map[*service]rounds {
	m.Helper()
	harness.Eventually(m, "the twins are alike", confirmed(func(from client.Reader) error {
		without, with := m.without.read(from), m.with.read(from)
		errs := []error{m.fresh(with)}
		for _, v := range m.services {
			if err := v.atRest(m.without, without); err != nil {
				return fmt.Errorf("without certmend: %w", err)
			}
			got, want := builds(with.running(v.name)), builds(without.running(v.name))
			errs = append(errs, v.atRest(m.with, with), expect(maps.Equal(got, want), "%s runs %v, and its twin %v", v.name, got, want))
		}
		return errors.Join(errs...)
	}))
	taken := map[*service]rounds{}
	for _, v := range m.services {
		taken[v] = rounds{m.with.tally.take(v.name), m.without.tally.take(v.name)}
	}
	return taken
}

func builds(pods []*corev1.Pod) map[string]int {
	n := map[string]int{}
	for _, pod := range pods {
		n[pod.Spec.Containers[0].Image]++
	}
	return n
}

// fresh holds if every pod's files have its original's certificate.
func (m *fleet) fresh(now snapshot) error {
	for _, v := range m.services {
		source := now.secret(v.name + "-tls")
		for _, pod := range now.running(v.name) {
			if source == nil || !m.with.mountOf(pod).now.samePair(source.Data) {
				return fmt.Errorf("pod %s has other content from %s than its original has", pod.Name, mounted(&pod.Spec))
			}
		}
	}
	return nil
}

func (v *service) atRest(s *site, now snapshot) error {
	pods, rolledOut := now.running(v.name), false
	if d := find[*appsv1.Deployment](now, v.name); d != nil {
		rolledOut = d.Status.ObservedGeneration == d.Generation && (v.held || d.Status.UpdatedReplicas == v.replicas)
	} else if set := find[*appsv1.StatefulSet](now, v.name); set != nil {
		done := set.Status.CurrentRevision == set.Status.UpdateRevision || v.held && set.Status.UpdatedReplicas >= v.replicas-partitionOf(set)
		rolledOut = set.Status.ObservedGeneration == set.Generation && (done || v.kind == onDelete)
	}
	return errors.Join(
		now.issued(v.name),
		expect(rolledOut && len(pods) == int(v.replicas) && len(now.pods(v.name)) == len(pods), "%s is rolling out", v.name),
		expect(s.tally.has(v.name, pods), "the tally of %s is behind", v.name))
}

// judge fails the test if certmend did harm that docs/restarts.md does not permit.
func (m *fleet) judge(taken map[*service]rounds) {
	m.Helper()
	for v, r := range taken {
		if floor := min(r.without.fewest, int(v.floor(m.troubled))); r.with.fewest < floor {
			m.Fatalf("%s was down to %d Ready pods, its twin to %d, and %d must stay", v.name, r.with.fewest, r.without.fewest, floor)
		}
		if extra := r.with.images.Difference(r.without.images); extra.Len() > 0 {
			m.Fatalf("%s ran %q, and its twin did not", v.name, sets.List(extra))
		}
		if v.policy == "false" && r.with.lost > r.without.lost+v.replacedAgain() {
			m.Fatalf("%s lost %d pods, and its twin %d, although it forbids restarts", v.name, r.with.lost, r.without.lost)
		}
		v.joined = false
	}
}

// floor returns how many Ready pods certmend's own restarts must leave. No program here is seen to be stale.
func (v *service) floor(troubled bool) int32 {
	switch {
	case v.policy == "true" && v.minAvailable == v.replicas:
		return 0 // a budget that allows nothing does not veto a rollout that was asked for
	case v.policy == "true":
		return v.minAvailable
	case troubled:
		return max(1, v.minAvailable)
	}
	return v.replicas
}

// replacedAgain returns how many pods the user's own rollout may have made before it got the new name.
func (v *service) replacedAgain() int {
	if v.joined {
		return int(v.replicas)
	}
	return 0
}
