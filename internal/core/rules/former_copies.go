package rules

import (
	"maps"
	"slices"

	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/workload"
)

// A copy is renewed only on proof that it is certmend's, and the one proof that outlasts a new key and a new
// leader is a workload's record. So a workload lists the copies that it has left, for as long as it is adopted,
// and after that for as long as its old pods may mount one.

// formerCopiesKept is twice the default number of revisions that a workload keeps.
const formerCopiesKept = 20

// formerCopies adds the copies that this request leaves to those that the workload has left before.
func (w *workloadReview) formerCopies(uses []*use, choices []choice) []string {
	isChosen := func(name string) bool {
		return slices.ContainsFunc(choices, func(c choice) bool { return c.name == name })
	}
	if w.created {
		return slices.DeleteFunc(w.inheritedCopies(uses, choices), isChosen)
	}
	names := marks.List(w.old.GetAnnotations()[marks.FormerCopies])
	if _, restoring := w.sent.GetAnnotations()[marks.Restoring]; restoring {
		// A restore has listed the pods, so it knows better which copies they have let go of.
		sent := w.sent.GetAnnotations()[marks.FormerCopies]
		names = slices.DeleteFunc(names, func(name string) bool { return !marks.Lists(sent, name) })
	}
	for _, left := range slices.DeleteFunc(w.storedCopies(), isChosen) {
		names = append(slices.DeleteFunc(names, func(name string) bool { return name == left }), left)
	}
	for len(names) > formerCopiesKept {
		i := max(0, slices.IndexFunc(names, func(name string) bool { return !w.copyExists(name) }))
		names = slices.Delete(names, i, i+1)
	}
	return names
}

// storedCopies also has those that an apply during an outage took out of the template, and left on record.
func (w *workloadReview) storedCopies() (names []string) {
	for _, source := range slices.Sorted(maps.Keys(w.oldRecords)) {
		if name := w.oldRecords[source].Copy; name != "" {
			names = append(names, name)
		}
	}
	for _, ref := range w.oldRefs {
		if w.sources[*ref.Name] != *ref.Name {
			names = append(names, *ref.Name)
		}
	}
	return names
}

// inheritedCopies are those on which a new workload may find pods that it will adopt and not replace,
// as after a restore from backup, or a deletion with --cascade=orphan.
func (w *workloadReview) inheritedCopies(uses []*use, choices []choice) (names []string) {
	if w.sent.RollsAll() {
		return nil
	}
	for i, u := range uses {
		if choices[i].record == nil {
			continue
		}
		for _, secret := range w.cluster.Copies(w.namespace(), u.source) {
			if secret.Name != choices[i].target && OwnCopy(w.cluster, secret) {
				names = append(names, secret.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names[:min(len(names), formerCopiesKept)])
}

// leavesPodsOn reports whether pods of an earlier template may still mount one of the former copies.
// Only a workload that has certmend's label can have such pods: nobody earns it by listing names.
func (w *workloadReview) leavesPodsOn(former []string, switches bool) bool {
	if w.created || len(former) == 0 || !w.old.Managed() {
		return false
	}
	own := w.old.HasPods() && (switches || w.rollout() || !w.old.Observed() || w.old.Replacing())
	// A borrower's status does not say whether it has seen its lender's latest template.
	borrowed := slices.ContainsFunc(w.cluster.Borrowers(w.sent), workload.Workload.HasPods)
	exists := func(name string) bool { return marks.LooksHashed(name) && w.copyExists(name) }
	return (own || borrowed) && (slices.ContainsFunc(former, exists) || w.cluster.Err() != nil)
}
