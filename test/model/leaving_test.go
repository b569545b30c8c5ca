package model

import (
	"context"
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/workload"
	"github.com/certmend/certmend/test/harness"
)

// The key changes while certmend is down, so nothing but a record shows the next leader whose the copy is.
func TestAnOldPodsCopyIsRenewedAfterItsWorkloadHasLeftIt(t *testing.T) {
	version := func(s *site, image, secret string) *appsv1.StatefulSet {
		d := harness.Deployment(s.ns, web, secret)
		d.Spec.Template.Spec.Containers[0].Image = image
		return statefulSet(d, appsv1.OnDeleteStatefulSetStrategyType)
	}
	certificate := func(s *site, name string) *cmapi.Certificate {
		cert := harness.Certificate(s.ns, web, "ca")
		cert.Spec.DNSNames, cert.Spec.PrivateKey.RotationPolicy = []string{name}, cmapi.RotationPolicyAlways
		return cert
	}
	ways := map[string]func(*site){
		"the label is removed": func(s *site) {
			s.setMode("")
			s.apply(version(s, "app:2", source))
		},
		"the template drops the Secret": func(s *site) {
			s.put("other-tls", bought(s))
			s.apply(version(s, "app:2", "other-tls"))
		},
	}

	left := map[string]*site{}
	for name, leave := range ways {
		s := newSite(t, marks.Enforce).importCA()
		s.apply(certificate(s, "old.example.com"))
		content := s.awaitIssued(web)
		s.apply(version(s, "app:1", source))
		s.await("it is protected", s.protected(web, content))
		s.await("its status has the pod", func(now snapshot) error {
			return expect(find[*appsv1.StatefulSet](now, web).Status.ReadyReplicas == 1, "it has not")
		})
		leave(s)
		left[name] = s
	}

	check(t, env.StopCertmend())
	t.Cleanup(func() {
		_, err := env.RestartCertmend(context.Background())
		check(t, err)
	})
	for _, s := range left {
		s.apply(certificate(s, "new.example.com"))
		s.awaitIssued(web)
	}
	_, err := env.StartCertmend(t.Context())
	check(t, err)

	for name, s := range left {
		var pod *corev1.Pod
		s.await(name+", and the pod gets the new certificate", func(now snapshot) error {
			pod = now.pods(web)[0]
			return expect(s.mountOf(pod).now.samePair(now.secret(source).Data), "%s is behind", mounted(&pod.Spec))
		})
		s.remove(pod)
		s.await(name+", and nothing is left once the pod has gone", func(now snapshot) error {
			w, _ := workload.Of(find[*appsv1.StatefulSet](now, web))
			return expect(!w.Marked() && now.secret(mounted(&pod.Spec)) == nil, "its marks are %q", w.GetAnnotations())
		})
	}
}
