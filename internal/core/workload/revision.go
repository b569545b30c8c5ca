package workload

import (
	"encoding/json"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/certmend/certmend/internal/core/marks"
)

// RevisionOf returns the name of the ControllerRevision that a StatefulSet's or DaemonSet's pod was made from.
func (w Workload) RevisionOf(pod *Pod) string {
	hash := pod.Labels.Get(appsv1.ControllerRevisionHashLabelKey)
	if w.Kind == DaemonSet {
		return w.GetName() + "-" + hash
	}
	return hash
}

// TemplateOf returns the pod template that a StatefulSet or DaemonSet has saved in the revision.
func TemplateOf(revision *appsv1.ControllerRevision) (*corev1.PodTemplateSpec, error) {
	var saved struct {
		Spec struct {
			Template corev1.PodTemplateSpec `json:"template"`
		} `json:"spec"`
	}
	if err := json.Unmarshal(revision.Data.Raw, &saved); err != nil {
		return nil, fmt.Errorf("read ControllerRevision %q: %w", revision.Name, err)
	}
	return &saved.Spec.Template, nil
}

// SameRelease reports whether the workload's whole template differs from the revision's only by certmend's work.
func (w Workload) SameRelease(revision *appsv1.ControllerRevision) (bool, error) {
	saved, err := TemplateOf(revision)
	if err != nil {
		return false, err
	}
	// A workload that has left has no records, so the shape of a name has to do for the other template.
	sourceOf := func(name string) string {
		for _, source := range w.Sources() {
			if name != source && (w.Recorded(name, source) || !w.Marked() && marks.IsCopyName(name, source)) {
				return source
			}
		}
		return name
	}
	return equality.Semantic.DeepEqual(AsWritten(saved, sourceOf), AsWritten(w.Template, sourceOf)), nil
}

// AsWritten returns a copy of the template without certmend's work. SourceOf maps a copy's name to its original's.
func AsWritten(template *corev1.PodTemplateSpec, sourceOf func(string) string) *corev1.PodTemplateSpec {
	template = template.DeepCopy()
	delete(template.Annotations, marks.Restarted)
	if listed, ok := template.Annotations[marks.ReloaderNames]; ok {
		template.Annotations[marks.ReloaderNames] = marks.ReloaderLists{Names: listed}.AsWritten(sourceOf).Names
	}
	for _, ref := range Refs(&template.Spec) {
		*ref.Name = sourceOf(*ref.Name)
	}
	return template
}
