package rotation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/plan"
)

// caWarning is how long before its end an imported CA is reported at the latest.
const caWarning = 30 * 24 * time.Hour

// A split is where the members that are in use stand between the roots.
type split struct {
	// behind have a leaf under an old root.
	behind []Member
	// outsideBehind and outsideAhead trust only the root that they are under.
	outsideBehind, outsideAhead []Member
	// anyAhead is true if a member serves a leaf under the current root.
	anyAhead bool
	// widened is true while any copy has other roots than its source.
	widened bool
}

func (r *planner) split() split {
	s := split{widened: len(r.Record.Roots) > 1 || len(r.Trust.Local) > 0}
	for _, m := range r.members {
		if !m.Used {
			continue
		}
		behind := m.root() != "" && m.root() != r.current
		ahead := !behind && m.Status.NotBefore != nil && len(m.Copies) == 0
		for _, c := range m.Copies {
			behind = behind || c.LeafRoot() != "" && c.LeafRoot() != r.current
			ahead, s.widened = ahead || c.LeafRoot() == r.current, s.widened || c.Trust != ""
		}
		s.anyAhead = s.anyAhead || ahead
		trustsBoth := m.Inside && r.Record.Active
		if behind {
			s.behind = append(s.behind, m)
		}
		switch {
		case trustsBoth:
		case behind:
			s.outsideBehind = append(s.outsideBehind, m)
		case ahead && !m.Spec.IsCA:
			s.outsideAhead = append(s.outsideAhead, m)
		}
	}
	return s
}

// report names the step, and says what no widening can mend.
func (r *planner) report() {
	s := r.split()
	r.nameStep(s)
	r.Record.Mixed = len(r.Record.Roots) > 1 && s.anyAhead
	if step := r.Record.Step; step != marks.Steady && step != marks.Dormant {
		r.Report(plan.Rotating.On(r.Issuer,
			`Its CA is being rotated, and the step is %s. "certmend status" shows what that waits for.`, step))
	}
	r.noteOverrun()
	const advice = `"certmend rotate" ends that.`
	switch {
	case len(r.Record.Overran) > 0:
		r.Report(plan.TrustSplit.On(r.Issuer, "The hold of %s ran out, although these lack the new root: %s.",
			strings.Join(r.Record.Overran, ", "), strings.Join(r.Record.Awaited, "; ")))
	case s.anyAhead && len(s.outsideBehind) > 0:
		r.Report(plan.TrustSplit.On(r.Issuer, "Some Certificates are under the new root, which %s does not trust. %s",
			list(s.outsideBehind), advice))
	case len(s.behind) > 0 && len(s.outsideAhead) > 0:
		r.Report(plan.TrustSplit.On(r.Issuer, "Some Certificates are still under an old root, which %s does not trust. %s",
			list(s.outsideAhead), advice))
	}
	if len(r.Record.Unrestarted) > 0 {
		r.Report(plan.TrustSplit.On(r.Issuer, "These pods may still trust a distrusted root, "+
			"and certmend may not restart them: %s.", strings.Join(r.Record.Unrestarted, "; ")))
	}
	if r.Record.Step == marks.Dropping && len(r.stranded) > 0 {
		r.Report(plan.OldRootTrusted.On(r.Issuer, "The old CA's key is still accepted for the sake of Pod %s, "+
			`which certmend may not restart. A restart ends that, and so does "certmend rotate --distrust".`,
			strings.Join(sample(r.stranded), ", ")))
	}
	r.reportOldRoot(s)
	r.reportEnd()
}

func (r *planner) nameStep(s split) {
	switch {
	case r.distrusting:
		r.Record.Step = marks.Distrusting
		r.RequeueBy(r.Now.Add(poll))
	case !r.Record.Active && len(s.behind) > 0:
		r.Record.Step, r.Record.Awaited = marks.Dormant, nil
	case len(r.Trust.Awaits) > 0:
		r.Record.Step = marks.Widening
		r.RequeueBy(r.Now.Add(plan.SettleTime))
	case len(s.behind) > 0:
		r.Record.Step, r.Record.Awaited = marks.Moving, nil
		for _, m := range s.behind {
			r.Record.Awaited = append(r.Record.Awaited, "Certificate "+m.String())
		}
	case len(r.Record.Roots) > 1 && r.unseenMayLag():
		r.Record.Step, r.Record.Awaited = marks.Moving, []string{"the Certificates in namespaces that certmend cannot see"}
	case s.widened:
		r.Record.Step = marks.Dropping
		r.RequeueBy(r.Now.Add(plan.SettleTime))
	default:
		r.Record.Step = marks.Steady
	}
	r.Record.Awaited = sample(r.Record.Awaited)
}

// noteOverrun lists the members that serve a leaf under a root that pods still lack.
func (r *planner) noteOverrun() {
	overran := func(c Copy) bool {
		_, awaited := r.Trust.Awaits[c.LeafRoot()]
		movedEarlier := c.Widened != "" && plan.ParseTime(c.Widened).Before(r.Record.RestartsFrom.Truncate(time.Second))
		return awaited && r.Record.Active && (c.Trust != "" || c.Widened != "") && !movedEarlier
	}
	for _, m := range r.members {
		if slices.ContainsFunc(m.Copies, overran) {
			r.Record.Overran = append(r.Record.Overran, m.String())
		}
	}
	r.Record.Overran = sample(r.Record.Overran)
}

// reportOldRoot tells of namespaces that have moved, and go on accepting an old key only for the sake of others.
func (r *planner) reportOldRoot(s split) {
	if r.Record.Step != marks.Moving || len(r.Record.Roots) < 2 {
		return
	}
	// While "certmend rotate" reissues the members, the namespaces finish a moment apart.
	if settled := r.Record.Request.Add(r.MaxWait); r.Now.Before(settled) {
		r.RequeueBy(settled)
		return
	}
	if len(s.behind) == 0 {
		r.Report(plan.OldRootTrusted.On(r.Issuer, "The old CA's key is still accepted until it expires, for the sake of "+
			`namespaces that certmend cannot see. "certmend rotate" ends that, and with --distrust at once.`))
		return
	}
	var moved []string
	for _, neighbours := range r.byNamespace() {
		namespace := neighbours[0].Namespace
		hasCopies := slices.ContainsFunc(neighbours, func(m Member) bool { return len(m.Copies) > 0 })
		if hasCopies && !slices.ContainsFunc(s.behind, func(m Member) bool { return m.Namespace == namespace }) {
			moved = append(moved, namespace)
		}
	}
	if len(moved) > 0 {
		r.Report(plan.OldRootTrusted.On(r.Issuer, "Pods in namespace %s still accept the old CA's key for the sake of %s, "+
			`until %s at the latest. "certmend rotate" ends that without a failed call, and with --distrust at once.`,
			strings.Join(sample(moved), ", "), list(s.behind), plan.FormatTime(r.lastMove(s.behind))))
	}
}

// lastMove returns when the last of the members renews, or the old roots end if that comes first.
func (r *planner) lastMove(behind []Member) time.Time {
	var renews, ends time.Time
	for _, root := range r.roots()[1:] {
		ends = plan.Later(ends, root.NotAfter)
	}
	for _, m := range behind {
		if m.Status.RenewalTime == nil {
			return ends
		}
		renews = plan.Later(renews, m.Status.RenewalTime.Time)
	}
	return plan.Earlier(renews, ends)
}

// reportEnd speaks of a CA that nothing renews, and that ends soon or before a leaf.
func (r *planner) reportEnd() {
	ends := r.signer.Ends(0)
	outlived := slices.ContainsFunc(r.members, func(m Member) bool {
		return m.Status.NotAfter != nil && m.Status.NotAfter.After(ends)
	})
	switch left := ends.Sub(r.Now); {
	case !r.Imported:
	case left <= caWarning, outlived && left < 3*caWarning:
		r.Report(plan.CAExpiring.On(r.Issuer, "Its CA ends at %s, and so does every certificate under it. "+
			"No Certificate renews that CA, so put a new one in its Secret.", plan.FormatTime(ends)))
	default:
		r.RequeueBy(plan.Later(ends.Add(-3*caWarning), r.Now.Add(24*time.Hour)))
	}
}

func (r *planner) reportBlocked() {
	r.Record.Step, r.Record.Awaited = marks.Blocked, sample(r.Record.Awaited)
	r.RequeueBy(r.Now.Add(plan.Recheck))
	// A new issuer's Secret is as a rule on its way.
	isNew := len(r.certificates)+len(r.Signers) == 0 && r.Now.Before(r.Issuer.GetCreationTimestamp().Add(r.MaxWait))
	if !isNew {
		r.Report(plan.RotationBlocked.On(r.Issuer, "%s, so the trust of this issuer's Certificates stays as it is.",
			r.Record.Problem))
	}
}

func list(members []Member) string {
	var names []string
	for _, m := range members {
		names = append(names, m.String())
	}
	return strings.Join(sample(names), ", ")
}

// sample lists the first few names, so that a message or a record stays short.
func sample(names []string) []string {
	const most = 10
	slices.Sort(names)
	names = slices.Compact(names)
	if len(names) <= most {
		return names
	}
	return append(names[:most:most], fmt.Sprintf("%d more", len(names)-most))
}
