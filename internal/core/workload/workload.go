// Package workload gives every kind of workload one shape, and finds the Secrets
// that its pods use.
package workload

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/certmend/certmend/internal/core/marks"
)

// Object is any Kubernetes object.
type Object interface {
	metav1.Object
	runtime.Object
}

// List is a list of Kubernetes objects.
type List interface {
	metav1.ListInterface
	runtime.Object
}

// A Workload is a view of Object. It shares its memory.
type Workload struct {
	Object
	Kind     string
	Template *corev1.PodTemplateSpec
	Selector *metav1.LabelSelector
	// Replicas is 1 for a DaemonSet.
	Replicas int32
	Rollouts
}

// Rollouts is how one kind of workload replaces its pods.
type Rollouts interface {
	// Paused reports whether a change of the template starts no rollout for now.
	Paused() bool
	// OnDelete reports whether a pod gets a changed template only when someone deletes it.
	OnDelete() bool
	// Lender returns the Deployment from whose template its pods are made, or "" if it has its own.
	Lender() string
	// RollsAll reports whether a change of the template replaces every pod, and deploys nothing that is held back.
	RollsAll() bool
	// Unavailable returns how many pods a rollout removes before their replacements are Ready.
	Unavailable() int32
	// Staged reports whether the pod's replacement may be of a revision that the owner has not let it have.
	Staged(pod *Pod) bool
	// Observed reports whether the status is about the current spec.
	Observed() bool
	// HasPods reports whether the status counts any pod.
	HasPods() bool
	// Pods returns how many pods it wants, and how many its status shows to be Ready.
	Pods() (wanted, ready int32)
	// KeepsServing reports whether an old pod goes on serving for as long as the
	// pods of a rollout cannot start.
	KeepsServing() bool
	// Rolling reports whether the status shows a rollout that is not finished.
	Rolling() bool
	// Replacing reports whether the status shows pods of an earlier template.
	Replacing() bool
	// MakesOldPods reports whether new pods may still be made from an earlier
	// template, as under a StatefulSet's partition or while a Deployment is paused.
	MakesOldPods() bool
	// Starved reports whether its controller wants pods that it does not get created.
	Starved() bool
	// ReplacesPending reports whether its controller itself replaces pods of an earlier template that never started.
	ReplacesPending() bool
	// Trim drops from the object what is large and particular to its kind, and that no method here reads.
	Trim()
}

// Of reports whether the object is a workload.
func Of(obj runtime.Object) (Workload, bool) {
	for _, kind := range kinds {
		if w, ok := kind.view(obj); ok {
			w.Kind = kind.Kind
			return w, true
		}
	}
	return Workload{}, false
}

// Managed reports whether the workload bears certmend's label, since its template or its old pods name a copy.
func (w Workload) Managed() bool { return w.GetLabels()[marks.Managed] != "" }

// Marked reports whether the workload bears certmend's label or annotations.
func (w Workload) Marked() bool {
	_, labelled := w.GetLabels()[marks.Managed]
	annotations := w.GetAnnotations()
	return labelled || annotations[marks.Secrets]+annotations[marks.Orders]+annotations[marks.FormerCopies] != ""
}

// Recorded reports whether certmend has noted on this workload that the name is a copy of the source.
func (w Workload) Recorded(name, source string) bool {
	records, _ := marks.ReadRecords(w.GetAnnotations()) // what is unreadable proves nothing
	record := records[source]
	return name == record.Copy || name == record.Previous || name == record.GaveUp ||
		marks.IsCopyName(name, source) && marks.Lists(w.GetAnnotations()[marks.FormerCopies], name)
}

// Sources returns the Secrets that the template may stand for. A name that looks
// like a copy's but has no Record counts both as itself and as its source.
func (w Workload) Sources() []string {
	records, _ := marks.ReadRecords(w.GetAnnotations()) // names alone are the next best thing
	var sources []string
	for _, ref := range Refs(&w.Template.Spec) {
		if source, ok := records.SourceOf(*ref.Name); ok {
			sources = append(sources, source)
			continue
		}
		sources = append(sources, *ref.Name)
		if stem, ok := marks.Unhashed(*ref.Name); ok {
			sources = append(sources, stem)
		}
	}
	slices.Sort(sources)
	return slices.Compact(sources)
}

// IndexedSecrets returns the names to find it by: its Sources, and its former copies of Secrets that the template has dropped.
func (w Workload) IndexedSecrets() []string {
	sources := w.Sources()
	dropped := slices.DeleteFunc(marks.List(w.GetAnnotations()[marks.FormerCopies]), func(name string) bool {
		return slices.ContainsFunc(sources, func(source string) bool { return marks.IsCopyName(name, source) })
	})
	return append(sources, slices.DeleteFunc(dropped, marks.LooksLikeTrust)...)
}
