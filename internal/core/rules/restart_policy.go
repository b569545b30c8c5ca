package rules

import (
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certmend/certmend/internal/core/facts"
	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/workload"
)

// A RestartWhen is a value of the annotation [marks.RestartOnRenewal].
type RestartWhen string

// The values.
const (
	RestartAlways     RestartWhen = "true"
	RestartIfStale    RestartWhen = "if-stale"
	RestartLastResort RestartWhen = ""
	RestartNever      RestartWhen = "false"
)

// A RestartPolicy says when certmend restarts a pod for one Certificate.
type RestartPolicy struct {
	When   RestartWhen
	Window Window
	// Reload says what the pod takes up without a restart.
	Reload Reload
}

// Unrestricted reports whether it neither forbids restarts nor keeps them to a window.
func (p RestartPolicy) Unrestricted() bool { return p.When != RestartNever && p.Window == Window{} }

// A RestartSubject is a pod's use of one Secret, as the annotations of the objects that have a say in its restart.
// Each may be nil.
type RestartSubject struct {
	Namespace                          string
	Workload, Pod, Certificate, Secret map[string]string
}

// TemplateSubject returns the RestartSubject for the pods that a workload makes. The Certificate may be nil.
func TemplateSubject(w workload.Workload, cert *cmapi.Certificate) RestartSubject {
	s := RestartSubject{Namespace: w.GetNamespace(), Workload: w.GetAnnotations(), Pod: w.Template.Annotations}
	if cert != nil {
		s.Certificate = cert.Annotations
	}
	return s
}

// Involved returns the objects whose skips count, for [Settings.Applies].
func (s RestartSubject) Involved() (objects []metav1.Object) {
	for _, annotations := range []map[string]string{s.Workload, s.Pod, s.Certificate, s.Secret} {
		objects = append(objects, &metav1.ObjectMeta{Annotations: annotations})
	}
	return objects
}

// WrittenPolicy takes each annotation from the first that has it: the workload, the pod, the Certificate or
// the Namespace.
func WrittenPolicy(cluster facts.Reader, s RestartSubject) (policy RestartPolicy) {
	ofNamespace := cluster.AnnotationsOfNamespace(s.Namespace)
	for _, annotations := range []map[string]string{ofNamespace, s.Certificate, s.Pod, s.Workload} {
		if value, ok := annotations[marks.RestartOnRenewal]; ok {
			policy.When, _ = parseRestartWhen(value)
		}
		if value, ok := annotations[marks.RestartWindow]; ok {
			policy.Window = ParseWindow(value)
		}
	}
	return policy
}

// RestartPolicy is [WrittenPolicy], but never where the rule restart-on-renewal is skipped or switched off.
func (r Settings) RestartPolicy(cluster facts.Reader, s RestartSubject) RestartPolicy {
	policy := WrittenPolicy(cluster, s)
	policy.Reload = r.reload(cluster.AnnotationsOfNamespace(s.Namespace), s)
	if on, _ := r.Applies(cluster, RestartOnRenewal, s.Namespace, s.Involved()...); !on {
		policy.When = RestartNever
	}
	return policy
}

func parseRestartWhen(value string) (RestartWhen, bool) {
	switch when := RestartWhen(value); when {
	case RestartAlways, RestartIfStale, RestartNever:
		return when, true
	default:
		return RestartNever, false
	}
}
