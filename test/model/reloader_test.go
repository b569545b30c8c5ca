package model

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/test/harness"
)

// The annotations of stakater/Reloader.
const (
	reloaderAuto   = "reloader.stakater.com/auto"
	reloaderSearch = "reloader.stakater.com/search"
	reloaderMatch  = "reloader.stakater.com/match"
	reloaderIgnore = "reloader.stakater.com/ignore"
	reloaderByName = "secret.reloader.stakater.com/reload"
	reloaderExcept = "secrets.exclude.reloader.stakater.com/reload"
)

// reloads is Reloader v1.4.21's choice, from ShouldReload and getContainerUsingResource.
// A name, which is a pattern, counts whether or not the pods mount that Secret.
func reloads(d *appsv1.Deployment, secret *corev1.Secret, all bool) bool {
	if secret.Annotations[reloaderIgnore] == "true" || marks.Lists(d.Annotations[reloaderExcept], secret.Name) {
		return false
	}
	asks := d.Annotations
	if asks[reloaderAuto]+asks[reloaderSearch]+asks[reloaderByName] == "" {
		asks = d.Spec.Template.Annotations
	}
	for name := range strings.SplitSeq(asks[reloaderByName], ",") {
		if regexp.MustCompile("^" + strings.TrimSpace(name) + "$").MatchString(secret.Name) {
			return true
		}
	}
	found := asks[reloaderSearch] == "true" && secret.Annotations[reloaderMatch] == "true"
	return (found || asks[reloaderAuto] == "true" || all && asks[reloaderAuto] == "") && mounted(&d.Spec.Template.Spec) == secret.Name
}

// A reloader acts, as Reloader does by default, when the data of a Secret changes, and not when one is created.
type reloader struct {
	*site
	selector labels.Selector
	// all is --auto-reload-all.
	all atomic.Bool
	// arrivals has, for each Secret, the resource version at which its data last changed.
	arrivals sync.Map
}

func (s *site) startReloader(selector labels.Set) *reloader {
	s.Helper()
	r := &reloader{site: s, selector: selector.AsSelector()}
	watcher, err := env.Client.Watch(s.Context(), &corev1.SecretList{}, client.InNamespace(s.ns))
	check(s, err)
	var running sync.WaitGroup
	s.Cleanup(running.Wait)
	running.Go(func() {
		last := map[types.UID]*corev1.Secret{}
		for event := range watcher.ResultChan() {
			if secret, ok := event.Object.(*corev1.Secret); ok {
				r.see(last[secret.UID], secret)
				last[secret.UID] = secret
			}
		}
	})
	return r
}

func (r *reloader) see(old, secret *corev1.Secret) {
	if old != nil && maps.EqualFunc(old.Data, secret.Data, bytes.Equal) {
		return
	}
	r.arrivals.Store(secret.Name, secret.ResourceVersion)
	if old == nil || !r.selector.Matches(labels.Set(old.Labels)) || !r.selector.Matches(labels.Set(secret.Labels)) {
		return
	}
	d := harness.Deployment(r.ns, web)
	err := env.Reload(r.Context(), d)
	if err == nil && reloads(d, secret, r.all.Load()) {
		variable := "STAKATER_" + strings.ToUpper(strings.ReplaceAll(secret.Name, "-", "_")) + "_SECRET"
		patch := fmt.Appendf(nil, `{"spec": {"template": {"spec": {"containers": [{"name": "app", "env": [{"name": %q, "value": %q}]}]}}}}`,
			variable, secret.ResourceVersion)
		err = env.Client.Patch(r.Context(), d, client.RawPatch(types.StrategicMergePatchType, patch))
	}
	if client.IgnoreNotFound(err) != nil && r.Context().Err() == nil {
		r.Errorf("reload for %s: %v", secret.Name, err)
	}
}

func TestReloaderRestartsOnceAndAfterTheCopy(t *testing.T) {
	t.Parallel()
	watched := labels.Set{"example.com/reload": "true"}
	for name, c := range map[string]struct {
		workload map[string]string
		secret   cmapi.CertificateSecretTemplate
	}{
		"auto":     {workload: map[string]string{reloaderAuto: "true"}},
		"by name":  {workload: map[string]string{reloaderByName: "other, " + source}},
		"search":   {map[string]string{reloaderSearch: "true"}, cmapi.CertificateSecretTemplate{Annotations: map[string]string{reloaderMatch: "true"}}},
		"selector": {map[string]string{reloaderAuto: "true"}, cmapi.CertificateSecretTemplate{Labels: watched}},
	} {
		for _, suffix := range []string{"", " with restart-on-renewal"} {
			t.Run(name+suffix, func(t *testing.T) {
				t.Parallel()
				s := newSite(t, marks.Enforce).importCA()
				r := s.startReloader(c.secret.Labels)
				cert, d := harness.Certificate(s.ns, web, "ca"), harness.Deployment(s.ns, web, source)
				cert.Spec.SecretTemplate, d.Annotations = &c.secret, maps.Clone(c.workload)
				if suffix != "" {
					restarting(d)
				}
				s.apply(cert)
				content := s.awaitIssued(web)
				s.apply(d)
				s.await("it is protected", s.protected(web, content))

				// The second renewal finds the names and variables that the first has left.
				for range 2 {
					before := len(s.webRollouts())
					s.await("a pod starts with the renewal", s.startedWith(web, s.renew(web)))
					s.keep(maxWait/2, "there is one restart", s.atMostRollouts(before+1))
					r.wantContentBefore(s.webRollouts()[before])
				}
			})
		}
	}
}

func TestReloadersOtherSettingsApplyToTheCopy(t *testing.T) {
	t.Parallel()
	type entries = map[string]string
	for name, c := range map[string]struct {
		workload, template, selected entries
		restarts                     int
	}{
		"auto on the template, with a selector": {nil, entries{reloaderAuto: "true"}, entries{"team": "a"}, 1},
		"a name on the template":                {nil, entries{reloaderByName: source}, nil, 1},
		"a pattern that misses the copy":        {entries{reloaderByName: ".*-tls"}, nil, nil, 1},
		"a pattern that matches both":           {entries{reloaderByName: "web-.*"}, nil, nil, 1},
		"an exclusion":                          {entries{reloaderAuto: "true", reloaderExcept: source}, nil, nil, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, marks.Enforce).importCA()
			r := s.startReloader(c.selected)
			cert, d := harness.Certificate(s.ns, web, "ca"), harness.Deployment(s.ns, web, source)
			cert.Spec.SecretTemplate = &cmapi.CertificateSecretTemplate{Labels: c.selected}
			d.Annotations, d.Spec.Template.Annotations = c.workload, c.template
			s.apply(cert)
			content := s.awaitIssued(web)
			s.apply(d)
			s.await("it is protected", s.protected(web, content))

			before, renewal := len(s.webRollouts()), s.renew(web)
			if c.restarts > 0 {
				s.await("a pod starts with the renewal", s.startedWith(web, renewal))
				r.wantContentBefore(s.webRollouts()[before])
			}
			s.await("the copy has the renewal", s.onCopy(web, renewal))
			s.keep(maxWait/2, "there is no further restart", s.atMostRollouts(before+c.restarts))
		})
	}
}

// Such a Reloader concerns every namespace until the leader changes, so no other test runs beside this one.
func TestAReloaderOfAllWorkloadsSelectsTheCopy(t *testing.T) {
	s, selected := newSite(t, marks.Enforce).importCA(), labels.Set{"team": "a"}
	s.startReloader(selected).all.Store(true)
	cert := harness.Certificate(s.ns, web, "ca")
	cert.Spec.SecretTemplate = &cmapi.CertificateSecretTemplate{Labels: selected}
	s.apply(cert)
	content := s.awaitIssued(web)
	s.apply(harness.Deployment(s.ns, web, source))
	s.await("it is protected", s.protected(web, content))

	installed := harness.Deployment(env.Namespace(t, ""), "reloader")
	installed.Spec.Template.Spec.Containers[0].Args = []string{"--resource-label-selector=team=a", "--auto-reload-all=true"}
	s.apply(installed)
	t.Cleanup(func() {
		check(t, env.Client.Delete(context.Background(), installed))
		_, err := env.RestartCertmend(context.Background())
		check(t, err)
	})
	s.await("the copy has the label", func(now snapshot) error {
		has := now.secret(mounted(&now.template(web).Spec)).Labels
		return expect(has["team"] == "a", "it has %q", has)
	})
	s.await("a pod starts with the renewal", s.startedWith(web, s.renew(web)))
}

// wantContentBefore compares resource versions, which one etcd counts through for all kinds.
func (r *reloader) wantContentBefore(restart rollout) {
	r.Helper()
	name := mounted(&restart.Spec.Template.Spec)
	arrival, _ := r.arrivals.Load(name)
	order, err := resourceversion.CompareResourceVersion(fmt.Sprint(arrival), restart.ResourceVersion)
	check(r, errors.Join(err, expect(order < 0, "the restart came before %s had the content", name)))
}
