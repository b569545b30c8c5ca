package rules

import (
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/certmend/certmend/internal/core/facts"
	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/workload"
)

// A workloadReview turns a workload into uses, has the rules choose a name for
// each, and turns their choices into a patch.
type workloadReview struct {
	*review
	sent     workload.Workload
	sentRefs []workload.Ref
	// sentRecords are only hints: an undo sends old ones, and a replace none.
	sentRecords marks.Records

	created    bool
	old        workload.Workload
	oldRefs    []workload.Ref
	oldRecords marks.Records

	// order is the controller's latest.
	order marks.Order

	// sources maps each name in either template to the Secret that it stands for.
	sources map[string]string
	// ownRollout reports whether the request changes the pod template, apart from what certmend writes there.
	ownRollout func() bool
}

// rollout reports whether the request changes the pods, apart from the names of copies.
func (w *workloadReview) rollout() bool {
	return w.ownRollout() || w.stamp() != "" && w.stamp() != w.old.Template.Annotations[marks.Restarted]
}

// A use is all of a workload's references to one source that switch together.
// Optional references are a use of their own, since they cannot wait for a copy.
type use struct {
	source   string
	optional bool
	refs     []workload.Ref
	// stored is the name that they had before this request.
	stored   string
	record   marks.Record
	recorded bool
	decision marks.Decision
}

func (u *use) onCopy() bool { return u.stored != u.source }

func (v *review) mutateWorkload(sent workload.Workload, stored runtime.Object) Result {
	w := v.gather(sent, stored)
	request := Request{Object: sent.Object, Old: stored}
	v.runChecks(request)

	uses := w.uses()
	choices := make([]choice, len(uses))
	said := len(v.findings)
	for i, u := range uses {
		choices[i] = w.choose(u)
	}
	if v.cluster.Err() != nil {
		v.findings = v.findings[:said]
		w.readOrder()
		for i, u := range uses {
			choices[i] = u.stay("", Unconcerned)
		}
	}
	result := w.answer(uses, choices)
	v.advise(request)
	result.Findings = v.sortedFindings()
	return result
}

func (v *review) gather(sent workload.Workload, stored runtime.Object) *workloadReview {
	w := &workloadReview{review: v, sent: sent, sentRefs: workload.Refs(&sent.Template.Spec), created: true, sources: map[string]string{}}
	var err error
	w.sentRecords, err = marks.ReadRecords(sent.GetAnnotations())
	v.checkReadable(marks.Secrets, err)
	if old, ok := workload.Of(stored); ok {
		w.created, w.old, w.oldRefs, w.oldRecords = false, old, workload.Refs(&old.Template.Spec), w.sentRecords
		if old.GetAnnotations()[marks.Secrets] != sent.GetAnnotations()[marks.Secrets] {
			w.oldRecords, _ = marks.ReadRecords(old.GetAnnotations()) // the copies still tell their sources
		}
	}
	for _, ref := range slices.Concat(w.oldRefs, w.sentRefs) {
		if _, ok := w.sources[*ref.Name]; !ok {
			w.sources[*ref.Name] = w.sourceOf(*ref.Name)
		}
	}
	w.readOrder()
	w.ownRollout = sync.OnceValue(func() bool { return w.created || !w.sameVersion(w.sent.Template, w.old.Template) })
	return w
}

// sourceOf returns the Secret that a name stands for: the name itself, unless there
// is proof that it is a copy's. Users date their own Secrets with ten digits too.
func (w *workloadReview) sourceOf(name string) string {
	if source, ok := w.oldRecords.SourceOf(name); ok {
		return source
	}
	if source, ok := w.sentRecords.SourceOf(name); ok && marks.LooksLikeTrust(name) {
		return source
	}
	if !marks.LooksHashed(name) {
		return name
	}
	secret := w.cluster.SecretHead(w.namespace(), name)
	if secret != nil {
		c, marked := marks.ReadCopy(secret)
		if !marked {
			return name
		}
		if OwnCopy(w.cluster, secret) {
			return c.Source
		}
	}
	if source, ok := w.sentRecords.SourceOf(name); ok {
		return source
	}
	if stem, _ := marks.Unhashed(name); secret == nil && w.isCurrentCopy(name, stem) {
		return stem
	}
	// A rollback may bring back a copy that is long gone.
	for _, source := range slices.AppendSeq(slices.Collect(maps.Keys(w.oldRecords)), maps.Keys(w.sentRecords)) {
		if !w.created && (w.old.Recorded(name, source) || w.sent.Recorded(name, source)) {
			return source
		}
	}
	return name
}

func (v *review) isCurrentCopy(name, source string) bool {
	cert := facts.Writer(v.cluster, v.namespace(), source)
	return cert != nil && name == marks.CopyName(source, Hash(cert))
}

// sameVersion reports whether two templates differ only in what certmend writes.
func (w *workloadReview) sameVersion(a, b *corev1.PodTemplateSpec) bool {
	return equality.Semantic.DeepEqual(w.asWritten(a), w.asWritten(b))
}

func (w *workloadReview) asWritten(template *corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
	return workload.AsWritten(template, func(name string) string {
		if source, known := w.sources[name]; known {
			return source
		}
		return w.sourceOf(name)
	})
}

func (w *workloadReview) uses() []*use {
	var uses []*use
	for _, ref := range w.sentRefs {
		source := w.sources[*ref.Name]
		i := slices.IndexFunc(uses, func(u *use) bool { return u.source == source && u.optional == ref.Optional })
		if i < 0 {
			i = len(uses)
			u := &use{source: source, optional: ref.Optional, stored: w.storedName(source, ref)}
			u.record, u.recorded = w.oldRecords[source]
			u.decision = w.order.Secrets[source]
			uses = append(uses, u)
		}
		uses[i].refs = append(uses[i].refs, ref)
	}
	return uses
}

// storedName returns the name under which the workload used the source so far.
func (w *workloadReview) storedName(source string, sent workload.Ref) string {
	if w.created {
		for _, name := range []string{*sent.Name, w.sentRecords[source].Previous} {
			if *sent.Name != source && name != "" && w.copyExists(name) {
				return name // a restore from backup
			}
		}
		return source
	}
	stored := source
	for _, ref := range w.oldRefs {
		switch name := *ref.Name; {
		case w.sources[name] != source:
		case ref.Optional == sent.Optional:
			return name
		case name != source && w.copyExists(name):
			stored = name
		}
	}
	return stored
}

func (w *workloadReview) answer(uses []*use, choices []choice) Result {
	var (
		result  Result
		p       patch
		managed bool
		records = marks.Records{}
	)
	for i, u := range uses {
		c := choices[i]
		for _, ref := range u.refs {
			p.field(ref.Pointer(), *ref.Name, c.name)
		}
		// Of a source's two uses, the one that can wait has more to remember.
		if _, taken := records[u.source]; c.record != nil && (!taken || !u.optional) {
			records[u.source] = *c.record
		}
		managed = managed || c.name != u.source
		result.Restarts = result.Restarts || c.name != u.stored
		if c.target != "" || c.state != Unconcerned {
			result.Uses = append(result.Uses, Use{Source: u.source, Name: c.name, Target: c.target, State: c.state, Detail: c.detail})
		}
	}
	w.checkUndo(uses, choices)
	result.Changed = result.Restarts || !maps.Equal(records, w.oldRecords)
	former := w.formerCopies(uses, choices)
	if managed = managed || w.leavesPodsOn(former, result.Restarts); !managed && len(records) == 0 {
		former = nil
	}
	result.Changed = result.Changed || !w.created && w.old.Managed() && !managed
	annotations := map[string]string{marks.Secrets: records.String(), marks.FormerCopies: strings.Join(former, ",")}
	result.Restarts = w.obey(&p, annotations, len(records) > 0, result.Restarts)
	w.renameForReloader(&p, annotations, result.Uses, result.Restarts)
	p.marks(w.sent, managed, annotations)
	p.owners(w.sent, w.handBack())
	result.Patch = p
	return result
}
