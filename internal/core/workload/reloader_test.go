package workload_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/certmend/certmend/internal/core/workload"
)

func TestReloadsAllByLabel(t *testing.T) {
	for args, want := range map[string]bool{
		"--resource-label-selector=team=a --auto-reload-all=true":  true,
		"--auto-reload-all --resource-label-selector team=a":       true,
		"--resource-label-selector=team=a --auto-reload-all=false": false,
		"--resource-label-selector=team=a":                         false,
		"--auto-reload-all":                                        false,
	} {
		spec := corev1.PodSpec{Containers: []corev1.Container{{Args: strings.Fields(args)}}}
		trimmed := workload.SecretsOnly(&spec)
		if whole, cached := workload.ReloadsAllByLabel(&spec), workload.ReloadsAllByLabel(&trimmed); whole != want || cached != want {
			t.Errorf("%s: got %t, and %t once trimmed; want %t", args, whole, cached, want)
		}
	}
}
