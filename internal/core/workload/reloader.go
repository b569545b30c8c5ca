package workload

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/certmend/certmend/internal/core/marks"
)

// Reloader's flags.
const (
	reloadsAll     = "--auto-reload-all"
	selectsByLabel = "--resource-label-selector"
)

// Reloaded reports whether the workload or its pod template has one of Reloader's annotations for Secrets.
func (w Workload) Reloaded() bool {
	return marks.AsksReloader(w.GetAnnotations()) || marks.AsksReloader(w.Template.Annotations)
}

// ReloadsAllByLabel reports whether the pod runs a Reloader that restarts workloads without
// any annotation of theirs, but only for Secrets with certain labels.
func ReloadsAllByLabel(spec *corev1.PodSpec) bool {
	isOn := func(arg string) bool {
		value, has := strings.CutPrefix(arg, reloadsAll+"=")
		on, _ := strconv.ParseBool(value) // Reloader does not start with anything else
		return arg == reloadsAll || has && on
	}
	selects := func(arg string) bool { return strings.HasPrefix(arg, selectsByLabel) }
	return slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool {
		args := slices.Concat(c.Command, c.Args)
		return slices.ContainsFunc(args, isOn) && slices.ContainsFunc(args, selects)
	})
}
