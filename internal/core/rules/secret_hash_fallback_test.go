package rules_test

import (
	"cmp"
	"strings"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certmend/certmend/internal/core/facts"
	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/rules"
	"github.com/certmend/certmend/internal/core/workload"
)

// depended is a cluster that knows what depends on its workloads and Secrets.
type depended struct {
	*facts.Static
	circle    facts.Circle
	pod       string
	injected  bool
	revisions []facts.Revision
}

func (d depended) CircleOf(workload.Workload) facts.Circle      { return d.circle }
func (d depended) RunningPodOf(string, string) string           { return d.pod }
func (d depended) Injected(string, string, string) bool         { return d.injected }
func (d depended) Revisions(workload.Workload) []facts.Revision { return d.revisions }

func protecting(t *testing.T) *facts.Static {
	t.Helper()
	return cluster(marks.Enforce, certificate(), issued(t), published(earlier, current), published(current, current))
}

func TestATemplateChangesItsNameOnlyWithItsOwnRollout(t *testing.T) {
	onOriginal := func(record string) deploy {
		return annotated(deployment(source), marks.Secrets, `{"web-tls":`+record+`}`)
	}
	unusable := marks.Decision{Unusable: current, Cause: "it is refused"}
	for name, c := range map[string]struct {
		stored            deploy
		atRest, atRollout string
	}{
		"its copy is unusable":   {ordered(adopted(current), unusable), current, source},
		"another one was":        {ordered(adopted(current), marks.Decision{Unusable: earlier, Cause: "late"}), current, current},
		"it has fallen back":     {ordered(onOriginal("{}"), marks.Decision{Off: "no pod"}), source, current},
		"and the cause lasts":    {ordered(onOriginal("{}"), marks.Decision{Off: "no pod", Unusable: current, Cause: "no pod"}), source, source},
		"with an old back-off":   {ordered(onOriginal("{}"), marks.Decision{Off: "no", Until: time.Unix(1e9, 0).UTC(), Tries: 2}), source, current},
		"an old wait was ended":  {onOriginal(`{"gaveUp":"` + current + `"}`), source, current},
		"on the copy before":     {annotated(adopted(earlier), marks.Secrets, `{"web-tls":{"copy":"`+earlier+`","gaveUp":"`+current+`"}}`), earlier, current},
		"deployed during outage": {onOriginal(`{"copy":"` + current + `"}`), source, current},
	} {
		t.Run(name, func(t *testing.T) {
			s := protecting(t)
			rested, _ := admit(t, settings, s, c.stored.DeepCopy(), c.stored)
			again, result := admit(t, settings, s, rested.DeepCopy(), rested)
			if names(again)[0] != c.atRest || len(result.Patch) > 0 {
				t.Errorf("at rest it names %q, want %q; the last patch is %v", names(again), c.atRest, result.Patch)
			}

			order := marks.ReadOrder(rested.Annotations)
			order.Serial, order.Restarted = order.Serial+1, time.Unix(2e9, 0).UTC()
			stamped, _ := admit(t, settings, s, annotated(rested.DeepCopy(), marks.Orders, order.String()), rested)
			if names(stamped)[0] != c.atRest {
				t.Errorf("after certmend's restart it names %q, want %q", names(stamped), c.atRest)
			}

			rolled, _ := admit(t, settings, s, with(deployment(source), newImage), rested)
			later, _ := admit(t, settings, s, rolled.DeepCopy(), rolled)
			if names(rolled)[0] != c.atRollout || names(later)[0] != c.atRollout {
				t.Errorf("its rollout names %q and then %q, want %q", names(rolled), names(later), c.atRollout)
			}
		})
	}
}

func TestAWebhookForCertmendsPodsGetsNoCopy(t *testing.T) {
	rollout := with(deployment(source), newImage)
	for name, c := range map[string]struct {
		beforeUpgrade bool
		old, sent     object
		want          string
	}{
		"a new one":                     {sent: deployment(source), want: source},
		"one that has a copy leaves it": {old: adopted(current), sent: adopted(current), want: source},
		"an upgrade restarts nothing":   {beforeUpgrade: true, old: adopted(current), sent: adopted(current), want: current},
		"its next rollout does it":      {beforeUpgrade: true, old: adopted(current), sent: rollout, want: source},
	} {
		t.Run(name, func(t *testing.T) {
			s := depended{Static: protecting(t), circle: facts.Circle{Webhook: "policy", BeforeUpgrade: c.beforeUpgrade}}
			if stored, _ := admit(t, settings, s, c.sent, c.old); names(stored)[0] != c.want {
				t.Errorf("it names %q, want %q", names(stored), c.want)
			}
		})
	}
}

func TestAnUndoToCertmendsRevisionNamesTheUsers(t *testing.T) {
	const advice = `For your last version, run "kubectl rollout undo deployment/web --namespace shop --to-revision=2".`
	s := depended{Static: protecting(t)}
	for i, d := range []deploy{deployment(source), deployment(earlier), with(deployment(earlier), newImage), with(deployment(current), newImage)} {
		s.revisions = append(s.revisions, facts.Revision{Number: int64(i + 1), Template: &d.Spec.Template})
	}
	by := func(manager string, d deploy) deploy {
		d.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: manager, Operation: metav1.ManagedFieldsOperationUpdate}}
		return d
	}
	bad := func(name string) deploy { return annotated(with(adopted(name), newImage), marks.FormerCopies, earlier) }
	stamp := time.Unix(2e9, 0).UTC()
	unstamped := annotated(bad(current), marks.Orders, marks.Order{Serial: 1, Restarted: stamp}.String())
	stamped := with(unstamped.DeepCopy(), func(d deploy) {
		d.Spec.Template.Annotations = map[string]string{marks.Restarted: stamp.Format(time.RFC3339Nano)}
	})
	for name, c := range map[string]struct {
		old, sent deploy
		want      rules.Severity
	}{
		"to another hash":          {bad(current), by("kubectl", bad(earlier)), rules.Deny},
		"to before the adoption":   {bad(current), by("kubectl", with(deployment(source), newImage)), rules.Deny},
		"to before a restart":      {stamped, unstamped, rules.Deny},
		"to the user's version":    {bad(current), by("kubectl", adopted(earlier)), ""},
		"an apply is none":         {bad(current), by("kubectl-client-side-apply", with(deployment(source), newImage)), ""},
		"an old export is applied": {bad(current), by("helm", bad(earlier)), rules.Warn},
		"a stale update":           {bad(current), with(by("kubectl", bad(earlier)), func(d deploy) { d.ResourceVersion = "1" }), ""},
	} {
		t.Run(name, func(t *testing.T) {
			var got rules.Finding
			for _, f := range settings.Mutate(s, rules.Request{Object: c.sent, Old: c.old}).Findings {
				if strings.Contains(f.Message, "rollback") {
					got = f
				}
			}
			if got.Severity != c.want || c.want != "" && got.Fix != advice {
				t.Errorf("it draws %q: %s", got.Severity, got)
			}
		})
	}
}

func TestALeafMovesOnlyWhereThatBreaksNothing(t *testing.T) {
	for name, c := range map[string]struct {
		depended
		leaderless, moves bool
	}{
		"nothing is in the way":       {moves: true},
		"nobody would make its CA":    {leaderless: true},
		"a pod may pin the original":  {depended: depended{pod: "proxy"}},
		"its clients take a caBundle": {depended: depended{pod: "webhook", injected: true}, moves: true},
	} {
		t.Run(name, func(t *testing.T) {
			c.Static = cluster(marks.Enforce, selfSigned(), issued(t))
			request := rules.Request{Object: certificate(), Circumstances: rules.Circumstances{Leaderless: c.leaderless}}
			result := settings.Mutate(c.depended, request)
			var adopted string
			for _, operation := range result.Patch {
				if annotations, ok := operation.Value.(map[string]string); ok {
					adopted = cmp.Or(annotations[marks.Adopted], adopted)
				}
			}
			// Once it is issued without the CA, a move must wait for the next issuance.
			if result.Changed != c.moves || marks.Lists(adopted, "ca-chain") != c.moves {
				t.Errorf("it moves: %t, and is adopted by %q", result.Changed, adopted)
			}
		})
	}
}

func TestLeavingTheCopyOfAMovedLeafWarns(t *testing.T) {
	s := cluster(marks.Enforce, moved(), issued(t), published(current, current))
	_, result := admit(t, settings, s, annotated(adopted(current), marks.Skip, "secret-hash"), adopted(current))
	wantFindings(t, result.Findings,
		`warn: Unlike its copy, Secret "web-tls" lacks the root in tls.crt, so a program that trusts that file will reject it.`,
		`fix: Secret "web-tls" is used again in place of its copy "`+current+`".`)
}

func TestACloneOfAMovedLeafGetsItsOwnCA(t *testing.T) {
	clone := func() *cmapi.Certificate {
		return with(moved(), func(c *cmapi.Certificate) { c.Name, c.Spec.SecretName = "api", "api-tls" })
	}
	s := cluster(marks.Enforce, selfSigned(), moved())
	stored, _ := admit(t, settings, s, clone(), nil)
	if written, isMoved := marks.WrittenIssuer(stored); !isMoved || written.Name != "selfsigned" {
		t.Errorf("it names %v in place of %v", stored.Spec.IssuerRef, written)
	}

	// Without the annotation, its author has chosen that Issuer.
	chosen := with(clone(), func(c *cmapi.Certificate) { c.Annotations = nil })
	if stored, _ = admit(t, settings, s, chosen, nil); stored.Spec.IssuerRef.Name != marks.CAName("web") {
		t.Errorf("it names %v", stored.Spec.IssuerRef)
	}
}
