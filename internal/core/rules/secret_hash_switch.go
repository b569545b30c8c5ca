package rules

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certmend/certmend/internal/core/facts"
	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/workload"
)

// follow leads an adopted workload to its target, as fast as is safe.
func (w *workloadReview) follow(u *use, src source) choice {
	if w.nameTaken(src.target) {
		w.add(Finding{
			Rule: src.rule, Severity: Warn, Field: u.refs[0].Field(),
			Message: fmt.Sprintf("Secret %q is not certmend's, so %q cannot be copied to it.", src.target, u.source),
			Fix:     "Rename or delete that Secret.",
		})
		return w.retreat(u, marks.Record{}, src.target, standing{NameTaken, strconv.Quote(src.target)})
	}

	published := w.published(src)
	room := published || w.copyExists(src.target) || facts.QuotaOf(w.cluster, w.namespace()).Allows(1)
	switch {
	case u.stored == src.target:
		c := choice{name: u.stored, target: src.target, record: &marks.Record{Copy: u.stored, Previous: u.record.Previous}}
		if c.state = Current; !published {
			c.state = PodsWait
		}
		return c
	case published && w.switchWait(u, src) != "":
		c := u.stay(src.target, w.switchWait(u, src))
		if c.detail = "in a moment"; !w.order.NextRestart.IsZero() {
			c.detail = "at " + w.order.NextRestart.Format(time.RFC3339)
		}
		return c
	case published:
		return choice{name: src.target, target: src.target, record: &marks.Record{Copy: src.target}, standing: standing{state: Current}}
	case !u.optional && room && w.canWait(u, src):
		record := marks.Record{Copy: src.target, Previous: u.record.Previous}
		if u.onCopy() && w.copyExists(u.stored) && !w.copyExists(src.target) {
			record.Previous = u.stored
		}
		return choice{name: src.target, target: src.target, record: &record, standing: standing{state: PodsWait}}
	}
	// Only a rollout needs remembering. A nudge for the record alone would raise
	// the generation, and a workload at rest would pass for one in a rollout.
	c := u.stay(src.target, AwaitsCopy)
	if !room {
		c.state = NoRoom
	}
	if c.record == nil && (w.rollout() || w.order.Adopt) {
		c.record = &marks.Record{}
	}
	return c
}

// switchWait returns the state in which the use waits although its target is published, or "" if it switches now.
// A switch is a restart. Admission makes only one that costs nothing, and leaves the others to the controller.
func (w *workloadReview) switchWait(u *use, src source) State {
	flipsBack := !w.created && u.onCopy() && w.old.Recorded(src.target, u.source)
	restartsAtRenewal := src.rule == RestartOnRenewal
	switch {
	case w.ownRollout() || w.settings.Unpaced:
		return ""
	case w.held(u.stored) || w.held(src.target):
		return AwaitsCopy
	case w.rollout() || u.decision.Permit == src.target:
		return ""
	case w.order.Adopt && !u.onCopy() && !w.holdsRejectedRelease():
		return ""
	case !w.rollsOut():
		return NextRollout
	case restartsAtRenewal && (src.renewed || flipsBack):
		return RestartDue
	case foundIssued(src.cert):
		return NextRollout
	case w.joinsRollout(src) || w.restartIsFree(src.cert):
		return ""
	case w.writtenPolicy(src.cert).When == RestartNever:
		return NextRollout
	case w.sent.NewPodsFirst() || restartsAtRenewal && u.onCopy():
		return RestartDue
	}
	return NextRollout
}

// adoptionTakesTurns reports whether an ordered switch to the name waits for the controller,
// which knows of the restarts of workloads that share a Certificate or a PodDisruptionBudget.
func (w *workloadReview) adoptionTakesTurns(u *use, name string) bool {
	if !w.order.Adopt || u.onCopy() || w.settings.Unpaced || u.decision.Permit == name || w.rollout() {
		return false
	}
	_, ready := w.old.Pods()
	return ready > 0 && w.sent.RollsItself() && !w.sent.NewPodsFirst()
}

// canWait reports whether new pods may be held up until the copy is published,
// with nothing taken out of service meanwhile.
func (w *workloadReview) canWait(u *use, src source) bool {
	switch {
	case src.cert == nil && !w.usable(u.source):
		return false // no issuance is coming that would mend it
	case w.created:
		return true
	case w.ownRollout():
		return w.sent.KeepsServing()
	}
	mayBeUnchanged := foundIssued(src.cert) && w.cluster.SecretHead(w.namespace(), u.source) != nil
	// In a rotation, the target may be held until this very rollout has ended.
	return w.joinsRollout(src) && w.rollsOut() && !w.marksOf(u.stored).HeldOrWidened() && !mayBeUnchanged
}

// joinsRollout reports whether a rollout is under way that can take the new name along at no cost.
// A renewal joins none, or a Secret that churns would keep it from ending.
func (w *workloadReview) joinsRollout(src source) bool {
	if src.renewed || !w.sent.KeepsServing() || !w.old.Rolling() {
		return false
	}
	// Scaling, an edit of its annotations or a lost pod can look like a rollout for a moment.
	_, ready := w.old.Pods()
	return w.old.Replacing() || ready == 0 || w.restartIsFree(src.cert)
}

// restartIsFree reports whether admission may restart the workload without asking the controller.
func (w *workloadReview) restartIsFree(cert *cmapi.Certificate) bool {
	return w.rollsOut() && w.sent.NewPodsFirst() && w.writtenPolicy(cert).Unrestricted()
}

// foundIssued reports whether the Certificate, which may be nil, is new and has issued nothing so far.
// If its Secret exists, that is from before, and its pods have no reason to restart.
func foundIssued(cert *cmapi.Certificate) bool {
	return cert != nil && cert.Generation == 1 && cert.Status.Revision == nil
}

func (w *workloadReview) held(name string) bool { return w.marksOf(name).Hold != marks.Hold{} }

// marksOf returns zero for a Secret that is no copy, and does not read one whose name shows that.
func (w *workloadReview) marksOf(name string) (c marks.Copy) {
	if marks.LooksHashed(name) {
		c, _ = w.copyNamed(name)
	}
	return c
}

// rollsOut reports whether certmend may change the template of its own accord.
func (w *workloadReview) rollsOut() bool {
	return w.sent.RollsAll() && !w.order.Evicts && len(w.cluster.Borrowers(w.sent)) == 0
}

// holdsRejectedRelease reports whether any change of the template would deploy a release that was aborted.
func (w *workloadReview) holdsRejectedRelease() bool {
	return w.old.Aborted() || slices.ContainsFunc(w.cluster.Borrowers(w.sent), workload.Workload.Aborted)
}

func (w *workloadReview) writtenPolicy(cert *cmapi.Certificate) RestartPolicy {
	return WrittenPolicy(w.cluster, TemplateSubject(w.sent, cert))
}

// staysForNow reports whether a use that is to go back to its original keeps its copy, because going
// is a restart that may cost something. The controller permits that if it is gentle.
func (w *workloadReview) staysForNow(u *use, why standing) bool {
	mustGo := why.state == IsCA || why.state == Owned || why.state == Returned
	if !u.onCopy() || mustGo || w.settings.Unpaced || w.rollout() || !w.copyExists(u.stored) {
		return false
	}
	permitted := u.decision.Permit == u.source && w.order.Serial > marks.ReadOrder(w.old.GetAnnotations()).Serial
	// That is how "certmend restore" asks for it, and how this answer looks on a second pass.
	_, recorded := w.sentRecords[u.source]
	if sentBack := !recorded && *u.refs[0].Name == u.source; permitted || sentBack {
		return false
	}
	return !w.restartIsFree(facts.Writer(w.cluster, w.namespace(), u.source))
}
