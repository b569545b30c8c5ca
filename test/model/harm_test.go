package model

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/test/harness"
)

const harmSteps = 10

// oneByOne is a kind of workload: a Deployment whose old pods go before its new ones come.
const oneByOne = "Deployment without a surge"

// A fleet is twins whose workloads have several replicas, and reasons not to be restarted.
type fleet struct {
	*testing.T
	random        *rand.Rand
	with, without *site
	services      []*service
	// troubled is true from the first step that calls for a gentle restart of any workload.
	troubled bool
}

// A service is a Certificate, a workload and perhaps a budget, as their user last applied them.
type service struct {
	name, kind  string
	replicas    int32
	spec, build int
	// minAvailable is 0 without a budget.
	minAvailable int32
	// policy is its restart-on-renewal.
	policy string
	// held is true while it is paused, or has a partition above all pods but one.
	held bool
	// joined is true in a step in which a rollout of the user's may take a new name along.
	joined bool
}

// TestHarm takes random steps, and compares after each what the twins' pods went through.
// It stops certmend, so no other test runs beside it.
func TestHarm(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*runs; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			runFleet(t, rand.New(rand.NewPCG(seed, 0)))
		})
	}
}

func runFleet(t *testing.T, random *rand.Rand) {
	m := &fleet{T: t, random: random, with: newSite(t, marks.Enforce).importCA(), without: newSite(t, "").importCA()}
	m.install("a")
	m.install("b")
	m.settle()
	steps := []func(*service){
		m.deploy, m.deploy, m.renew, m.renew, m.changeSpec, m.changeSpec, m.changeBoth,
		m.toggleHold, m.toggleHold, m.losePod, m.refuseCopies, m.label, m.outage,
	}
	for range harmSteps {
		pick(random, steps...)(pick(random, m.services...))
		m.judge(m.settle())
	}
	// A restart that was put off is harm all the same.
	m.with.keep(2*maxWait, "the pods keep their content", m.fresh)
	m.judge(m.settle())
}

func (m *fleet) both(do func(*site)) {
	do(m.with)
	do(m.without)
}

func (m *fleet) install(name string) {
	v := &service{
		name: name, kind: pick(m.random, rolling, oneByOne, recreate, stateful, stateful, onDelete),
		replicas: pick[int32](m.random, 1, 2, 3), policy: pick(m.random, "", "", "", "true", "false"),
	}
	v.minAvailable = pick(m.random, 0, 0, v.replicas-1, v.replicas)
	m.Logf("install %+v", *v)
	m.services = append(m.services, v)
	m.changeSpec(v)
	m.both(func(s *site) { s.awaitIssued(name) })
	m.deploy(v)
	if v.minAvailable > 0 {
		m.both(func(s *site) { s.apply(v.budget(s)) })
	}
}

func (v *service) budget(s *site) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{ObjectMeta: s.meta(v.name), Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: harness.Deployment(s.ns, v.name).Spec.Selector, MinAvailable: new(intstr.FromInt32(v.minAvailable)),
	}}
}

func (v *service) image() string { return fmt.Sprint("app:", v.build) }

func (v *service) workload(s *site) client.Object {
	d := harness.Deployment(s.ns, v.name, v.name+"-tls")
	d.Spec.Replicas, d.Spec.Paused, d.Spec.Template.Spec.Containers[0].Image = &v.replicas, v.held, v.image()
	if v.policy != "" {
		metav1.SetMetaDataAnnotation(&d.ObjectMeta, marks.RestartOnRenewal, v.policy)
	}
	switch v.kind {
	case oneByOne:
		d.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromInt32(0)), MaxUnavailable: new(intstr.FromInt32(1))}
	case recreate:
		d.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
	case onDelete:
		return statefulSet(d, appsv1.OnDeleteStatefulSetStrategyType)
	case stateful:
		set := statefulSet(d, appsv1.RollingUpdateStatefulSetStrategyType)
		if v.held {
			set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(max(1, v.replicas-1))}
		}
		return set
	}
	return d
}

// deploy fails the test if it is refused: not even an outage may block a new version.
func (m *fleet) deploy(v *service) {
	v.build++
	m.Logf("deploy %s, build %d", v.name, v.build)
	m.both(func(s *site) { s.apply(v.workload(s)) })
}

// toggleHold tries again, because an outage may refuse an apply that leaves the template alone.
func (m *fleet) toggleHold(v *service) {
	v.held = !v.held
	m.Logf("hold %s: %t", v.name, v.held)
	m.both(func(s *site) {
		harness.Eventually(m, "it is applied", func() error {
			return harness.Apply(m.Context(), env.Client, "gitops", v.workload(s), client.ForceOwnership)
		})
	})
}

func (m *fleet) changeSpec(v *service) {
	v.spec++
	m.Logf("apply Certificate %s, spec %d", v.name, v.spec)
	m.both(func(s *site) {
		cert := harness.Certificate(s.ns, v.name, "ca")
		cert.Spec.DNSNames = append(cert.Spec.DNSNames, fmt.Sprintf("v%d.example.com", v.spec))
		s.apply(cert)
	})
}

func (m *fleet) changeBoth(v *service) {
	v.joined = v.kind == rolling || v.kind == oneByOne
	changes := []func(*service){m.deploy, m.changeSpec}
	for _, i := range m.random.Perm(len(changes)) {
		changes[i](v)
	}
}

func (m *fleet) renew(v *service) {
	m.Logf("renew %s", v.name)
	m.both(func(s *site) { s.renew(v.name) })
}

// losePod is a node's failure.
func (m *fleet) losePod(v *service) {
	m.Logf("lose a pod of %s", v.name)
	m.both(func(s *site) {
		if pods := s.now().pods(v.name); len(pods) > 0 {
			s.remove(slices.MinFunc(pods, byName))
		}
	})
}

// during lets a trouble last for a random time, which may be longer than certmend waits.
func (m *fleet) during(v *service) {
	pick(m.random, m.renew, m.changeSpec, m.deploy, m.losePod)(v)
	period := time.Duration(m.random.Int64N(int64(2 * maxWait)))
	m.Logf("go on for %s", period.Round(time.Millisecond))
	time.Sleep(period)
}

func (m *fleet) refuseCopies(v *service) {
	m.Log("refuse writes of Secrets")
	m.troubled = true
	m.with.refuse("CREATE secrets", "UPDATE secrets")
	m.during(v)
	m.with.refuse()
}

func (m *fleet) label(*service) {
	mode := pick(m.random, marks.Enforce, marks.Warn, "", "")
	m.Logf("set the mode to %q", mode)
	m.troubled = m.troubled || mode == ""
	m.with.setMode(mode)
}

// outage stops every replica, which the other fleets meet at any point of their own steps.
func (m *fleet) outage(v *service) {
	if !elections.Allow() || !leadership.TryLock() {
		m.during(v)
		return
	}
	defer leadership.Unlock()
	m.Log("stop certmend")
	check(m, env.StopCertmend())
	defer func() {
		_, err := env.StartCertmend(context.WithoutCancel(m.Context()))
		check(m, err)
	}()
	m.during(v)
}
