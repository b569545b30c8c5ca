package rules

import (
	"fmt"

	"github.com/certmend/certmend/internal/core/marks"
)

func secretHashRule() Rule {
	return Rule{
		ID: SecretHash, check: announceAdoption,
		Summary: "New pods could start with an outdated certificate.",
		Switch:  "Point workloads at a copy of the Secret that is named for the Certificate's spec.",
	}
}

// A choice is the secret-hash rule's answer for one use.
type choice struct {
	name   string
	record *marks.Record // nil if the workload is not adopted
	target string
	standing
}

// stay keeps everything as it is stored.
func (u *use) stay(target string, state State) choice {
	c := choice{name: u.stored, target: target, standing: standing{state: state}}
	if u.onCopy() || u.recorded {
		c.record = u.recordFor(u.stored)
	}
	return c
}

func (u *use) recordFor(name string) *marks.Record {
	record := u.record
	record.Copy = ""
	if name != u.source {
		record.Copy = name
	}
	return &record
}

// started reports whether there is a fix to keep up.
func (u *use) started() bool { return u.onCopy() || u.record != marks.Record{} }

func (w *workloadReview) choose(u *use) choice {
	src := w.describe(u)
	w.warnOfFrozenFiles(u, src)
	w.settleFallBack(u, src)

	var c choice
	switch {
	case src.leftAlone.state == InCircleSinceUpgrade:
		c = u.stay(src.target, InCircleSinceUpgrade)
		c.detail = src.leftAlone.detail
	case src.leftAlone.state != Unconcerned:
		c = w.leave(u, src.leftAlone)
	case src.target == "":
		c = w.withoutCertificate(u, src)
	case src.stance == advisory && !u.started():
		w.report(advisory, switched(u, src, src.target))
		c = choice{name: u.source, standing: standing{state: NotEnforced}}
	case !w.adopts(u, src) && u.decision.Off == "":
		c = choice{name: u.source, target: src.target, standing: standing{state: BeforeOptIn}}
	case u.decision.Off != "" && w.cluster.SecretHead(w.namespace(), u.source) != nil:
		c = choice{name: u.source, record: &marks.Record{}, target: src.target, standing: standing{FellBack, u.decision.Off}}
	case u.record.GaveUp != "":
		c = u.stay(src.target, GaveUp)
	case src.trust:
		c = w.followTrust(u, src)
	default:
		c = w.follow(u, src)
	}

	if c.name != u.stored && w.scaling() {
		return u.stay(c.target, Scaling)
	}
	if c.state == Current && w.adoptionTakesTurns(u, c.name) {
		c = choice{name: u.source, record: &marks.Record{}, target: c.target, standing: standing{state: AdoptionDue}}
	}
	switch {
	case c.name != u.stored:
		w.add(switched(u, src, c.name))
		w.warnOfLostRoot(u, src, c.name)
	case c.record != nil && !u.recorded && !u.onCopy() && c.target != "" && c.state != FellBack && !src.trust:
		w.add(Finding{
			Rule: src.rule, Severity: Fix, Field: u.refs[0].Field(),
			Message: fmt.Sprintf("Secret %q will be replaced by its copy %q once that is published.", u.source, c.target),
		})
	}
	return c
}

// adopts reports whether the moment has come to touch a workload: opting in
// alone must change nothing that is running.
func (w *workloadReview) adopts(u *use, src source) bool {
	return u.onCopy() || u.recorded || src.adopted || src.renewed || w.order.Adopt || w.rollout()
}

// retreat settles on the newest name that works: the stored copy, the one before
// it, or the original.
func (w *workloadReview) retreat(u *use, record marks.Record, target string, why standing) choice {
	for _, name := range []string{u.stored, u.record.Previous} {
		if name != "" && name != u.source && w.copyExists(name) {
			record.Copy = name
			return choice{name: name, record: &record, target: target, standing: why}
		}
	}
	return choice{name: u.source, record: &record, target: target, standing: why}
}

// withoutCertificate handles a Secret that no rule covers now. If its Certificate
// was deleted or is being renamed, the copy still follows the source, so there
// is no reason to restart pods before their next rollout.
func (w *workloadReview) withoutCertificate(u *use, src source) choice {
	switch {
	case !u.onCopy() && src.awaited && (u.recorded || w.created && src.stance == enforcing):
		return choice{name: u.source, record: &marks.Record{}}
	case !u.onCopy():
		return choice{name: u.source}
	case w.copyExists(u.stored) && (w.created || !w.rollout()) && u.decision.Off == "":
		return u.stay("", NoCertificate)
	default:
		return w.leave(u, standing{state: Returned})
	}
}

// leave puts the original name back, unless there is no such Secret. Its content is the user's affair.
func (w *workloadReview) leave(u *use, why standing) choice {
	if u.onCopy() && w.copyExists(u.stored) && w.cluster.SecretHead(w.namespace(), u.source) == nil {
		w.add(Finding{
			Rule: SecretHash, Severity: Warn, Field: u.refs[0].Field(),
			Message: fmt.Sprintf("Secret %q is missing, so its copy %q stays in use.", u.source, u.stored),
			Fix:     "The original name is put back once the Secret exists again.",
		})
		return u.stay("", OriginalMissing)
	}
	if w.awaitsRotation(u, why) {
		return u.stay("", InRotation)
	}
	if w.staysForNow(u, why) {
		c := u.stay("", Leaving)
		c.detail = why.reason()
		return c
	}
	return choice{name: u.source, standing: why}
}

func (w *workloadReview) scaling() bool {
	return !w.created && w.sent.Replicas != w.old.Replicas && !w.rollout()
}

func switched(u *use, src source, name string) Finding {
	f := Finding{Rule: src.rule, Severity: Fix, Field: u.refs[0].Field()}
	switch {
	case name == u.source:
		f.Message = fmt.Sprintf("Secret %q is used again in place of its copy %q.", u.source, u.stored)
	case src.trust:
		f.Message = fmt.Sprintf("Secret %q is replaced by %q, which has each of the issuer's roots for as long as it is in use.", u.source, name)
	default:
		f.Message = fmt.Sprintf("Secret %q is replaced by its copy %q, so new pods cannot start with an outdated certificate.", u.source, name)
	}
	return f
}
