package model

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certmend/certmend/internal/cli/status"
	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/test/harness"
)

// inside returns, for each running pod that mounts a copy, what its program has loaded and every version
// of its files that it may load: the kubelet can sync at any time, and a container can restart.
func (m *ring) inside(now snapshot) map[string][]files {
	versions := map[string][]files{}
	for _, pod := range all[*corev1.Pod](now) {
		name, mount := mounted(&pod.Spec), m.mountOf(pod)
		if !isRunning(pod) || name == pod.Labels[appLabel]+"-tls" {
			continue
		}
		versions[pod.Name] = []files{mount.loadedBy(pod), mount.now}
		if secret := now.secret(name); secret != nil {
			versions[pod.Name] = append(versions[pod.Name], secret.Data)
		}
	}
	return versions
}

// split returns an error if one inside pod could refuse another.
func (m *ring) split(now snapshot) error {
	pods := m.inside(now)
	for client, trusts := range pods {
		for server, serves := range pods {
			for i, trusted := range trusts {
				for j, served := range serves {
					if client == server || m.verified(trusted, served) {
						continue
					}
					return fmt.Errorf("pod %s (version %d, %d roots) refuses pod %s (version %d)", client, i, trusted.roots(), server, j)
				}
			}
		}
	}
	return nil
}

// verdicts spares the watch from checking the same signatures many times a second.
var verdicts = lru.New(10000)

func (*ring) verified(trusted, served files) bool {
	key := sha256.Sum256(slices.Concat(trusted["ca.crt"], []byte{0}, served["tls.crt"], served["tls.key"]))
	verdict, known := verdicts.Get(key)
	if !known {
		verdict = trusted.verifies(served) == nil
		verdicts.Add(key, verdict)
	}
	return verdict == true
}

// watch looks for a split until it is stopped, which returns the first one without an excuse.
func (m *ring) watch() (stop func() error) {
	stopCalling := harness.KeepCalling(m.Context(), pace, func(ctx context.Context) error {
		var split error
		// A snapshot is not of one moment, so a split counts if the next two show it too.
		for _, from := range []client.Reader{cached, env.Client, env.Client} {
			now, err := read(ctx, from, m.ns)
			if split = m.split(now); split == nil || err != nil || m.troubled.Load() && gaveUpTrust(now) {
				return err
			}
		}
		split = fmt.Errorf("at %s %w", time.Now().Format("04:05.0"), split)
		if m.troubled.Load() && harness.Await(ctx, 2*maxWait, func() error { return m.excuse(ctx) }) == nil {
			return nil
		}
		return split
	})
	m.Cleanup(func() { stopCalling() })
	return func() error {
		_, failures := stopCalling()
		return cmp.Or(failures...)
	}
}

// excuse returns nil if status names a hold that ran out, a fall-back or a distrust.
func (m *ring) excuse(ctx context.Context) error {
	report, err := status.Read(ctx, commandLine, m.ns)
	fellBack := slices.ContainsFunc(report.Certificates, func(c status.Certificate) bool {
		return slices.ContainsFunc(c.Workloads, func(w status.Workload) bool { return w.Secret == c.Secret && w.Reason.Brief != "" })
	})
	gaveUp := slices.ContainsFunc(report.Issuers, func(i status.Issuer) bool {
		warns := func(reason string) bool {
			return slices.ContainsFunc(i.Warnings, func(e status.Event) bool { return e.Reason == reason })
		}
		// An overrun cannot be recorded while writes of the trust Secret are refused.
		return len(i.Overran) > 0 || i.Step == marks.Distrusting || warns("CopyFailed") && warns("TrustSplit")
	})
	return errors.Join(err, expect(fellBack || gaveUp, "status names no cause"))
}

// gaveUpTrust reads the record that status prints. A short split may be over by the time that status has run.
func gaveUpTrust(now snapshot) bool {
	record, _ := marks.ReadRotation(now.secret(marks.TrustName("ca")))
	return len(record.Overran) > 0 || record.Step == marks.Distrusting
}

// settle waits for the end of the rotation: each member serves its last certificate from a copy with one root.
func (m *ring) settle() {
	m.Helper()
	start := time.Now()
	m.await("the rotation is over", func(now snapshot) error {
		for _, each := range m.members {
			if err := now.issued(each.name); err != nil {
				return err
			}
			content := now.secret(each.name + "-tls").Data
			if err := m.protected(each.name, content)(now); err != nil {
				return err
			}
			mount := m.mountOf(now.pods(each.name)[0])
			if err := errors.Join(
				expect(!each.restarts || mount.atStart.samePair(content), "%s has not restarted", each.name),
				expect(mount.now.roots() == 1, "%s has %d roots", each.name, mount.now.roots()),
			); err != nil {
				return err
			}
		}
		return nil
	})
	m.Logf("settled after %.1f s", time.Since(start).Seconds())
}

// checkStatus fails the test if status calls a workload protected whose program has an earlier certificate.
func (m *ring) checkStatus() {
	m.Helper()
	report, err := status.Read(m.Context(), commandLine, m.ns)
	check(m, err)
	now := m.now()
	for _, cert := range report.Certificates {
		for _, w := range cert.Workloads {
			for _, pod := range now.running(w.Name) {
				if w.Protected && !m.mountOf(pod).loadedBy(pod).samePair(now.secret(cert.Secret).Data) {
					m.Errorf("status calls %s protected, but pod %s has an earlier certificate", w.Name, pod.Name)
				}
			}
		}
	}
}
