package copies

import (
	"cmp"
	"maps"

	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/certmend/certmend/internal/core/keypair"
	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/plan"
)

// fill writes the source's content into a copy, and reports whether that changes its data.
func (f *Facts) fill(p *Plan, want marks.Copy) bool {
	data := f.widen(p, &want, f.withRoot(want.Name), keypair.Certificates(f.Secret.Data[cmmeta.TLSCAKey]), false)
	c, exists := f.copyNamed(want.Name)
	atSameVersion := want
	atSameVersion.SourceVersion = c.SourceVersion
	if exists && atSameVersion == c.Copy && c.Intact() && f.tidy(c, f.Secret) {
		return false // its trust cannot be widened
	}
	return f.write(p, want, data) && (!exists || keypair.DigestOf(c.Head) != want.Digest)
}

// write adds the step that gives a copy the data, and reports whether it may have that.
func (f *Facts) write(p *Plan, want marks.Copy, data map[string][]byte) bool {
	if !f.mayFill(want.Name) {
		return false
	}
	secret := &corev1.Secret{
		ObjectMeta: f.metadata(want, cmp.Or(f.Secret, &corev1.Secret{})), Type: corev1.SecretTypeTLS, Data: data,
	}
	step := plan.Step{Object: secret}
	c, exists := f.copyNamed(want.Name)
	switch {
	case !exists:
		step.Action = plan.Create
		step.Done = []plan.Event{plan.Published.On(f.subject(), "Published Secret %q as %q.", f.Name, want.Name)}
	case c.writable():
		step.Action, secret.UID, secret.ResourceVersion = plan.Update, c.Head.UID, c.Head.ResourceVersion
	default:
		step.Action, step.From = plan.Recreate, c.Head
	}
	if exists && (c.Origin() != cmp.Or(want.SourceDigest, want.Digest) || !c.Intact()) {
		step.Done = []plan.Event{
			plan.Published.On(f.subject(), "Published the new content of Secret %q in %q.", f.Name, want.Name),
		}
	}
	p.Do(step)
	if failure := f.Failures[want.Name]; failure.Blocked() {
		p.Report(plan.CopyFailed.On(f.subject(), "Cannot write Secret %q, and will retry: %s", want.Name, failure.Quoted()))
	}
	return true
}

// metadata returns all the labels and annotations that a copy may have.
func (f *Facts) metadata(c marks.Copy, source *corev1.Secret) metav1.ObjectMeta {
	anyReloaded, allRestarted := false, true
	for _, user := range f.Users {
		anyReloaded = anyReloaded || user.Reloaded()
		allRestarted = allRestarted && user.GetAnnotations()[marks.RestartOnRenewal] == "true"
	}
	carriedLabels, annotations := marks.Carried(source, anyReloaded || f.AllReloaded)
	if anyReloaded && allRestarted {
		annotations[marks.ReloaderIgnore] = "true" // certmend restarts them all, and once is enough
	}
	return metav1.ObjectMeta{
		Namespace: f.Namespace, Name: c.Name,
		Labels: labels.Merge(carriedLabels, c.Labels()), Annotations: labels.Merge(annotations, c.Annotations()),
	}
}

// tidy reports whether the copy has nothing but what certmend gives it.
func (f *Facts) tidy(c Copy, source *corev1.Secret) bool {
	want, has := f.metadata(c.Copy, source), c.Head
	return maps.Equal(has.Labels, want.Labels) && maps.Equal(has.Annotations, want.Annotations) &&
		len(has.OwnerReferences) == 0 && len(has.Finalizers) == 0 && c.writable()
}
