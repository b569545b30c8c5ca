package rules

import (
	"cmp"
	"time"

	"gomodules.xyz/jsonpatch/v2"

	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/workload"
)

// readOrder takes the newer of the stored Order and the one that was sent. One that
// comes with a new workload was about another, as in a backup.
func (w *workloadReview) readOrder() {
	if w.created {
		return
	}
	sent := marks.ReadOrder(w.sent.GetAnnotations())
	if w.order = marks.ReadOrder(w.old.GetAnnotations()); sent.Serial > w.order.Serial {
		w.order = sent
	}
	w.order.Adopt = w.order.Adopt || sent.Adopt
}

// stamp returns the annotation by which the controller has restarted the workload, if it may.
func (w *workloadReview) stamp() string {
	hasLeft := w.mode == "" && len(w.oldRecords) == 0
	if hasLeft || w.order.Restarted.IsZero() || workload.ControllerOf(w.sent) != nil {
		return ""
	}
	return w.order.Restarted.Format(time.RFC3339Nano)
}

// obey keeps the Order and its stamp until the workload leaves, and reports whether the pod template changes.
func (w *workloadReview) obey(p *patch, annotations map[string]string, adopted, switches bool) bool {
	const field = "/spec/template/metadata"
	have, stamp := w.sent.Template.Annotations, w.stamp()
	if !adopted && w.cluster.Err() == nil && (w.order.Serial == 0 || w.stance(RestartOnRenewal) == off && w.stance(SecretHash) == off) {
		// Taking the stamp off is a restart, so it goes only along with one.
		if annotations[marks.Orders] = ""; switches && !w.created {
			p.field(field+"/annotations/certmend.io~1restarted", have[marks.Restarted], "")
		}
		return switches
	}
	annotations[marks.Orders] = w.order.String()
	switch {
	case stamp == "" || stamp == have[marks.Restarted]:
	case len(have) == 0:
		*p = append(*p, jsonpatch.NewOperation("add", field+"/annotations", map[string]string{marks.Restarted: stamp}))
	default:
		p.field(field+"/annotations/certmend.io~1restarted", have[marks.Restarted], stamp)
	}
	return switches || stamp != "" && stamp != w.old.Template.Annotations[marks.Restarted]
}

// renameForReloader has Reloader's lists treat the Secrets that the pods really take as they treat the originals.
// A list in the pod template changes only along with that template, or the change would be a restart.
func (w *workloadReview) renameForReloader(p *patch, annotations map[string]string, chosen []Use, restarts bool) {
	sent, inTemplate := w.sent.GetAnnotations(), w.sent.Template.Annotations[marks.ReloaderNames]
	listed := marks.ReloaderLists{
		Names: cmp.Or(sent[marks.ReloaderNames], inTemplate), Excluded: sent[marks.ReloaderExcluded],
	}
	if listed == (marks.ReloaderLists{}) {
		return
	}
	want := w.forCopies(listed, chosen)
	switch {
	case sent[marks.ReloaderNames] != "" || inTemplate == "":
		annotations[marks.ReloaderNames] = want.Names
	case restarts || w.rollout():
		p.field("/spec/template"+marks.Pointer("annotations", marks.ReloaderNames), inTemplate, want.Names)
	default:
		stored := w.old.Template.Annotations[marks.ReloaderNames]
		p.field("/spec/template"+marks.Pointer("annotations", marks.ReloaderNames), inTemplate, stored)
		if stored != want.Names { // it still lists the original, which must then not be excluded
			want = w.forCopies(marks.ReloaderLists{Excluded: listed.Excluded}, chosen)
		}
	}
	annotations[marks.ReloaderExcluded] = want.Excluded
}

func (w *workloadReview) forCopies(lists marks.ReloaderLists, chosen []Use) marks.ReloaderLists {
	lists, done := lists.AsWritten(w.originalOf), map[string]bool{}
	for _, use := range chosen {
		if use.Name != use.Source && !done[use.Source] {
			lists, done[use.Source] = lists.For(use.Source, use.Name), true
		}
	}
	return lists
}

// originalOf returns the source of a copy that either template names, and any other name as it is.
func (w *workloadReview) originalOf(name string) string { return cmp.Or(w.sources[name], name) }
