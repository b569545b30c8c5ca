package model

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/plan/copies"
	"github.com/certmend/certmend/test/harness"
)

// settle waits until each app has with certmend whatever it has without. It
// reports whether one lacks something, for a cause that certmend cannot help and names.
func (m *twins) settle() (excused bool) {
	m.Helper()
	if m.even {
		return false
	}
	start := time.Now()
	harness.Eventually(m, "certmend is no worse", confirmed(func(from client.Reader) error {
		excused = false
		without, with := m.without.read(from), m.with.read(from)
		for _, a := range m.apps {
			if err := m.atRest(a, without); err != nil {
				return fmt.Errorf("without certmend: %w", err)
			}
			if !a.issuer && (finishing(a, with) || finishing(a, without)) {
				return fmt.Errorf("cert-manager is yet to store what the Issuer signed for %s", a.name)
			}
			if err := m.noWorse(a, with, without); err != nil {
				if !m.cornered(a) || len(m.with.states()) == 0 {
					return err
				}
				excused = true
			}
		}
		return nil
	}))
	m.Logf("settled after %.1f s (excused: %t)", time.Since(start).Seconds(), excused)
	m.even = !excused
	return excused
}

// level comes before a step that takes something away for good. Otherwise the
// twin that happened to be quicker would keep its lead.
func (m *twins) level() {
	m.Helper()
	if m.settle() {
		m.heal(nil)
		m.settle()
	}
}

func (m *twins) levelUnlessReissued(a *app) {
	m.Helper()
	if a.spec == 0 || !a.issuer {
		m.level()
	}
}

// cornered reports whether a write that the way back needs is refused. Any other
// refusal is no excuse. A pod whose restart is costly stays on a copy that certmend cannot keep until the last resort.
func (m *twins) cornered(a *app) bool {
	needed := []string{anyWrite, "UPDATE deployments", "CREATE pods", "DELETE pods"}
	if a.selfSigned {
		needed = append(needed, "UPDATE certificates")
	}
	costly := a.kind != rolling
	if costly {
		needed = append(needed, "CREATE secrets", "UPDATE secrets")
	}
	if m.quota {
		needed = append(needed, "DELETE secrets", "UPDATE certificates", "DELETE certificates")
	}
	return costly && m.quota || slices.ContainsFunc(m.refusals, func(refusal string) bool { return slices.Contains(needed, refusal) })
}

// atRest returns an error while the app is yet to get something without certmend.
func (m *twins) atRest(a *app, now snapshot) error {
	if err := now.issued(a.name); err != nil && a.spec > 0 && a.issuer && !blocked(a, now) {
		return err
	}
	source := now.secret(a.source())
	if a.build == 0 || source == nil {
		return nil
	}
	return errors.Join(m.without.serves(a.name, source.Data)(now), expect(a.kind == onDelete || runsLatest(a, now), "%s is rolling out", a.name))
}

// blocked reports whether cert-manager has given up for an hour, or needs a place in a full quota.
func blocked(a *app, now snapshot) bool {
	cert, quota := find[*cmapi.Certificate](now, a.name), find[*corev1.ResourceQuota](now, "secrets")
	if cert == nil || cert.Status.LastFailureTime != nil {
		return cert != nil
	}
	full := quota != nil && quota.Spec.Hard.Name(corev1.ResourceSecrets, resource.DecimalSI).CmpInt64(int64(len(all[*corev1.Secret](now)))) <= 0
	hasKey := slices.ContainsFunc(all[*corev1.Secret](now), func(s *corev1.Secret) bool { return isTemporaryKey(s) && metav1.IsControlledBy(s, cert) })
	return full && (!hasKey || now.secret(a.source()) == nil)
}

// finishing reports whether an issuance is about to end that needs its issuer no more, as after a quota is lifted.
func finishing(a *app, now snapshot) bool {
	cert := find[*cmapi.Certificate](now, a.name)
	if cert == nil || blocked(a, now) {
		return false
	}
	next := strconv.Itoa(ptr.Deref(cert.Status.Revision, 0) + 1)
	return slices.ContainsFunc(all[*cmapi.CertificateRequest](now), func(request *cmapi.CertificateRequest) bool {
		signed := metav1.IsControlledBy(request, cert) && len(request.Status.Certificate) > 0
		return signed && request.Annotations[cmapi.CertificateRequestRevisionAnnotationKey] == next
	})
}

func runsLatest(a *app, now snapshot) bool {
	return slices.ContainsFunc(now.running(a.name), func(pod *corev1.Pod) bool { return pod.Spec.Containers[0].Image == a.image() })
}

func isCertmends(secret *corev1.Secret) bool { return secret.Labels[marks.SecretRole] != "" }

// noWorse compares the twins. Their keys differ, so "the same content" means that
// cert-manager has got as far, and that the pods have what is in the original.
func (m *twins) noWorse(a *app, with, without snapshot) error {
	if blocked(a, with) && m.quota && !slices.ContainsFunc(all[*corev1.Secret](with), isCertmends) && (with.issued(a.name) != nil || with.secret(a.source()) == nil) {
		return nil // which of cert-manager's own Secrets gets the last place is chance
	}
	if a.issuer && without.issued(a.name) == nil {
		if err := with.issued(a.name); err != nil {
			return err
		}
	}
	if a.build == 0 {
		return nil
	}
	works := func(s *site, now snapshot) bool {
		return slices.ContainsFunc(now.running(a.name), func(pod *corev1.Pod) bool { return s.mountOf(pod).now.usable() })
	}
	if works(m.without, without) {
		if !works(m.with, with) {
			return fmt.Errorf("%s has no working pod", a.name)
		}
		// Without the original, a twin's pod is only what an earlier step left.
		if a.kind != onDelete && without.secret(a.source()) != nil && !runsLatest(a, with) {
			return fmt.Errorf("%s does not run build %d", a.name, a.build)
		}
	}
	source := with.secret(a.source())
	if source == nil {
		return nil
	}
	for _, pod := range with.running(a.name) {
		name := mounted(&pod.Spec)
		if m.with.mountOf(pod).now.samePair(source.Data) || awaitsCostlyRestart(a, pod, with.secret(name)) {
			continue
		}
		if files(source.Data).usable() || !m.held(with.secret(name)) {
			return fmt.Errorf("pod %s has other content from %s than %s has, and no hold says why", pod.Name, name, source.Name)
		}
	}
	return nil
}

// awaitsCostlyRestart reports whether the copy, which may be nil, is held until this very pod has a root,
// which takes a restart that docs/restarts.md leaves to the last resort.
func awaitsCostlyRestart(a *app, pod *corev1.Pod, secret *corev1.Secret) bool {
	if secret == nil || a.kind == rolling || a.restarts && a.kind != onDelete {
		return false
	}
	published, _ := marks.ReadCopy(secret)
	return published.Hold.State == string(copies.Widening) && strings.Contains(published.Hold.Detail, strconv.Quote(pod.Name))
}

// held reports whether a hold is named: on the copy, or in the metric where the copy cannot be written.
func (m *twins) held(secret *corev1.Secret) bool {
	if secret != nil {
		if published, _ := marks.ReadCopy(secret); published.Hold.State != "" {
			return true
		}
	}
	return (secret == nil || len(m.refusals) > 0) && len(m.with.states()) > 0
}
